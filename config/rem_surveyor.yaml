/**:
  ros__parameters:
    area: ""  # a polygon's corners in the map frame, as "0,0 8,0 8,5 0,5"; can be set while running
    patrol: false  # once the floor is settled, keep revisiting the stalest ground
    threshold_dbm: -67.0  # ground near this level gets a closer look

    # When it gives up
    nav2_on_robot: false  # true if Nav2, SLAM or AMCL, and this node all run on the robot
    drop_dbm: -80.0  # unless they do, it turns back before its link falls to this
    low_battery_pct: 20.0  # it goes home below this charge

    map_frame: map
    base_frame: ""  # empty is base_footprint, or else base_link
