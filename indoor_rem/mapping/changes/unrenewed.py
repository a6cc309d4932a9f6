"""Ground that a changed AP served, and that nobody has driven since. Its coverage is not known."""

import numpy as np
from scipy.spatial import cKDTree

from indoor_rem.core import Grid
from indoor_rem.core.arrays import NONE
from indoor_rem.mapping.painter import Coverage
from indoor_rem.mapping.pool import CELL_M, Pool
from indoor_rem.mapping.tile import REACH_M


class Unrenewed:
    """Of one floor. Were such ground shown as dead, a keepout mask would stop the robot from going to see."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._cells: dict[str, tuple[np.ndarray, np.ndarray]] = {}  # by BSSID, with its former dBm there

    def open(self, bssid: str, cells: np.ndarray, dbm: np.ndarray, driven_since: np.ndarray) -> None:
        if bssid in self._cells:  # it changed twice
            cells, dbm = (np.concatenate(pair) for pair in zip(self._cells[bssid], (cells, dbm), strict=True))
        self._cells[bssid] = cells, dbm
        self.renew(driven_since, [bssid])

    def renew(self, places: np.ndarray, bssids: list[str] | None = None) -> None:
        if not self._cells:
            return
        driven = cKDTree(places)
        for bssid in bssids or list(self._cells):
            cells, dbm = self._cells.pop(bssid)
            is_far = np.isinf(driven.query(self._pool.centres[cells], distance_upper_bound=REACH_M)[0])
            if is_far.any():
                self._cells[bssid] = cells[is_far], dbm[is_far]

    def blanked(self, coverage: Coverage, absent: frozenset[str]) -> Coverage:
        """With that ground as not surveyed in every layer."""
        if not self._cells:
            return coverage
        layer = coverage.strongest
        is_unknown = np.zeros(len(self._pool.centres), bool)
        for bssid in (self._cells.keys() & coverage.bssids) - absent:
            cells, dbm = self._cells[bssid]
            places = self._pool.centres[cells]
            serves = coverage.serving.at(places, NONE) == coverage.bssids.index(bssid)
            is_unknown[cells[serves | (dbm > layer.at(places, np.inf))]] = True
        if not is_unknown.any():
            return coverage
        step = max(1, round(CELL_M / layer.resolution))
        coarse = Grid(layer.values[::step, ::step], layer.resolution * step, layer.origin)
        nearest = self._pool.nearest.query(coarse.centres(), distance_upper_bound=2 * REACH_M)[1]
        mask = np.append(is_unknown, False)[nearest].reshape(coarse.values.shape)
        mask = mask.repeat(step, axis=0).repeat(step, axis=1)[: len(layer.values), : layer.values.shape[1]]
        return coverage.without(mask)
