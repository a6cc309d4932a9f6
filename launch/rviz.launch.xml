<!-- RViz, set up for mapping and localization. -->
<launch>
  <arg name="namespace" default="" description="Of the nodes and their topics"/>
  <arg name="use_sim_time" default="false" description="Follow /clock"/>
  <arg name="map_frame" default="map" description="The frame of the map"/>

  <node pkg="rviz2" exec="rviz2" namespace="$(var namespace)"
        args="-d $(find-pkg-share indoor_rem)/config/indoor_rem.rviz -f $(var map_frame)">
    <param name="use_sim_time" value="$(var use_sim_time)" type="bool"/>
  </node>
</launch>
