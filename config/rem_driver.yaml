/**:
  ros__parameters:
    # The ground to cover
    site: office  # or two_floor_lab
    floor: 0  # the floor that the robot is on
    floor_plan: ""  # a map_server YAML file, instead of the ready-made site

    # The drive
    seed: 0  # of the route
    speed: 0.22  # m/s
    spacing: 1.5  # m between lanes of the route
    laps: 0  # exit after covering the floor this often; 0 never does
    duration: 0.0  # s of simulated time, after which the node exits; 0 never does
    stamped: true  # cmd_vel is TwistStamped, as on Jazzy; false for Twist

    # Where the robot is
    truth_topic: ground_truth  # its true pose in the simulator
    truth_type: odometry  # or pose_array, whose first pose is the robot's
    map_x: 0.0  # m; these three place the floor plan's frame in the simulator's world
    map_y: 0.0  # m
    map_yaw: 0.0  # rad
