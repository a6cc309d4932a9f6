"""A path in time."""

from dataclasses import dataclass

import numpy as np

from indoor_rem.core import RemError, limits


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
