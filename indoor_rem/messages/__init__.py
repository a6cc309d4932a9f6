"""Core types to and from ROS messages, for rclpy's and rosbags' classes alike."""
