"""The SLAM map of one run on one floor, which a restarted SLAM or another floor's map must not spoil."""

import numpy as np
from scipy.spatial import cKDTree

from indoor_rem.core.floor_plans import overlay
from indoor_rem.core.grid import OCCUPIED, UNKNOWN, FloorPlan

SHRUNK_SHARE = 0.8  # of its known area; one SLAM's map hardly ever loses more
WALL_SLACK_M = 0.3
MOST_POINTS = 5_000
SAME_FRAME_SHARE, SAME_MAP_SHARE = 0.6, 0.9


class RunMap:
    def __init__(self, stored: FloorPlan | None = None) -> None:
        self.plan = stored
        self._finished = stored  # by a SLAM that is no longer heard from
        self._known_m2 = 0.0  # in the map that was offered last

    def offer(self, plan: FloorPlan) -> None:
        """Take the map that SLAM publishes now."""
        known_m2 = plan.known_cells * plan.resolution**2
        if known_m2 < SHRUNK_SHARE * self._known_m2:
            self._finished = self.plan
        self._known_m2 = known_m2
        if (finished := self._finished) is None or _supersedes(plan, finished):
            self.plan, self._finished = plan, None
        elif _shared_walls(plan, finished) >= SAME_FRAME_SHARE:
            self.plan = overlay([plan, finished])


def _supersedes(plan: FloorPlan, earlier: FloorPlan) -> bool:
    still_known = plan.is_known(_some_cells(earlier, earlier.values != UNKNOWN))
    return (
        still_known.sum() >= SAME_MAP_SHARE * len(still_known)
        and _shared_walls(earlier, plan) >= SAME_MAP_SHARE
    )


def _shared_walls(plan: FloorPlan, other: FloorPlan) -> float:
    """Of its walls on ground that `other` knows, the share that `other` has too."""
    walls = _some_cells(plan, plan.values == OCCUPIED)
    walls = walls[other.is_known(walls)]
    theirs = cKDTree(other.centres_of(other.values == OCCUPIED))
    return float(np.mean(theirs.query(walls)[0] <= WALL_SLACK_M)) if len(walls) else 1.0


def _some_cells(plan: FloorPlan, mask: np.ndarray) -> np.ndarray:
    points = plan.centres_of(mask)
    return points[:: len(points) // MOST_POINTS + 1]
