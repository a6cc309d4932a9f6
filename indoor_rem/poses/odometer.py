"""How far the robot drove between two moments: odometry's error grows with that, not with time."""

import math
from bisect import bisect_right

from indoor_rem.poses.transforms import Transform

STEP_M = 0.05
LEAP_M = 1.0
SILENCE_S = 2.0
BREAK_M = 1e6  # counted where odometry was reset or the robot was carried, so nothing reckons across it


class Odometer:
    def __init__(self) -> None:
        self._stamps = [-math.inf]
        self._metres = [0.0]
        self._place: tuple[float, ...] | None = None
        self._latest = -math.inf

    def add(self, transform: Transform) -> None:
        """Take the next transform from the odometry frame to the robot."""
        if transform.stamp is None or transform.stamp <= self._latest:
            return
        moved = math.dist(self._place, transform.translation) if self._place else math.inf
        broken = moved > LEAP_M or transform.stamp - self._latest > SILENCE_S
        self._latest = transform.stamp
        if broken or moved >= STEP_M:
            # Before the first odometry there is nothing to break with.
            step = 0.0 if len(self._stamps) == 1 else BREAK_M if broken else moved
            self._stamps.append(transform.stamp)
            self._metres.append(self._metres[-1] + step)
            self._place = transform.translation

    def interrupt(self) -> None:
        """The robot moves in a way that its wheels do not tell."""
        self._place = None

    def between(self, start: float, end: float) -> float:
        if math.isinf(start) or math.isinf(end):
            return math.inf
        first, last = (max(bisect_right(self._stamps, moment) - 1, 0) for moment in (start, end))
        if self._stamps[0] > start:
            return math.inf  # forgotten
        return self._metres[last] - self._metres[first]

    def forget(self, keep_s: float) -> None:
        old = bisect_right(self._stamps, self._latest - keep_s) - 1
        if old > 1:
            del self._stamps[:old], self._metres[:old]
