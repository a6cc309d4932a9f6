"""What the robot's battery and our other nodes say of themselves."""

import math
import time
from typing import Any, NamedTuple

from rclpy.qos import qos_profile_sensor_data

from indoor_rem.nodes.base import RemNode
from indoor_rem.nodes.cmd_vel_guard import NAME as GUARD
from indoor_rem.nodes.inbox import Inbox

STALE_S = 5.0  # each node reports once a second


class Status(NamedTuple):
    values: dict[str, str]
    heard_at: float


class RobotHealth:
    def __init__(self, node: RemNode) -> None:
        self.battery_pct = math.nan
        self._prefix = node.get_namespace().rstrip("/") + "/"
        self._battery = Inbox(node, "sensor_msgs/BatteryState", "battery_state", qos_profile_sensor_data)
        self._diagnostics = Inbox(node, "diagnostic_msgs/DiagnosticArray", "/diagnostics", 100)
        self._statuses: dict[str, Status] = {}

    def take(self) -> None:
        for message in self._battery.take():
            self.battery_pct = _percent(message)
        for message in self._diagnostics.take():
            for status in message.status:
                if (name := status.name.removeprefix(self._prefix)) in (GUARD, "pose_sync", "rem_builder"):
                    values = {pair.key: pair.value for pair in status.values}
                    self._statuses[name] = Status(values, time.monotonic())

    @property
    def guard_fault(self) -> str:
        if not (status := self._status(GUARD)):
            return f"{self._prefix}{GUARD} is not running; start robot.launch.xml on the robot"
        return "" if status.values.get("guarding") else f"{GUARD} has found no base on cmd_vel"

    @property
    def recording_fault(self) -> str:
        status = self._status("pose_sync")
        fault = status and status.values.get("do_not_drive")
        return f"pose_sync: {fault}" if fault else ""

    @property
    def builders_floor(self) -> str | None:
        """None until the builder has drawn its survey."""
        return self._statuses["rem_builder"].values.get("floor") if "rem_builder" in self._statuses else None

    def _status(self, node: str) -> Status | None:
        status = self._statuses.get(node)
        return status if status and time.monotonic() - status.heard_at < STALE_S else None


def _percent(battery: Any) -> float:
    """The message asks for 0 to 1, but a TurtleBot3 sends 0 to 100, and a little more when it is full."""
    if battery.percentage == 0 and not battery.present:
        return math.nan
    return battery.percentage * (100 if battery.percentage <= 1 else 1)
