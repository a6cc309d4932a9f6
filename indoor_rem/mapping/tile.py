"""A few metres square of a floor: the model's answers on a coarse lattice, and the pixels drawn from them."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from indoor_rem.core.grid import SILENT_DBM
from indoor_rem.mapping.arrays import NONE, columns_of
from indoor_rem.mapping.field import Prediction
from indoor_rem.mapping.pool import ALL_CHANNELS

NODES = 9  # along a side, its two ends included
REACH_M = 2.0  # ground farther than this from where the robot listened is not surveyed
AUDIBLE = 0.25  # an AP that fewer scans than this hear is silent


class Patch(NamedTuple):
    """A tile's part of each layer of a Coverage."""

    strongest: np.ndarray
    second: np.ndarray
    serving: np.ndarray  # numbers of APs, or NONE
    uncertainty: np.ndarray


class Tile(NamedTuple):
    """Tables with a row for each node of the lattice."""

    aps: np.ndarray  # those that are audible somewhere in it
    prediction: Prediction
    ap_gaps: np.ndarray  # metres to where each AP was heard or listened for
    channels: np.ndarray
    channel_gaps: np.ndarray

    def level(self, ap: int, frequency_mhz: int, pixels: int) -> np.ndarray:
        column = np.flatnonzero(self.aps == ap)
        silence = self._silence(np.array([frequency_mhz]), pixels)
        return _or(self._levels(column, pixels)[0], silence) if len(column) else silence

    def cover(
        self, chosen: np.ndarray, frequencies: np.ndarray, pixels: int, in_one_box: Callable[[int, int], bool]
    ) -> Patch:
        """The layers of the APs that the mask `chosen` marks, which use `frequencies`."""
        silence = self._silence(frequencies, pixels)
        columns = np.flatnonzero(chosen[self.aps])
        if not len(columns):
            return Patch(silence, silence, np.full(silence.shape, NONE), np.full_like(silence, np.nan))
        aps, levels = self.aps[columns], self._levels(columns, pixels)
        best, strongest = levels.argmax(axis=0), levels.max(axis=0)
        is_served = strongest > -np.inf
        second, uncertainty = np.full_like(strongest, -np.inf), np.full_like(strongest, np.nan)
        for winner in np.unique(best[is_served]):
            where = is_served & (best == winner)
            rivals = [not in_one_box(aps[winner], other) for other in aps.tolist()]
            second[where] = levels[:, where][rivals].max(axis=0, initial=-np.inf)
            uncertainty[where] = _enlarge(self.prediction.std[:, columns[[winner]]], pixels)[0, where]
        return Patch(
            _or(strongest, silence), _or(second, silence), np.where(is_served, aps[best], NONE), uncertainty
        )

    def _levels(self, columns: np.ndarray, pixels: int) -> np.ndarray:
        """(columns, pixels, pixels) in dBm, -inf where not known to be audible."""
        tables = (self.prediction.dbm, self.prediction.heard, self.ap_gaps)
        dbm, heard, gap = (_enlarge(table[:, columns], pixels) for table in tables)
        np.putmask(dbm, (heard < AUDIBLE) | (gap > REACH_M), -np.inf)
        return dbm

    def _silence(self, frequencies: np.ndarray, pixels: int) -> np.ndarray:
        """SILENT_DBM where most of `frequencies` were listened to, and NaN elsewhere."""
        gaps = np.sort(self.channel_gaps[:, columns_of(self.channels, frequencies, ALL_CHANNELS)], axis=1)
        gap = _enlarge(gaps[:, [len(frequencies) // 2]], pixels)[0]
        return np.where(gap <= REACH_M, np.float32(SILENT_DBM), np.float32(np.nan))


def _or(levels: np.ndarray, silence: np.ndarray) -> np.ndarray:
    return np.where(levels > -np.inf, np.maximum(levels, np.float32(SILENT_DBM + 1)), silence)


def _enlarge(table: np.ndarray, pixels: int) -> np.ndarray:
    """(columns, pixels, pixels): each column of a table, interpolated between the nodes."""
    blend = _blend(pixels)
    return blend @ (table.T.reshape(-1, NODES) @ blend.T).reshape(-1, NODES, pixels)


@cache
def _blend(pixels: int) -> np.ndarray:
    along = (np.arange(pixels) + 0.5) / pixels * (NODES - 1)
    return np.maximum(1 - np.abs(along[:, None] - np.arange(NODES)), 0).astype(np.float32)
