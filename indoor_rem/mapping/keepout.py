"""Weak coverage as a mask for Nav2's keepout filter."""

import numpy as np

from indoor_rem.core import Grid
from indoor_rem.core.grid import FREE, OCCUPIED


def keepout_mask(strongest: Grid, threshold_dbm: float) -> Grid:
    """OCCUPIED below the threshold. Unsurveyed ground stays FREE, or the robot could never go there."""
    mask = np.where(strongest.values < threshold_dbm, OCCUPIED, FREE).astype(np.int8)
    return Grid(mask, strongest.resolution, strongest.origin)
