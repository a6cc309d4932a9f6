"""Stands in for Nav2 and its robot: the shortest way to each goal, with turns on the spot."""

import math

from indoor_rem.core import FloorPlan, Pose, wrap_angle
from indoor_rem.planning.surveyor import Outcome
from indoor_rem.sim.robot import SPEED, TURN_PER_M
from indoor_rem.sim.route import Route


class SimulatedNavigator:
    """A goal fails if the robot cannot get there on `plan`, which may have what the surveyor's map lacks."""

    def __init__(self, plan: FloorPlan, start: Pose, speed: float = SPEED) -> None:
        self.pose = start
        self.outcome: Outcome = "arrived"
        self.goals: list[Pose] = []  # all that it was given
        self.driven_m = 0.0
        self._speed = speed
        self._corners: list = []
        self.set_plan(plan)

    def set_plan(self, plan: FloorPlan) -> None:
        self._route = Route(plan, start=self.pose[:2])

    def go(self, goal: Pose) -> None:
        self.goals.append(goal)
        corners = self._route.between(self.pose[:2], goal[:2])
        self._corners, self.outcome = corners or [], "failed" if corners is None else "driving"

    def cancel(self) -> None:
        self._corners, self.outcome = [], "failed"

    def drive(self, seconds: float) -> None:
        metres = seconds * self._speed  # turning takes its share of these
        while self._corners and metres > 0:
            x, y, yaw = self.pose.x, self.pose.y, self.pose.yaw or 0.0
            east, north = (self._corners[0] - (x, y)).tolist()
            distance = math.hypot(east, north)
            error = wrap_angle(math.atan2(north, east) - yaw) if distance > 1e-6 else 0.0
            turn = math.copysign(min(abs(error), metres * TURN_PER_M), error)
            ahead = min(distance, metres - abs(turn) / TURN_PER_M)
            self.pose = Pose(x, y, yaw + turn).compose(Pose(ahead, 0.0, 0.0))
            self.driven_m += ahead
            if ahead < distance:
                return
            metres -= ahead + abs(turn) / TURN_PER_M
            del self._corners[0]
        if not self._corners and self.outcome == "driving":
            self.outcome = "arrived"
