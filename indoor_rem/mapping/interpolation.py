"""From the nodes of a tile's lattice to its pixels: bilinear, but never across a wall."""

from functools import cache

import numpy as np
from scipy import sparse

from indoor_rem.mapping.walls import Walls

NODES = 9  # along a side, its two ends included
LATTICE = np.indices((NODES, NODES))[::-1].reshape(2, -1).T / (NODES - 1)  # in the unit square
INSET = 1e-4  # keeps the outer nodes in the tile's own block of walls
CUT_OFF_M = 0.65  # a node is behind a wall if the way to it is this much longer


class Interpolation:
    def __init__(self, corner: np.ndarray, side: float, pixels: int, walls: Walls) -> None:
        """For the tile with this lowest corner, `side` metres and `pixels` wide."""
        self.pixels = pixels
        self.nodes = corner + np.clip(LATTICE, INSET, 1 - INSET) * side
        self._beside_walls = np.empty(0, int)
        centres, nodes, weights = _bilinear(pixels)
        detours = walls.detours(corner + centres * side, self.nodes)
        if detours is None:
            return
        is_open = np.take_along_axis(detours, nodes, axis=1) < CUT_OFF_M
        rows = self._beside_walls = np.flatnonzero(is_open.any(axis=1) & ~is_open.all(axis=1))
        weights = (weights[rows] + 1e-6) * is_open[rows]
        weights /= weights.sum(axis=1, keepdims=True)
        self._weights = sparse.csr_matrix(
            (weights.ravel(), nodes[rows].ravel(), 4 * np.arange(len(rows) + 1)), (len(rows), len(LATTICE))
        )

    def enlarge(self, table: np.ndarray, picks: np.ndarray | None = None) -> np.ndarray:
        """(columns, pixels, pixels), from a table with a row for each node; or only the pixels in `picks`."""
        table = table.astype(np.float32, copy=False)
        linear = _linear(self.pixels) if picks is None else _linear(self.pixels)[picks]
        images = linear @ (table.T.reshape(-1, NODES) @ linear.T).reshape(-1, NODES, len(linear))
        if len(self._beside_walls) and len(images):
            pixels, weights = self._beside_walls, self._weights
            if picks is not None:
                wanted = (picks[:, None] * self.pixels + picks).ravel()
                _, pixels, rows = np.intersect1d(wanted, pixels, assume_unique=True, return_indices=True)
                weights = weights[rows]
            images.reshape(len(images), -1)[:, pixels] = (weights @ table).T
        return images


@cache
def _linear(pixels: int) -> np.ndarray:
    """(pixels, NODES): the weights along one side."""
    along = (np.arange(pixels) + 0.5) / pixels * (NODES - 1)
    return np.maximum(1 - np.abs(along[:, None] - np.arange(NODES)), 0).astype(np.float32)


@cache
def _bilinear(pixels: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pixel: its centre in the unit square, the four nodes around it, and their weights."""
    centres = (np.indices((pixels, pixels))[::-1].reshape(2, -1).T + 0.5) / pixels
    column, row = (centres * (NODES - 1)).astype(int).T
    nodes = (row * NODES + column)[:, None] + [0, 1, NODES, NODES + 1]
    weights = np.prod(1 - np.abs(LATTICE[nodes] - centres[:, None]) * (NODES - 1), axis=2)
    return centres, nodes, weights.astype(np.float32)
