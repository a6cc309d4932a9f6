"""The unknown ground that a robot may step onto while it explores.

slam_toolbox clears only along beams that hit something. The door of a room that is deeper than the lidar's
range therefore stays unknown until the robot has gone through it.
"""

import numpy as np
from scipy import ndimage

from indoor_rem.core import FloorPlan
from indoor_rem.core.grid import FREE, OCCUPIED, UNKNOWN
from indoor_rem.planning.drivable import CLEARANCE_M

VENTURE_M = 1.1


def ventured(plan: FloorPlan, driven: np.ndarray) -> FloorPlan:
    """Free up to VENTURE_M past its free ground and the (n, 2) places, but not through a gap in a wall."""
    is_free, is_wall = plan.values == FREE, plan.values == OCCUPIED
    cells = np.floor(plan.origin.inverse().apply(driven) / plan.resolution).astype(int)[:, ::-1]
    is_free[tuple(cells[((cells >= 0) & (cells < is_free.shape)).all(axis=1)].T)] = True
    margin, reach = (max(1, round(metres / plan.resolution)) for metres in (CLEARANCE_M, VENTURE_M))
    is_clear = ~ndimage.binary_dilation(is_wall, np.ones((3, 3), bool), iterations=margin)
    grown = ndimage.binary_dilation(is_free & is_clear, iterations=max(1, reach - margin), mask=is_clear)
    grown = ndimage.binary_dilation(grown, iterations=margin, mask=~is_wall)
    values = np.where(grown & (plan.values == UNKNOWN), np.int8(FREE), plan.values)
    return FloorPlan(values, plan.resolution, plan.origin)
