"""Real Gazebo, headless, stepped by the test."""

import os
import sys
import time
from pathlib import Path

from geometry_msgs.msg import TwistStamped
from gz.msgs11.boolean_pb2 import Boolean
from gz.msgs11.world_control_pb2 import WorldControl
from gz.transport14 import Node
from nav_msgs.msg import Odometry

from indoor_rem.messages.common import seconds

ROOT = Path(__file__).parents[2]
CONTROL = "/world/office/control"
POSE_PERIOD_S, STEPS_A_POSE = 0.1, 5  # of ground_truth, and of the physics in that time
STEPS_A_SECOND = 1000  # of wall time, at most
SPEED = 0.4  # m/s; a Burger's 0.22 would only take longer
CRUISE_POSES = 3  # at full speed, the next corner is at least this far ahead
ANSWER_S = 2.0
DRIVE_S = 1200  # of wall time; only a failing test waits this long


class Gazebo:
    """The world moves on only once the driver has answered, so a busy machine drives as well as any."""

    def __init__(self, ros):
        self._ros, self._transport = ros, Node()
        server = [ROOT / "tools/gz", "sim", "-s", "--headless-rendering", "-z", str(STEPS_A_SECOND)]
        home = os.environ | {"HOME": str(ros.folder)}  # for its logs
        self._server = ros.run([*server, ROOT / "worlds/office.sdf"], env=home)
        # -P, or the modules beside the script would hide others of the same name.
        bridge = [sys.executable, "-P", Path(__file__).with_name("gazebo_bridge.py")]
        ros.run([*bridge, "--ros-args", "-p", f"config_file:={ROOT / 'config/gazebo_bridge.yaml'}"])
        self._commands = ros.collect(TwistStamped, "/cmd_vel")
        self.truth = ros.collect(Odometry, "/ground_truth")
        ros.wait_for(lambda: CONTROL in self._transport.service_list())

    def run_until(self, condition):
        self._ros.wait_for(lambda: condition() or self._step(1) or self._ros.spin(0.2))

    def drive(self, **parameters):
        """Run a rem_driver until it exits."""
        driver = self._ros.start("rem_driver", speed=SPEED, **parameters)
        self._ros.wait_for(lambda: self._ros.node.count_publishers("/cmd_vel") or driver.poll() is not None)
        self._commands.clear()
        self.run_until(lambda: self._commands or driver.poll() is not None)
        deadline = time.monotonic() + DRIVE_S
        while driver.poll() is None:
            assert time.monotonic() < deadline, driver.output
            command = self._commands[-1].twist
            poses = CRUISE_POSES if command.linear.x > 0.98 * SPEED else 1
            awaited = self._answered() + (poses - 0.5) * POSE_PERIOD_S
            self._step(poses)
            patience = time.monotonic() + ANSWER_S  # a pose may be lost
            while self._answered() < awaited and time.monotonic() < patience:
                self._ros.executor.spin_once(timeout_sec=0.1)
        assert driver.returncode == 0, driver.output

    def _step(self, poses):
        assert self._server.poll() is None, self._server.output
        control = WorldControl(pause=True, multi_step=poses * STEPS_A_POSE)
        self._transport.request(CONTROL, control, WorldControl, Boolean, 5000)

    def _answered(self):
        return seconds(self._commands[-1].header.stamp)
