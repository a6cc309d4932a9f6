"""The two robots that can carry rem_simulator's radio: its own, and one in another simulator."""

import math
import time
from collections import deque
from typing import NamedTuple

import numpy as np
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from indoor_rem.core import Pose
from indoor_rem.messages.common import (
    header_message,
    pose_message,
    read_pose,
    seconds,
    time_message,
    transform_message,
)
from indoor_rem.nodes.base import RemNode, latched, make
from indoor_rem.nodes.sim_world import POSE_QOS, World, is_usable
from indoor_rem.poses.trajectory import Trajectory
from indoor_rem.sim.receiver import FULL_SCAN_S
from indoor_rem.sim.robot import Robot

SLAM_PERIOD_S = 1.0  # between corrections
SLAM_AHEAD_S = 0.2  # as slam_toolbox stamps map → odom
LEAD_S = 1.0  # transforms begin this long before the first reading and end this long after the last
LONGEST_TICK_S = 0.2  # of wall time; after a longer stall the clock resumes, and does not catch up in a burst
JUMP_S = 5.0  # a longer step of another's clock is a jump, not time in which the robot drove


class Frames(NamedTuple):
    map: str
    odom: str
    base: str


class Slam:
    """Stands in for SLAM: map → odom takes up odometry's drift in steps."""

    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        self._corrected_at = -math.inf
        self._correction = Pose(0.0, 0.0, 0.0)

    def transform(self, stamp: float, true: Pose, odom: Pose) -> object:
        if not 0 <= stamp - self._corrected_at < SLAM_PERIOD_S:
            self._corrected_at, self._correction = stamp, true.compose(odom.inverse())
        frames = self._frames
        return transform_message(make, stamp + SLAM_AHEAD_S, frames.map, frames.odom, self._correction)


class OwnRobot:
    """Drives the route. `origin` is the stamp of the drive's second 0, and `elapsed` how far it has got."""

    def __init__(
        self,
        node: RemNode,
        world: World,
        frames: Frames,
        slam: Slam | None,
        *,
        tf_rate: float,
        drift: float,
        speedup: float,
        start_time: float,
    ) -> None:
        self._node, self._frames, self._slam = node, frames, slam
        self._tf_rate, self._speedup = tf_rate, speedup
        self._end = world.duration + LEAD_S if world.duration else math.inf
        self._robot = Robot(world.plan, world.seed, speed=world.speed, drift=drift, spacing=world.spacing)
        self.origin = start_time or float(math.ceil(time.time()))
        self.elapsed = -LEAD_S
        self._next_step = math.ceil(-LEAD_S * tf_rate)
        self._last_tick: float | None = None

        self._clock = node.create_publisher(Clock, "/clock", 10) if speedup else None
        self._tf = node.create_publisher(TFMessage, "/tf", 500)
        self._odom = node.create_publisher(Odometry, "odom", 500)
        self._truth = node.create_publisher(Odometry, "ground_truth", 500)
        link = frames.base.removesuffix("base_footprint") + "base_link"
        mounts = [(link, Pose(0.0, 0.0, 0.0, 0.01))] if frames.base.endswith("base_footprint") else []
        mounts.append((f"{frames.base.rpartition('/')[0]}/wifi_link".lstrip("/"), Pose(0.0, 0.0, 0.0, 0.1)))
        static = [transform_message(make, 0.0, frames.base, child, pose) for child, pose in mounts]
        node.create_publisher(TFMessage, "/tf_static", latched()).publish(TFMessage(transforms=static))

    def positions(self, elapsed: np.ndarray) -> np.ndarray:
        return self._robot.positions(elapsed)

    def advance(self) -> None:
        now = time.monotonic() if self._clock else self._node.now()
        step = now - (self._last_tick or now)  # sim time is 0 until the first /clock
        self._last_tick = now
        if self._clock:
            self.elapsed = min(self.elapsed + min(step, LONGEST_TICK_S) * self._speedup, self._end)
            self._clock.publish(Clock(clock=time_message(make, self.origin + self.elapsed)))
        elif 0 < step <= JUMP_S:
            self.elapsed = min(self.elapsed + step, self._end)
        else:
            self.origin = now - self.elapsed
            return
        steps = np.arange(self._next_step, math.floor(self.elapsed * self._tf_rate) + 1)
        if len(steps):
            self._next_step += len(steps)
            self._publish_poses(steps / self._tf_rate)

    def _publish_poses(self, times: np.ndarray) -> None:
        frames, transforms = self._frames, []
        poses = self._robot.poses(times)
        for stamp, (true, odom) in zip((self.origin + times).tolist(), poses, strict=True):
            transforms.append(transform_message(make, stamp, frames.odom, frames.base, odom))
            if self._slam:
                transforms.append(self._slam.transform(stamp, true, odom))
            for publisher, frame, pose in ((self._odom, frames.odom, odom), (self._truth, frames.map, true)):
                if publisher.get_subscription_count():
                    message = Odometry(header=header_message(make, stamp, frame), child_frame_id=frames.base)
                    message.pose.pose = pose_message(make, pose)
                    publisher.publish(message)
        # One message a tick, however fast time runs, keeps the subscribers' work small too.
        self._tf.publish(TFMessage(transforms=transforms))


class FollowedRobot:
    """Another simulator's robot, with `origin` and `elapsed` as in OwnRobot."""

    def __init__(self, node: RemNode, world: World, slam: Slam | None) -> None:
        self.origin = self.elapsed = 0.0
        self._slam = slam
        self._driving = False
        self._track: deque[tuple[float, ...]] = deque()  # stamp, x, y, yaw
        self._odometry: deque[tuple[float, Pose]] = deque(maxlen=POSE_QOS.depth)
        world.follow(self._on_truth)
        if slam:
            self._tf = node.create_publisher(TFMessage, "/tf", 100)
            node.create_subscription(Odometry, "odom", self._on_odometry, POSE_QOS)

    def positions(self, elapsed: np.ndarray) -> np.ndarray:
        return self._poses(self.origin + elapsed)[:, :2]

    def advance(self) -> None:
        self._driving = True
        if not self._track:
            return
        newest = self._track[-1][0]
        # What the scans still to come can look back to.
        while len(self._track) > 1 and self._track[1][0] < self.origin + self.elapsed - FULL_SCAN_S:
            self._track.popleft()
        self.elapsed = newest - self.origin
        ready = []
        while self._odometry and self._odometry[0][0] <= newest:
            ready.append(self._odometry.popleft())
        if self._slam and ready and ready[-1][0] >= self._track[0][0]:
            stamp, odom = ready[-1]
            true = Pose(*self._poses(np.array([stamp]))[0].tolist())
            self._tf.publish(TFMessage(transforms=[self._slam.transform(stamp, true, odom)]))

    def _poses(self, stamps: np.ndarray) -> np.ndarray:
        track = np.array(self._track)
        return Trajectory(track[:, 0], track[:, 1:]).at(stamps)

    def _on_truth(self, stamp: float, pose: Pose) -> None:
        if not (self._driving and self._track and 0 <= stamp - self._track[-1][0] <= JUMP_S):
            # The start, or a reset of the world: the drive goes on from here.
            self.origin = stamp - self.elapsed
            self._track.clear()
            self._odometry.clear()
        self._track.append((stamp, pose.x, pose.y, pose.yaw or 0.0))

    def _on_odometry(self, message: Odometry) -> None:
        if is_usable(pose := read_pose(message.pose.pose)):
            self._odometry.append((seconds(message.header.stamp), pose))
