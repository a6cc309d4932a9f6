"""Plays the part of another simulator."""

from indoor_rem.messages.common import header_message, pose_message
from indoor_rem.nodes.base import make


def odometry(stamp, pose):
    placed = make("geometry_msgs/PoseWithCovariance", pose=pose_message(make, pose))
    return make("nav_msgs/Odometry", header=header_message(make, stamp), pose=placed)
