# The true pose, which turtlebot3_gazebo's own bridge lacks. Its worlds, but for the dqn stages, are
# named "default", and the first moving thing in them is the robot.
- ros_topic_name: ground_truth
  gz_topic_name: /world/default/dynamic_pose/info
  ros_type_name: geometry_msgs/msg/PoseArray
  gz_type_name: gz.msgs.Pose_V
  direction: GZ_TO_ROS
