"""rem_localizer's side of AMCL's topics: its pose and its map in, and initialpose out."""

from contextlib import suppress
from typing import Any

from indoor_rem.core import Pose, RemError
from indoor_rem.core.limits import MAX_COORDINATE_M
from indoor_rem.live.watchdog import AmclWatchdog
from indoor_rem.locating.localizer import Estimate
from indoor_rem.messages.common import read_pose, seconds
from indoor_rem.messages.estimates import covariant_pose_message
from indoor_rem.messages.grids import read_floor_plan
from indoor_rem.messages.poses import POSE_TYPES
from indoor_rem.nodes.base import RemNode, latched, make, message_class
from indoor_rem.nodes.inbox import Inbox
from indoor_rem.poses.odometry import Odometry

COVARIANT_POSE = POSE_TYPES["pose_with_covariance"]


class AmclTopics:
    def __init__(self, node: RemNode, frame: str, odometry: Odometry) -> None:
        self._node, self._frame, self._odometry = node, frame, odometry
        self.watchdog = AmclWatchdog()
        self.seeds = 0
        self.last_seed: Any = None
        self._initial_pose = node.create_publisher(message_class(COVARIANT_POSE), "initialpose", 1)
        self._poses = Inbox(node, COVARIANT_POSE, "amcl_pose", 1)
        self._maps: Inbox | None = None  # subscribed only beside AMCL: SLAM's maps are heavy traffic
        self._unpaired: list[Any] = []  # a pose that odometry has not reached yet

    @property
    def is_listening(self) -> bool:
        return self._initial_pose.get_subscription_count() > 1  # this node is one

    def take(self) -> None:
        """Hand the watchdog what has arrived."""
        messages, self._unpaired = self._unpaired + self._poses.take(), []
        for message in messages:
            pose, stamp = read_pose(message.pose.pose), seconds(message.header.stamp)
            if self._odometry.is_behind(stamp):
                self._unpaired = [message]
            elif is_usable(message, self._frame) and (odom := self._odometry.at(stamp)):
                self.watchdog.follow(pose, stamp, odom)
                self._maps = self._maps or Inbox(self._node, "nav_msgs/OccupancyGrid", "map", latched())
        for message in self._maps.take() if self._maps else ():
            with suppress(RemError):
                self.watchdog.amcl_map = read_floor_plan(message)
        if self.watchdog.is_watching and not self._poses.has_publisher:
            self.watchdog.restart()

    def seed(self, estimate: Estimate, odom: Pose | None) -> str:
        """`odom` is the odometry of the estimate's scan. Returns what was sent, in words."""
        pose, stamp = estimate.pose, self._odometry.newest
        if odom and (present := self._odometry.at(stamp)):  # the robot has driven on since the scan
            pose = pose.compose(odom.inverse().compose(present))
        self.last_seed = covariant_pose_message(
            make, pose, estimate.covariance, stamp or self._node.now(), self._frame
        )
        self._initial_pose.publish(self.last_seed)
        self.seeds += 1
        self.watchdog.restart(seeded=True)
        return f"sent x {pose.x:.2f} m, y {pose.y:.2f} m, yaw {pose.yaw:.2f} rad, floor {estimate.floor}"


def is_usable(message: Any, frame: str) -> bool:
    """Whether a PoseWithCovarianceStamped has numbers that a site can have, and is in that frame."""
    x, y, yaw, _ = read_pose(message.pose.pose)
    numbers = x, y, yaw or 0.0, *(abs(variance) ** 0.5 for variance in message.pose.covariance)
    is_sound = all(abs(number) <= MAX_COORDINATE_M for number in numbers)
    return message.header.frame_id.lstrip("/") == frame and is_sound
