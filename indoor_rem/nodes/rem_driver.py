"""Drives a robot in Gazebo over all the free ground. It steers by the true pose, so never a real robot."""

import math
import time

from geometry_msgs.msg import Twist, TwistStamped, Vector3
from rclpy.duration import Duration

from indoor_rem.core import Pose
from indoor_rem.messages.common import header_message
from indoor_rem.nodes.base import OK, WARN, RemNode, make, run
from indoor_rem.nodes.sim_world import World
from indoor_rem.sim.pilot import Pilot

LOST_S = 1.0  # of wall time without a pose, after which the robot is stopped
PATIENCE_S = 5.0
STUCK_S, STUCK_M = 20.0, 0.1
MOVED_M = 1.0  # farther between two poses, and the robot was put somewhere else


class RemDriver(RemNode):
    def __init__(self) -> None:
        super().__init__("rem_driver")
        self._world = World(self, truth_topic="ground_truth")
        self._laps = self.parameter(
            "laps", 0, "Exit after covering the floor this often; 0 never does", within=(0, 1000)
        )
        self._stamped = self.parameter("stamped", True, "Send TwistStamped, as on Jazzy, not Twist")
        self._commands = self.create_publisher(TwistStamped if self._stamped else Twist, "cmd_vel", 10)
        self._pilot: Pilot | None = None
        self._stamp, self._pose = 0.0, Pose(math.inf, math.inf)
        self._driven_s = 0.0
        self._progress = (0.0, self._pose)  # when it last got anywhere, and where
        self._heard_at = time.monotonic()
        self._moving = False
        self._world.follow(self._on_truth)
        self.every(LOST_S / 2, self._watch)

    def _on_truth(self, stamp: float, pose: Pose) -> None:
        world = self._world
        if self._pilot is None or stamp < self._stamp or math.dist(pose[:2], self._pose[:2]) > MOVED_M:
            self._pilot = Pilot(world.plan, pose, world.seed, world.speed, world.spacing)
        else:
            self._driven_s += stamp - self._stamp
        self._stamp, self._pose, self._heard_at = stamp, pose, time.monotonic()
        if math.dist(pose[:2], self._progress[1][:2]) > STUCK_M:
            self._progress = (self._driven_s, pose)
        self._send(*self._pilot.command(pose))
        self.finished = 0 < self._laps <= self._pilot.laps or 0 < world.duration <= self._driven_s

    def _send(self, forward: float, turn: float) -> None:
        twist = Twist(linear=Vector3(x=forward), angular=Vector3(z=turn))
        stamped = TwistStamped(header=header_message(make, self._stamp), twist=twist)
        self._commands.publish(stamped if self._stamped else twist)
        self._moving = bool(forward or turn)

    def _watch(self) -> None:
        silence = time.monotonic() - self._heard_at
        if self._moving and silence > LOST_S:
            self._send(0.0, 0.0)
        level, text = OK, "driving" if self._pilot else "waiting for the robot"
        if silence > PATIENCE_S:
            level, text = WARN, self._world.no_truth
        elif self._driven_s - self._progress[0] > STUCK_S:
            level, text = WARN, "the robot is stuck: check the floor plan and its offset, and `stamped`"
        laps = self._pilot.laps if self._pilot else 0
        self.diagnose(level, text, {"laps": laps, "simulated_s": round(self._driven_s, 2)})

    def close(self) -> None:
        # Gazebo's drive keeps to its last command for ever.
        if self._moving:
            self._send(0.0, 0.0)
            self._commands.wait_for_all_acked(Duration(seconds=LOST_S))


def main() -> None:
    run(RemDriver)
