"""One odometry topic, readable at any recent moment."""

import math

from indoor_rem.core import Pose
from indoor_rem.poses.settings import PairingSettings
from indoor_rem.poses.transforms import Edge, Transform, TransformHistory

HISTORY_S = 30.0


class Odometry:
    def __init__(self) -> None:
        self._history = TransformHistory()
        self._edge: Edge | None = None

    @property
    def newest(self) -> float | None:
        return self._edge.arrivals[1] if self._edge else None

    def add(self, transform: Transform) -> None:
        if transform.is_valid:
            if self._history.contradicts(transform):
                self._history.forget_moving()
            self._history.add(transform)
            self._edge = self._history.edges[transform.child]

    def is_behind(self, moment: float | None) -> bool:
        """Whether it may yet reach `moment`."""
        return moment is not None and (self._edge is None or self._edge.around(moment)[1] == math.inf)

    def at(self, moment: float | None) -> Pose | None:
        """None in a gap, and beyond either end."""
        if moment is None or self._edge is None:
            return None
        start, end = self._edge.around(moment)
        return (
            self._edge.at([moment], "between").poses()[0]
            if end - start <= PairingSettings.max_gap_s
            else None
        )

    def forget(self, needed_from: float | None) -> None:
        self._history.forget(HISTORY_S, math.inf if needed_from is None else needed_from)
