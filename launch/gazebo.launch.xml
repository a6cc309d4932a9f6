<!-- The office in Gazebo Harmonic, surveyed by a robot that drives itself. Other arguments are those of gazebo_radio. -->
<launch>
  <arg name="gui" default="true" description="Show Gazebo's window"/>

  <let name="headless" value="" if="$(var gui)"/>
  <let name="headless" value="-s --headless-rendering" unless="$(var gui)"/>
  <include file="$(find-pkg-share ros_gz_sim)/launch/gz_sim.launch.py">
    <arg name="gz_args" value="-r $(var headless) '$(find-pkg-share indoor_rem)/worlds/office.sdf'"/>
    <arg name="on_exit_shutdown" value="true"/>
  </include>
  <include file="$(find-pkg-share indoor_rem)/launch/gazebo_radio.launch.xml"/>
</launch>
