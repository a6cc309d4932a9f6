"""Rasters placed in the map frame."""

from dataclasses import dataclass

import numpy as np

from indoor_rem.core.pose import Pose

FREE, OCCUPIED, UNKNOWN = 0, 100, -1
SILENT_DBM = -100.0  # a level layer's value where the robot listened and heard nothing
# Colour scales are fixed, so that any two maps can be compared.
LEVEL_RANGE_DBM = (-90.0, -30.0)
UNCERTAINTY_RANGE_DB = (0.0, 15.0)
MAX_OVERLAY_CELLS = 25_000_000
_CORNERS = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])


@dataclass(frozen=True, eq=False)
class Grid:
    """`values[row, column]`, laid out as in nav_msgs/OccupancyGrid: row 0 has the lowest y.

    In a layer of levels, NaN is ground that was not surveyed.
    """

    values: np.ndarray
    resolution: float  # metres a cell
    origin: Pose  # the outer corner of cell (0, 0)

    def centres(self) -> np.ndarray:
        """The (x, y) of every cell, in the order of `values.ravel()`."""
        rows, columns = np.indices(self.values.shape).reshape(2, -1)
        return self.origin.apply((np.column_stack([columns, rows]) + 0.5) * self.resolution)

    def at(self, points: np.ndarray, outside: float) -> np.ndarray:
        """The value under each of the (n, 2) points."""
        columns, rows = np.floor(self.origin.inverse().apply(points) / self.resolution).T
        height, width = self.values.shape
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        found = np.full(len(points), outside, self.values.dtype)
        found[inside] = self.values[rows[inside].astype(int), columns[inside].astype(int)]
        return found


class FloorPlan(Grid):
    """An int8 grid of FREE, OCCUPIED and UNKNOWN."""

    def is_free(self, points: np.ndarray) -> np.ndarray:
        return self.at(points, UNKNOWN) == FREE

    def is_known(self, points: np.ndarray) -> np.ndarray:
        return self.at(points, UNKNOWN) != UNKNOWN


def overlay(plans: list[FloorPlan]) -> FloorPlan:
    """One plan that knows all that these know; where they differ, the later one wins."""
    last = plans[-1]
    if len(plans) == 1:
        return last
    size = last.resolution
    corners = np.vstack(
        [p.origin.apply(np.array(p.values.shape[::-1]) * p.resolution * _CORNERS) for p in plans]
    )
    cells = np.round(last.origin.inverse().apply(corners) / size).astype(int)
    low, high = cells.min(axis=0), cells.max(axis=0)
    if np.prod(high - low) > MAX_OVERLAY_CELLS:
        return last
    origin = last.origin.compose(Pose(float(low[0] * size), float(low[1] * size), 0.0))
    whole = FloorPlan(np.full((high - low)[::-1], UNKNOWN, np.int8), size, origin)
    for plan in plans:
        aligned = (
            plan.values.shape == whole.values.shape and plan.resolution == size and plan.origin == last.origin
        )
        values = plan.values if aligned else plan.at(whole.centres(), UNKNOWN).reshape(whole.values.shape)
        np.copyto(whole.values, values, where=values != UNKNOWN)
    return whole
