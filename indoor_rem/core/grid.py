"""Rasters placed in the map frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from indoor_rem.core.errors import RemError
from indoor_rem.core.limits import MAX_COORDINATE_M, MAX_PLAN_CELL_M, MIN_PLAN_CELL_M
from indoor_rem.core.pose import Pose

FREE, OCCUPIED, UNKNOWN = 0, 100, -1
SILENT_DBM = -100.0  # a level layer's value where the robot listened and heard nothing


def cell_keys(points: np.ndarray, side_m: float) -> np.ndarray:
    """One integer for each of the (n, 2) points, equal for those in one square. They sort by x, then y."""
    columns, rows = np.floor(points / side_m).astype(np.int64).T
    return (columns << 32) + rows


def one_in_each_cell(points: np.ndarray, side_m: float) -> np.ndarray:
    """The first of the (n, 2) points in each square."""
    return points[np.unique(cell_keys(points, side_m), return_index=True)[1]]


def cells_near(points: np.ndarray, distance_m: float, side_m: float) -> list[tuple[int, int]]:
    """The column and row of each square that comes within `distance_m` of a point, along both axes."""
    steps = np.linspace(-distance_m, distance_m, int(np.ceil(2 * distance_m / side_m)) + 1)
    around = (points[:, None] + np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)).reshape(-1, 2)
    return [
        (column, row)
        for column, row in np.floor(one_in_each_cell(around, side_m) / side_m).astype(int).tolist()
    ]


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
        return self.centres_of(np.ones(self.values.shape, bool))

    def centres_of(self, mask: np.ndarray) -> np.ndarray:
        """The same, of the cells where the mask is true."""
        rows, columns = np.nonzero(mask)
        return self.origin.apply((np.column_stack([columns, rows]) + 0.5) * self.resolution)

    def corners(self) -> np.ndarray:
        """(4, 2): the x and y of its outer corners."""
        height, width = np.multiply(self.values.shape, self.resolution)
        return self.origin.apply(np.array([[0, 0], [width, 0], [0, height], [width, height]]))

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

    def checked(self) -> "FloorPlan":
        """Raises RemError unless it has a usable place and scale."""
        if not MIN_PLAN_CELL_M <= self.resolution <= MAX_PLAN_CELL_M:
            raise RemError(f"a map has cells of {self.resolution} m")
        if not all(abs(number or 0.0) <= MAX_COORDINATE_M for number in self.origin[:3]):
            raise RemError(f"a map has its origin at {self.origin[:3]}")
        return self

    def is_copy_of(self, other: "FloorPlan") -> bool:
        placed_alike = (self.origin[:3], self.resolution) == (other.origin[:3], other.resolution)
        return self is other or (placed_alike and np.array_equal(self.values, other.values))

    def is_free(self, points: np.ndarray) -> np.ndarray:
        return self.at(points, UNKNOWN) == FREE

    @cached_property
    def known_cells(self) -> int:
        return int(np.count_nonzero(self.values != UNKNOWN))

    def is_known(self, points: np.ndarray) -> np.ndarray:
        return self.at(points, UNKNOWN) != UNKNOWN
