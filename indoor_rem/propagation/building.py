"""What a straight ray crosses on one floor: walls, unseen space, and the squares that losses are kept in."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse
from scipy.spatial import cKDTree

from indoor_rem.core import FloorPlan, Grid, Pose
from indoor_rem.core.grid import OCCUPIED, UNKNOWN
from indoor_rem.mapping.detours import without_small_objects
from indoor_rem.mapping.walls import SPECKLE_M

PIXEL_M, MAX_PIXELS = 0.2, 1_000_000
SQUARE_PIXELS = 5
MARGIN_M = 5.0  # around the driven ground; beyond it a ray meets nothing
OPEN_M = 1.2  # without a plan, ground this near the robot's path is taken to be open
NUDGE = 0.013  # pixels; round coordinates would put every step on an edge, where rounding decides
KERNEL_SIGMAS = 5.0  # cut off any sooner, a Gaussian is no longer a covariance
MAX_STEPS = 400  # along one ray


class Crossings(NamedTuple):
    """(rays, squares): the metres of each ray in each square."""

    length: sparse.csr_matrix
    wall: sparse.csr_matrix
    unseen: sparse.csr_matrix  # the plan's unknown space, or without a plan what was not driven


class Building:
    def __init__(self, driven: np.ndarray, plan: FloorPlan | None) -> None:
        low, high = driven.min(axis=0) - MARGIN_M, driven.max(axis=0) + MARGIN_M
        self._pixel_m = max(PIXEL_M, math.sqrt(np.prod(high - low) / MAX_PIXELS))
        self.square_m = SQUARE_PIXELS * self._pixel_m
        self.shape = tuple(np.ceil((high - low) / self.square_m).astype(int)[::-1])  # in squares
        rows, columns = np.indices(np.multiply(self.shape, SQUARE_PIXELS), np.int32)
        self._squares = Grid(
            rows // SQUARE_PIXELS * self.shape[1] + columns // SQUARE_PIXELS, self._pixel_m, Pose(*low)
        )
        self._kernels: dict[float, tuple[sparse.csr_matrix, sparse.csr_matrix]] = {}
        centres = self._squares.centres()
        if plan is None:
            self._wall = np.zeros(len(centres), np.float32)
            self._unseen = np.isinf(cKDTree(driven).query(centres, distance_upper_bound=OPEN_M)[0])
        else:
            self._wall, self._unseen = self._wall_shares(plan), plan.at(centres, UNKNOWN) == UNKNOWN

    def crossings(self, source: np.ndarray, points: np.ndarray) -> Crossings:
        """Of the rays from one source to each of the (n, 2) points."""
        ways = (points - source) / self._pixel_m
        # A step is one pixel along the longer axis, so a wall across the way is met neither twice nor never.
        pixels_along = np.maximum(np.abs(ways).max(axis=1), 1)
        strides = (ways / np.minimum(pixels_along, MAX_STEPS)[:, None]).astype(np.float32)
        steps = np.minimum(np.rint(pixels_along), MAX_STEPS).astype(np.int32)
        starts = np.append(0, np.cumsum(steps)).astype(np.int32)
        along = (np.arange(starts[-1]) - np.repeat(starts[:-1] - 0.5, steps)).astype(np.float32)
        first = ((source - self._squares.origin[:2]) / self._pixel_m + NUDGE).astype(np.float32)
        height, width = self._squares.values.shape
        column, row = (
            np.clip(start + along * np.repeat(stride, steps), 0, size - 1).astype(np.int32)
            for start, stride, size in zip(first, strides.T, (width, height), strict=True)
        )
        pixels, metres = (
            row * width + column,
            np.repeat(np.hypot(*strides.T) * np.float32(self._pixel_m), steps),
        )
        layout, shape = (self._squares.values.take(pixels), starts), (len(points), math.prod(self.shape))
        shares = (1, self._wall.take(pixels), self._unseen.take(pixels))
        return Crossings(*(sparse.csr_matrix((metres * share, *layout), shape) for share in shares))

    def smoothed(self, rows: sparse.csr_matrix, metres: float) -> sparse.csr_matrix:
        """Rows of values for the squares, times a Gaussian covariance of that length."""
        if metres not in self._kernels:
            down, across = (_gaussian(size, metres / self.square_m) for size in self.shape)
            same_row, same_column = (sparse.identity(size, np.float32) for size in self.shape)
            self._kernels[metres] = (
                sparse.kron(same_row, across, "csr"),
                sparse.kron(down, same_column, "csr"),
            )
        along_x, along_y = self._kernels[metres]
        return rows @ along_x @ along_y

    def _wall_shares(self, plan: FloorPlan) -> np.ndarray:
        """Of each pixel. As shares, walls keep their thickness in pixels that are thicker than they."""
        solid = without_small_objects(plan.values == OCCUPIED, SPECKLE_M / plan.resolution)
        across = max(round(self._pixel_m / plan.resolution), 1)
        shares = Grid(ndimage.uniform_filter(solid.astype(np.float32), across), plan.resolution, plan.origin)
        wall = shares.at(self._squares.centres() + NUDGE * plan.resolution, 0).reshape(
            self._squares.values.shape
        )
        return np.pad(wall[1:-1, 1:-1], 1).ravel()  # rays that leave the grid run along its rim


def _gaussian(size: int, sigma: float) -> sparse.csr_matrix:
    apart = np.subtract.outer(np.arange(size), np.arange(size)) / sigma
    return sparse.csr_matrix(np.exp(-(apart**2) / 2) * (np.abs(apart) < KERNEL_SIGMAS), dtype=np.float32)
