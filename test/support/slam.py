"""Publishes map → odom as a SLAM does: only while the robot's sensors reach it."""

import rclpy
from nav_msgs.msg import Odometry
from tf2_msgs.msg import TFMessage

from indoor_rem.messages.common import read_pose, seconds, transform_message
from indoor_rem.nodes.base import make

rclpy.init()
node = rclpy.create_node("slam")
tf = node.create_publisher(TFMessage, "/tf", 100)
latest = {}


def correct(topic, message):
    latest[topic] = message
    if len(latest) == 2 and latest["odom"].header.stamp == latest["ground_truth"].header.stamp:
        true, odom = (read_pose(latest[name].pose.pose) for name in ("ground_truth", "odom"))
        stamp = seconds(message.header.stamp) + 0.2
        tf.publish(
            TFMessage(
                transforms=[transform_message(make, stamp, "map", "odom", true.compose(odom.inverse()))]
            )
        )


for topic in ("odom", "ground_truth"):
    node.create_subscription(
        Odometry, topic, lambda m, t=topic: correct(t, m), rclpy.qos.qos_profile_sensor_data
    )
rclpy.spin(node)
