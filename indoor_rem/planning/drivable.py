"""The ground that a robot fits on, and can get to."""

import numpy as np
from scipy import ndimage

from indoor_rem.core import FloorPlan, Grid
from indoor_rem.core.grid import FREE, UNKNOWN

CLEARANCE_M = 0.2  # the robot's centre cannot pass closer to a wall


def room_m(plan: FloorPlan) -> np.ndarray:
    """From each cell's centre to the edge of the nearest cell that is not free."""
    cells = ndimage.distance_transform_edt(np.pad(plan.values == FREE, 1))[1:-1, 1:-1]
    return (cells - 0.5) * plan.resolution + 1e-9


def drivable_regions(plan: FloorPlan, clearance_m: float, cell_m: float = 0.0) -> Grid:
    """Where a robot's centre keeps `clearance_m` from all that is not free, in cells of about `cell_m`.

    Each connected region has a number of its own, and all other ground is 0.
    """
    stride = max(1, round(cell_m / plan.resolution))
    fits = room_m(plan)[stride // 2 :: stride, stride // 2 :: stride] >= clearance_m
    return Grid(ndimage.label(fits)[0], plan.resolution * stride, plan.origin)


def reachable_from(regions: Grid, places: np.ndarray) -> np.ndarray:
    """A mask: not the rays that a lidar sent through a window, nor rooms whose doors were shut."""
    return (regions.values > 0) & np.isin(regions.values, regions.at(places, 0))


def block_maxima(values: np.ndarray, step: int, beyond: object) -> np.ndarray:
    """The largest value in each square of `step` cells. `beyond` fills the squares at the rim."""
    padded = np.pad(values, [(0, -side % step) for side in values.shape], constant_values=beyond)
    rows = np.maximum.reduce([padded[first::step] for first in range(step)])
    return np.maximum.reduce([rows[:, first::step] for first in range(step)])


def pooled(plan: FloorPlan, step: int) -> FloorPlan:
    """In cells that are `step` times as wide. Thin walls survive."""
    if step <= 1:
        return plan
    return FloorPlan(block_maxima(plan.values, step, UNKNOWN), plan.resolution * step, plan.origin)
