"""Pose estimates and their uncertainty."""

from typing import Any

import numpy as np

from indoor_rem.core import Pose
from indoor_rem.messages.common import Make, header_message, pose_message

PLANAR = np.ix_([0, 1, 5], [0, 1, 5])  # x, y and yaw among ROS's six axes
SHOWN_PARTICLES = 200


def covariant_pose_message(make: Make, pose: Pose, covariance: np.ndarray, stamp: float, frame: str) -> Any:
    full = np.zeros((6, 6))
    full[PLANAR] = covariance
    body = make("geometry_msgs/PoseWithCovariance", pose=pose_message(make, pose), covariance=full.ravel())
    return make(
        "geometry_msgs/PoseWithCovarianceStamped", header=header_message(make, stamp, frame), pose=body
    )


def read_covariance(message: Any) -> np.ndarray:
    """3×3, over x, y and yaw, from a geometry_msgs/PoseWithCovarianceStamped."""
    return np.reshape(message.pose.covariance, (6, 6))[PLANAR]


def particles_message(make: Make, particles: np.ndarray, stamp: float, frame: str) -> Any:
    shown = np.nan_to_num(particles[:: -(-len(particles) // SHOWN_PARTICLES) or 1])
    poses = [pose_message(make, Pose(*particle)) for particle in shown.tolist()]
    return make("geometry_msgs/PoseArray", header=header_message(make, stamp, frame), poses=poses)
