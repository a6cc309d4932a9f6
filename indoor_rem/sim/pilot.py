"""Steers a robot with real dynamics along the covering route."""

import math

from indoor_rem.core import FloorPlan, Pose, wrap_angle
from indoor_rem.sim.robot import SPEED
from indoor_rem.sim.route import SPACING_M, Route

ARRIVED_M = 0.06
MAX_TURN_RATE = 1.5  # rad/s
STEERING_GAIN = 3.0  # 1/s
BRAKING_GAIN = 3.0  # 1/s
TURN_FIRST_RAD = 0.3  # farther off course, it turns on the spot, and so never swings wide into a wall


class Pilot:
    def __init__(
        self, plan: FloorPlan, start: Pose, seed: int = 0, speed: float = SPEED, spacing: float = SPACING_M
    ) -> None:
        self._route = Route(plan, seed, start[:2], spacing)
        self._speed = speed
        self._corner = self._route.start

    @property
    def laps(self) -> int:
        """How many it has finished."""
        return self._route.laps

    def command(self, pose: Pose) -> tuple[float, float]:
        """The forward speed and the turn rate, in m/s and rad/s."""
        while (distance := math.dist(self._corner, pose[:2])) < ARRIVED_M:
            self._corner = next(self._route)
        bearing = math.atan2(self._corner[1] - pose.y, self._corner[0] - pose.x)
        error = wrap_angle(bearing - (pose.yaw or 0.0))
        forward = min(self._speed, BRAKING_GAIN * distance) * max(0.0, 1 - (error / TURN_FIRST_RAD) ** 2)
        return forward, max(-MAX_TURN_RATE, min(MAX_TURN_RATE, STEERING_GAIN * error))
