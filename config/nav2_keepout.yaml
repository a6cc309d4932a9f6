# Merge into your Nav2 parameters. docs/nav2.md says how to start the two servers.
global_costmap:
  global_costmap:
    ros__parameters:
      # The planner's costmap only, so that a robot inside a weak zone can still be driven out.
      filters: [wifi_keepout]
      wifi_keepout:
        plugin: nav2_costmap_2d::KeepoutFilter
        enabled: true
        filter_info_topic: /rem/keepout_info

wifi_keepout_info:
  ros__parameters:
    type: 0  # a keepout filter
    filter_info_topic: /rem/keepout_info
    mask_topic: /rem/keepout
    base: 0.0
    multiplier: 1.0

# Serves an exported mask when rem_builder is not running; set yaml_filename.
wifi_keepout_mask:
  ros__parameters:
    topic_name: /rem/keepout
    frame_id: map
