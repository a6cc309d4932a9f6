/**:
  ros__parameters:
    trajectory_id: 0  # Cartographer's trajectory; 1 when it localizes in a loaded map
    period_s: 10.0  # between queries
