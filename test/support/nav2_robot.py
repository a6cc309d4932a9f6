"""A simulated robot that serves NavigateToPose itself, from a thread of the test's process."""

import threading
import time

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist
from nav2_msgs.action import NavigateToPose
from nav_msgs.msg import OccupancyGrid
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.task import Future
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from indoor_rem.core import Pose
from indoor_rem.messages.common import read_pose, time_message, transform_message
from indoor_rem.messages.grids import grid_message
from indoor_rem.messages.scans import scan_message
from indoor_rem.nodes.base import SCAN_QOS, latched, make
from indoor_rem.sim.navigator import SimulatedNavigator
from indoor_rem.sim.radio import Radio
from indoor_rem.sim.receiver import Receiver

TICK_S = 0.05


class Nav2Server:
    """NavigateToPose for a SimulatedNavigator. Call `update` after each move."""

    def __init__(self, node, navigator):
        self.cancelled = 0
        self._node, self._navigator, self._current = node, navigator, None
        self._server = ActionServer(
            node,
            NavigateToPose,
            "navigate_to_pose",
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
        )

    @property
    def is_busy(self):
        return self._current is not None

    def update(self):
        if not self._current:
            return
        handle, ended = self._current
        if handle.is_cancel_requested:
            self._navigator.cancel()
            self.cancelled += 1
            handle.canceled()
        elif self._navigator.outcome == "driving":
            return
        else:
            (handle.succeed if self._navigator.outcome == "arrived" else handle.abort)()
        self._current = None
        ended.set_result(None)

    async def _execute(self, handle):
        assert not self._current, "a goal came before the last one had ended"
        self._navigator.go(read_pose(handle.request.pose.pose))
        self._current = handle, Future(executor=self._node.executor)
        await self._current[1]
        return NavigateToPose.Result()


class Nav2Robot:
    """With `speedup` it publishes /clock. Its map comes from a node of the name `map_source`."""

    def __init__(self, ros, site, start, *, speed=0.22, speedup=0.0, map_source="map_server"):
        self.navigator = SimulatedNavigator(site.plan(0), start, speed)
        self.has_pose = True
        self._speedup, self._stamp = speedup, time.time()
        self._track = [(self._stamp, *start[:2])]
        self._receiver = Receiver(Radio(site), self._stamp, stream="sampler")
        self._node = node = rclpy.create_node(map_source, context=ros.context)
        self.server = Nav2Server(node, self.navigator)
        self._clock = node.create_publisher(Clock, "/clock", 10)
        self._tf = node.create_publisher(TFMessage, "/tf", 100)
        self._scans = node.create_publisher(DiagnosticArray, "wifi/scan", SCAN_QOS)
        node.create_publisher(OccupancyGrid, "map", latched()).publish(
            grid_message(make, site.plan(0), 0.0, "map")
        )
        node.create_subscription(Twist, "cmd_vel", lambda _: None, 10)  # the base, for the guard to find
        node.create_timer(TICK_S, self._tick)
        self._executor = SingleThreadedExecutor(context=ros.context)
        self._executor.add_node(node)
        self._closing = False
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def close(self):
        self._closing = True
        self._thread.join()
        self._node.destroy_node()

    def _spin(self):
        while not self._closing:
            self._executor.spin_once(timeout_sec=TICK_S)

    def _tick(self):
        seconds = TICK_S * self._speedup if self._speedup else time.time() - self._stamp
        steps = int(seconds / 0.2) + 1
        transforms = []
        for _ in range(steps):
            self._stamp += seconds / steps
            self.navigator.drive(seconds / steps)
            self._track.append((self._stamp, *self.navigator.pose[:2]))
            transforms.append(transform_message(make, self._stamp, "map", "odom", Pose(0.0, 0.0, 0.0)))
            transforms.append(
                transform_message(make, self._stamp, "odom", "base_footprint", self.navigator.pose)
            )
        if self._speedup:
            self._clock.publish(Clock(clock=time_message(make, self._stamp)))
        if self.has_pose:
            self._tf.publish(TFMessage(transforms=transforms))
        for scan in self._receiver.scans_until(self._stamp, self._positions):
            self._scans.publish(scan_message(make, scan))
        self.server.update()

    def _positions(self, stamps):
        track = np.array(self._track[-100:])
        return np.column_stack([np.interp(stamps, track[:, 0], track[:, n]) for n in (1, 2)])
