"""Stamps, headers and poses."""

import math
from typing import Any, Protocol

from indoor_rem.core import Pose


class Make(Protocol):
    """Builds a message, such as "std_msgs/Header", from all its fields: rclpy's class or rosbags'."""

    def __call__(self, type_name: str, /, **fields: Any) -> Any: ...


def seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec / 1e9


def time_message(make: Make, stamp: float) -> Any:
    whole = math.floor(stamp)
    carry, nanosec = divmod(round((stamp - whole) * 1e9), 1_000_000_000)
    return make("builtin_interfaces/Time", sec=whole + carry, nanosec=nanosec)


def header_message(make: Make, stamp: float, frame: str = "") -> Any:
    return make("std_msgs/Header", stamp=time_message(make, stamp), frame_id=frame)


def quaternion_message(make: Make, yaw: float | None) -> Any:
    half = (yaw or 0.0) / 2
    return make("geometry_msgs/Quaternion", x=0.0, y=0.0, z=math.sin(half), w=math.cos(half))


def pose_message(make: Make, pose: Pose) -> Any:
    position = make("geometry_msgs/Point", x=float(pose.x), y=float(pose.y), z=float(pose.z))
    return make("geometry_msgs/Pose", position=position, orientation=quaternion_message(make, pose.yaw))


def read_pose(message: Any) -> Pose:
    """From a geometry_msgs/Pose."""
    p, q = message.position, message.orientation
    yaw = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)
    return Pose(p.x, p.y, yaw, p.z)


def transform_message(make: Make, stamp: float, parent: str, child: str, pose: Pose) -> Any:
    """A geometry_msgs/TransformStamped that puts `child` at `pose` in `parent`."""
    translation = make("geometry_msgs/Vector3", x=float(pose.x), y=float(pose.y), z=float(pose.z))
    rotation = quaternion_message(make, pose.yaw)
    return make(
        "geometry_msgs/TransformStamped",
        header=header_message(make, stamp, parent),
        child_frame_id=child,
        transform=make("geometry_msgs/Transform", translation=translation, rotation=rotation),
    )
