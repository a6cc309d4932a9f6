"""A path in time."""

from dataclasses import dataclass

import numpy as np

from indoor_rem.core import RemError, limits, wrap_angle

SAME_M = SAME_RAD = 0.01


@dataclass(frozen=True, eq=False)
class Trajectory:
    stamps: np.ndarray  # seconds, in any order
    poses: np.ndarray  # (n, 3): x, y and yaw

    def __post_init__(self) -> None:
        if not (np.isfinite(self.stamps).all() and (np.abs(self.poses) <= limits.MAX_COORDINATE_M).all()):
            raise RemError("the trajectory has a stamp or pose that is not a usable number")
        stamps, first = np.unique(self.stamps, return_index=True)
        if not len(stamps):
            raise RemError("the trajectory is empty")
        object.__setattr__(self, "stamps", stamps)
        object.__setattr__(self, "poses", np.asarray(self.poses, float)[first])

    def at(self, moments: np.ndarray) -> np.ndarray:
        """(n, 3), interpolated; past either end, the pose at that end."""
        columns = self.poses[:, 0], self.poses[:, 1], np.unwrap(self.poses[:, 2])
        return np.column_stack([np.interp(moments, self.stamps, column) for column in columns])

    def between(self, start: float, end: float) -> "Trajectory":
        """Its poses from the last one before that span to the first one after."""
        first, last = np.searchsorted(self.stamps, [start, end])
        rows = slice(max(min(first, len(self.stamps) - 1) - 1, 0), max(last + 1, 2))
        return Trajectory(self.stamps[rows], self.poses[rows])

    def stamps_that_differ(self, earlier: "Trajectory") -> np.ndarray:
        """Those of its poses that `earlier` lacks, or has elsewhere."""
        rows = np.minimum(np.searchsorted(earlier.stamps, self.stamps), len(earlier.stamps) - 1)
        x, y, yaw = (self.poses - earlier.poses[rows]).T
        is_same = (np.hypot(x, y) <= SAME_M) & (np.abs(wrap_angle(yaw)) <= SAME_RAD)
        return self.stamps[~is_same | (earlier.stamps[rows] != self.stamps)]

    def laid_over(self, earlier: "Trajectory") -> "Trajectory":
        """Its own poses, and those of `earlier` at other stamps."""
        return Trajectory(np.append(self.stamps, earlier.stamps), np.vstack([self.poses, earlier.poses]))
