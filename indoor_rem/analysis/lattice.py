"""A view's surveyed floor as a few thousand nodes, each standing for the cells nearest to it."""

import math
from dataclasses import replace

import numpy as np
from scipy import ndimage

from indoor_rem.analysis.views import View
from indoor_rem.core import Grid

NODES, STEP_M = 1500, (0.3, 1.5)  # about so many, as far as that range of steps allows


class Lattice:
    def __init__(self, view: View) -> None:
        self._layer = layer = view.coverage.strongest
        self.surveyed = view.findings.covered | view.findings.weak
        step_m = np.clip(math.sqrt(view.findings.surveyed_m2 / NODES), *STEP_M)
        step = max(round(step_m / layer.resolution), 1)
        # Each square gets the cell nearest its middle, so that narrow ground has nodes too.
        rows, columns = np.nonzero(self.surveyed)
        order = np.argsort(
            np.abs(rows % step - step // 2) + np.abs(columns % step - step // 2), kind="stable"
        )
        squares = (rows // step * layer.values.shape[1] + columns // step)[order]
        chosen = order[np.unique(squares, return_index=True)[1]]
        self._is_node = np.zeros(layer.values.shape, bool)
        self._is_node[rows[chosen], columns[chosen]] = True
        self.points = layer.centres_of(self._is_node)
        nearest = ndimage.distance_transform_edt(~self._is_node, return_distances=False, return_indices=True)
        self._node_of = (np.cumsum(self._is_node).reshape(self._is_node.shape) - 1)[tuple(nearest)]

    def areas(self, mask: np.ndarray) -> np.ndarray:
        """For each node, the m² of its surveyed cells that lie in the mask."""
        cells = np.bincount(self._node_of[mask & self.surveyed], minlength=len(self.points))
        return cells * self._layer.resolution**2

    def spread(self, values: np.ndarray) -> np.ndarray:
        """The nodes' values on every cell."""
        return values[self._node_of]

    def grid(self, values: np.ndarray) -> Grid:
        return replace(self._layer, values=np.where(self.surveyed, self.spread(values), np.nan))
