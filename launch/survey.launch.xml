<!-- Beside Nav2: the robot surveys by itself. Other arguments are those of mapping. -->
<launch>
  <arg name="namespace" default="" description="Of the nodes and their topics"/>
  <arg name="tf_topic" default="/tf" description="tf for a Nav2 that has moved /tf and /tf_static into its namespace"/>
  <arg name="use_sim_time" default="false" description="Follow /clock. A simulated robot sets off by itself"/>
  <arg name="area" default="" description="The corners of a polygon to stay within, as 'x,y x,y x,y'; needed under SLAM"/>
  <arg name="patrol" default="false" description="Keep revisiting the stalest ground"/>
  <arg name="nav2_on_robot" default="false" description="Nav2 and this file run on the robot, which may then enter dead zones"/>
  <arg name="threshold_dbm" default="-67.0" description="Weaker coverage is reported; ground near it gets a closer look"/>
  <arg name="drop_dbm" default="-80.0" description="The robot turns back before its link falls to this"/>
  <arg name="low_battery_pct" default="20.0" description="The robot goes home below this charge"/>
  <arg name="map_frame" default="map" description="The frame of the map"/>
  <arg name="base_frame" default="" description="Empty is base_footprint, or else base_link"/>
  <arg name="mapping" default="true" description="Start rem_builder and RViz; false if they run on another machine"/>

  <node pkg="indoor_rem" exec="rem_surveyor" namespace="$(var namespace)" output="screen">
    <remap from="/tf" to="$(var tf_topic)"/>
    <remap from="/tf_static" to="$(var tf_topic)_static"/>
    <param from="$(find-pkg-share indoor_rem)/config/rem_surveyor.yaml"/>
    <param name="use_sim_time" value="$(var use_sim_time)" type="bool"/>
    <param name="area" value="$(var area)" type="str"/>
    <param name="patrol" value="$(var patrol)" type="bool"/>
    <param name="nav2_on_robot" value="$(var nav2_on_robot)" type="bool"/>
    <param name="threshold_dbm" value="$(var threshold_dbm)" type="float"/>
    <param name="drop_dbm" value="$(var drop_dbm)" type="float"/>
    <param name="low_battery_pct" value="$(var low_battery_pct)" type="float"/>
    <param name="map_frame" value="$(var map_frame)" type="str"/>
    <param name="base_frame" value="$(var base_frame)" type="str"/>
  </node>
  <include file="$(find-pkg-share indoor_rem)/launch/mapping.launch.xml" if="$(var mapping)"/>
</launch>
