"""One floor's survey as rays from its sources, and the features that describe any ray on it."""

import math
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
BLUR_M, WIDE_BLUR_M = 1.2, 3.0  # of the spots that a point's fingerprint is read from
SPOTS_A_M2 = 7  # that are looked at, for each square metre of that blur
WITNESSES = 48  # the nearest other sources, by which two places are compared
LOUDER_DB = 15.0  # a source that is this much louder has ten times the say in how two places differ
BEND_LOG_M = np.arange(-0.6, 1.0, 0.3)  # where the path loss may bend, in log10 of tens of metres
PARTITION_M = 0.1
SATURATION = 0.7  # a long ray also goes around what it crosses, so its losses grow less than its length
SHORT_M = 5.0


class Features(NamedTuple):
    """A row for each ray."""

    plain: np.ndarray  # that the level is linear in, each scaled to about 1
    bends: np.ndarray  # of the path loss, away from log-distance
    unlikeness: np.ndarray  # of what is heard at its two ends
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
        self._places = np.reshape([source.place for source in self.sources], (-1, 2))
        self._is_high_band = np.array([source.band in ("5", "6") for source in self.sources], bool)

    def gaps(self, points: np.ndarray) -> np.ndarray:
        """Metres to the nearest surveyed spot."""
        return self._nearest.query(points)[0]

    def fingerprints(self, points: np.ndarray, blur_m: float = BLUR_M) -> np.ndarray:
        """(points, sources) in dBm. Unlike the map's levels they fall to the noise where one is silent."""
        count = min(math.ceil(SPOTS_A_M2 * blur_m**2), len(self.spots))
        gaps, spots = self._nearest.query(points, range(1, count + 1))
        weights = np.exp((gaps[:, :1] ** 2 - gaps**2) / (2 * blur_m**2))
        weights /= weights.sum(axis=1, keepdims=True)
        layout = weights.ravel(), spots.ravel(), np.arange(len(points) + 1) * count
        return (sparse.csr_matrix(layout, (len(points), len(self.spots))) @ self.dbm).astype(np.float32)

    def features(self, source: Source, points: np.ndarray, fingerprints: np.ndarray) -> Features:
        metres = np.hypot(*(points - source.place).T)
        log_m = np.log10(np.hypot(metres, HEIGHT_M) / 10)
        crossings = self.building.crossings(source.place, points)
        ones = np.ones(crossings.length.shape[1], np.float32)
        wall_m, unseen_m = crossings.wall @ ones, crossings.unseen @ ones
        obstacles = [2 * np.minimum(wall_m, 1), np.log1p(wall_m / PARTITION_M) / 2, np.log1p(unseen_m) / 3]
        plain = [np.ones(len(points)), log_m, *obstacles]
        bends = np.exp(-(((log_m[:, None] - BEND_LOG_M) / 0.3) ** 2))
        share = (np.hypot(metres, SHORT_M) / 10) ** -SATURATION / 10
        crossings.length.data *= np.repeat(share.astype(np.float32), np.diff(crossings.length.indptr))
        return Features(
            np.column_stack(plain),
            bends,
            self._unlikeness(source, fingerprints),
            crossings.length,
            crossings.wall,
        )

    def _unlikeness(self, source: Source, there: np.ndarray) -> np.ndarray:
        """Two places that hear the other devices alike have little between them, plan or no plan."""
        away = np.where(self._devices == source.device, np.inf, np.hypot(*(self._places - source.place).T))
        others = np.argsort(away, kind="stable")[: min(np.isfinite(away).sum(), WITNESSES)]
        # An AP on a wall could be on either side of it, so its surroundings are read widely too.
        heres = [self.fingerprints(source.place[None], blur_m)[0] for blur_m in (BLUR_M, WIDE_BLUR_M)]
        groups = others, others[self._is_high_band[others]]  # walls show more sharply above 2.4 GHz
        return np.hstack([_differences(here[group], there[:, group]) for here in heres for group in groups])


def _differences(here: np.ndarray, there: np.ndarray) -> np.ndarray:
    """(points, 3): how far two fingerprints are apart, and how far what is loud at either end has fallen."""
    if not len(here):
        return np.zeros((len(there), 3))
    fall = here - there
    say_here, say_there = (np.exp(dbm * np.float32(np.log(10) / LOUDER_DB)) for dbm in (here, there))
    say = np.maximum(np.maximum(here, there) - np.float32(SENSITIVITY_DBM), 1) ** 2
    apart = np.sqrt(np.einsum("ij,ij,ij->i", fall, fall, say) / say.sum(axis=1))
    falls = fall @ say_here / say_here.sum(), -np.einsum("ij,ij->i", fall, say_there) / say_there.sum(axis=1)
    return np.column_stack([np.log((3 + apart) / 16), *((each - 10) / 20 for each in falls)])


def means_by(groups: np.ndarray, weights: np.ndarray) -> sparse.csr_matrix:
    """The matrix that takes the weighted mean of each group's rows. Groups are numbered from 0."""
    shares = weights / np.bincount(groups, weights)[groups]
    return sparse.csr_matrix((shares, (groups, np.arange(len(groups)))))
