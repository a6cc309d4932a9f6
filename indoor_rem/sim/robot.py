"""A differential-drive robot that covers a floor, and its drifting odometry."""

import math

import numpy as np

from indoor_rem.core import FloorPlan, Pose, wrap_angle
from indoor_rem.sim.route import SPACING_M, Route

SPEED = 0.22  # m/s, a TurtleBot3 Burger's most
TURN_PER_M = 8.0  # it turns on the spot at this many radians in the time that a metre takes
STEP_M = 0.25
PLAN_AHEAD_S = 60.0

# Odometry's errors at a drift of 1: a bias that lasts the drive, and noise for each root metre or radian.
SCALE_BIAS = 0.01
VEER_RAD_PER_M = 0.004
DISTANCE_NOISE = 0.01
HEADING_NOISE = 0.01


class Robot:
    """Its whole drive follows from the seed, and can be asked for at any time from 0 s on."""

    def __init__(
        self,
        plan: FloorPlan,
        seed: int = 0,
        *,
        speed: float = SPEED,
        drift: float = 1.0,
        spacing: float = SPACING_M,
    ) -> None:
        self._route = Route(plan, seed, spacing=spacing)
        self._speed, self._drift = speed, drift
        self._random = np.random.default_rng([seed, 1])
        self._scale, self._veer = self._random.normal(0, (SCALE_BIAS, VEER_RAD_PER_M)) * drift
        heading = self._random.uniform(-math.pi, math.pi)
        # Time, the true x, y and yaw, and odometry's. Yaws are not wrapped, so that they interpolate.
        self._knots = [(0.0, *self._route.start.tolist(), heading, 0.0, 0.0, 0.0)]
        self._columns = np.array(self._knots).T
        self._lap_seconds = 0.0

    def lap_seconds(self) -> float:
        """How long it takes to cover the floor once."""
        while not self._route.laps:
            self._drive_on()
        return self._lap_seconds

    def positions(self, seconds: np.ndarray) -> np.ndarray:
        """(n, 2), true."""
        return self._interpolate(seconds, 1, 2)

    def poses(self, seconds: np.ndarray) -> list[tuple[Pose, Pose]]:
        """The true pose and odometry's at each time."""
        return [
            (Pose(x, y, wrap_angle(yaw)), Pose(odom_x, odom_y, wrap_angle(odom_yaw)))
            for x, y, yaw, odom_x, odom_y, odom_yaw in self._interpolate(seconds, *range(1, 7)).tolist()
        ]

    def _interpolate(self, seconds: np.ndarray, *columns: int) -> np.ndarray:
        if (last := np.max(seconds, initial=0.0)) > self._columns[0, -1]:
            while self._knots[-1][0] < last + PLAN_AHEAD_S:
                self._drive_on()
            self._columns = np.array(self._knots).T.copy()
        return np.column_stack([np.interp(seconds, self._columns[0], self._columns[n]) for n in columns])

    def _drive_on(self) -> None:
        time, x, y, yaw, *_ = self._knots[-1]
        if not self._route.laps:
            self._lap_seconds = time
        east, north = (next(self._route) - (x, y)).tolist()
        self._move(0.0, wrap_angle(math.atan2(north, east) - yaw))
        distance = math.hypot(east, north)
        for _ in range(steps := math.ceil(distance / STEP_M)):
            self._move(distance / steps, 0.0)

    def _move(self, distance: float, turn: float) -> None:
        time, x, y, yaw, odom_x, odom_y, odom_yaw = self._knots[-1]
        slip, twist = (self._random.normal(size=2) * self._drift).tolist()
        counted = distance * (1 + self._scale) + slip * DISTANCE_NOISE * math.sqrt(distance)
        odom_yaw += turn + self._veer * distance + twist * HEADING_NOISE * math.sqrt(distance + abs(turn))
        yaw += turn
        time += (distance + abs(turn) / TURN_PER_M) / self._speed
        true = (x + distance * math.cos(yaw), y + distance * math.sin(yaw), yaw)
        odom = (odom_x + counted * math.cos(odom_yaw), odom_y + counted * math.sin(odom_yaw), odom_yaw)
        self._knots.append((time, *true, *odom))
