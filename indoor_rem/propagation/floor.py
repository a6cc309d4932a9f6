"""One floor's survey as rays from its sources, and the features that describe any ray on it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from indoor_rem.core.grid import cell_keys
from indoor_rem.mapping.path_loss import HEIGHT_M, SENSITIVITY_DBM
from indoor_rem.mapping.pool import effective_count
from indoor_rem.mapping.radio_map import RadioMap
from indoor_rem.propagation.building import Building
from indoor_rem.propagation.sources import Source

SPOT_M = 1.0
NEAREST_SPOTS, BLUR_M = 6, 0.7  # of those that a point's fingerprint is read from
LOUDER_DB = 15.0  # a source that is this much louder has ten times the say in how two places differ
BEND_LOG_M = np.arange(-0.6, 1.0, 0.3)  # where the path loss may bend, in log10 of tens of metres
PARTITION_M = 0.1
SATURATION = 0.7  # a long ray also goes around what it crosses, so its losses grow less than its length
SHORT_M = 5.0


class Features(NamedTuple):
    """A row for each ray."""

    plain: np.ndarray  # that the level is linear in, each scaled to about 1
    bends: np.ndarray  # of the path loss, away from log-distance
    crossed: sparse.csr_matrix  # the squares
    walls: sparse.csr_matrix  # the walls in each square, whose materials differ


class Floor:
    def __init__(self, radio_map: RadioMap, floor: int, sources: Sequence[Source]) -> None:
        self.sources = [source for source in sources if source.floor == floor]
        driven = radio_map.sample_positions(floor)
        self.building = Building(driven, radio_map.floor_plans.get(floor))
        heard = radio_map.heard([source.bssid for source in self.sources], floor)
        places = np.vstack([heard.places, driven])
        spot = np.unique(cell_keys(places, SPOT_M), return_inverse=True)[1]
        self.spots = means_by(spot, np.ones(len(spot))) @ places
        self._nearest = cKDTree(self.spots)

        slots, shape = (spot[: len(heard.ap)], heard.ap), (len(self.spots), len(self.sources))
        counts = effective_count(heard.readings)
        self.counts, sums = (
            sparse.coo_matrix((v, slots), shape).toarray() for v in (counts, counts * heard.dbm)
        )
        self.dbm = np.where(self.counts > 0, sums / np.maximum(self.counts, 1), SENSITIVITY_DBM)
        self._devices = np.array([source.device for source in self.sources], int)

    def gaps(self, points: np.ndarray) -> np.ndarray:
        """Metres to the nearest surveyed spot."""
        return self._nearest.query(points)[0]

    def fingerprints(self, points: np.ndarray) -> np.ndarray:
        """(points, sources) in dBm. Unlike the map's levels they fall to the noise where one is silent."""
        gaps, spots = self._nearest.query(points, range(1, min(NEAREST_SPOTS, len(self.spots)) + 1))
        weights = np.exp((gaps[:, :1] ** 2 - gaps**2) / (2 * BLUR_M**2))
        weights /= weights.sum(axis=1, keepdims=True)
        layout = weights.ravel(), spots.ravel(), np.arange(len(points) + 1) * spots.shape[1]
        return (sparse.csr_matrix(layout, (len(points), len(self.spots))) @ self.dbm).astype(np.float32)

    def features(self, source: Source, points: np.ndarray, fingerprints: np.ndarray) -> Features:
        metres = np.hypot(*(points - source.place).T)
        log_m = np.log10(np.hypot(metres, HEIGHT_M) / 10)
        crossings = self.building.crossings(source.place, points)
        ones = np.ones(crossings.length.shape[1], np.float32)
        wall_m, unseen_m = crossings.wall @ ones, crossings.unseen @ ones
        obstacles = [2 * np.minimum(wall_m, 1), np.log1p(wall_m / PARTITION_M) / 2, np.log1p(unseen_m) / 3]
        plain = [np.ones(len(points)), log_m, *obstacles, *self._unlikeness(source, fingerprints)]
        bends = np.exp(-(((log_m[:, None] - BEND_LOG_M) / 0.3) ** 2))
        share = (np.hypot(metres, SHORT_M) / 10) ** -SATURATION / 10
        crossings.length.data *= np.repeat(share.astype(np.float32), np.diff(crossings.length.indptr))
        return Features(np.column_stack(plain), bends, crossings.length, crossings.wall)

    def _unlikeness(self, source: Source, there: np.ndarray) -> list[np.ndarray]:
        """Two places that hear the other devices alike have little between them, plan or no plan."""
        others = self._devices != source.device
        if not others.any():
            return [np.zeros(len(there))] * 3
        here, there = self.fingerprints(source.place[None])[:, others], there[:, others]
        fall = here - there
        say_here, say_there = (np.exp(dbm * np.float32(np.log(10) / LOUDER_DB)) for dbm in (here, there))
        say = np.maximum(np.maximum(here, there) - np.float32(SENSITIVITY_DBM), 1) ** 2
        apart = np.sqrt(np.average(fall**2, axis=1, weights=say))
        falls = fall @ say_here[0] / say_here.sum(), -np.average(fall, axis=1, weights=say_there)
        return [np.log((3 + apart) / 16) / 2, *((each - 10) / 40 for each in falls)]


def means_by(groups: np.ndarray, weights: np.ndarray) -> sparse.csr_matrix:
    """The matrix that takes the weighted mean of each group's rows. Groups are numbered from 0."""
    shares = weights / np.bincount(groups, weights)[groups]
    return sparse.csr_matrix((shares, (groups, np.arange(len(groups)))))
