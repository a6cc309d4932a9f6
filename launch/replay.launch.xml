<!-- Redo a survey from a bag, under the bag's own time. Other arguments are those of robot and mapping. -->
<launch>
  <arg name="bag" description="The bag to play"/>
  <arg name="rate" default="1.0" description="Times real time"/>
  <arg name="namespace" default="" description="Of the nodes and their topics"/>
  <let name="use_sim_time" value="true"/>
  <let name="sampler" value="false"/>
  <let name="record" value="false"/>

  <include file="$(find-pkg-share indoor_rem)/launch/robot.launch.xml"/>
  <include file="$(find-pkg-share indoor_rem)/launch/mapping.launch.xml"/>
  <!-- The scans are paired afresh, so the recorded samples are kept from the builder. -->
  <let name="prefix" value="$(eval &quot;('/' + '$(var namespace)'.strip('/')).rstrip('/')&quot;)"/>
  <executable output="screen" cmd="ros2 bag play $(var bag) --clock 50 --rate $(var rate) --delay 5 --disable-keyboard-controls --remap $(var prefix)/wifi/sample:=$(var prefix)/wifi/recorded_sample"/>
</launch>
