<!-- Beside a running turtlebot3_gazebo world. Other arguments are those of gazebo_radio. -->
<launch>
  <arg name="floor_plan" default="$(find-pkg-share turtlebot3_navigation2)/map/map.yaml"
       description="The world's walls; the default is turtlebot3_world's, drawn in the world's frame"/>
  <arg name="spacing" default="0.7" description="Metres between the lanes of the route"/>

  <include file="$(find-pkg-share indoor_rem)/launch/gazebo_radio.launch.xml">
    <arg name="bridge" value="$(find-pkg-share indoor_rem)/config/gazebo_turtlebot3_bridge.yaml"/>
    <arg name="truth_type" value="pose_array"/>
  </include>
</launch>
