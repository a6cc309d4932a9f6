<!-- Records what is needed to redo a survey, from every namespace, into a new, dated bag. -->
<launch>
  <let name="recorded" value="^/tf$|^/tf_static$|/wifi/scan$|/wifi/sample$|/map$|/odom$|/scan$|/amcl_pose$|/trajectory$|/rem/own_tf$"/>
  <executable cmd="ros2 bag record --regex $(var recorded)" output="screen"/>
</launch>
