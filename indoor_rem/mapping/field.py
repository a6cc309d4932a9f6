"""The model of one floor: a path-loss trend for each AP, and one forest over what the trends leave."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from indoor_rem.mapping import path_loss
from indoor_rem.mapping.arrays import NONE, columns_of, run_starts, squared_distances, with_room
from indoor_rem.mapping.catalog import Catalog
from indoor_rem.mapping.forest import Forest
from indoor_rem.mapping.path_loss import Trend
from indoor_rem.mapping.pool import ALL_CHANNELS, Pool, worth

LEAF_SIZES = np.geomspace(3, 16, 64).round().astype(int)  # in cells, for each tree
BLUR_M = 0.5
FALLOFF_M = 1.5  # a leaf can be long and thin; a cell this far off has half its say in the level
TREND_WEIGHT = 0.02  # the trend's own say, in readings

REFIT_GROWTH = 1.15  # a trend is fitted again when its AP's readings have grown by this much
MAX_FIT_CELLS = 600

DRIVE_VARIANCE = 2.0  # dB² by which another drive differs, which no one drive shows
UNSEEN_VARIANCE, UNSEEN_M = 36.0, 12.0  # dB² added far from the survey, and the distance that this takes

CHUNK, CHUNK_SIDE_M = 512, 8.0  # points are predicted in compact groups, which share few cells and APs


class Prediction(NamedTuple):
    """Each is (points, APs)."""

    dbm: np.ndarray  # the level, when the AP is heard
    std: np.ndarray  # dB, of one reading about `dbm`
    heard: np.ndarray  # the probability that a scan of its channel hears it


class Field:
    def __init__(self, floor: int, catalog: Catalog, seed: int) -> None:
        self.pool = Pool()
        self._floor = floor
        self._catalog = catalog
        self._forest = Forest(LEAF_SIZES, BLUR_M, np.random.default_rng(seed))
        self._trends = np.empty((0, len(Trend._fields)))
        self._readings = np.empty((0, 2))  # of each AP: now, and when its trend was fitted

    def add(self, samples: np.ndarray, readings: np.ndarray) -> np.ndarray:
        """Returns the centres of the cells that changed."""
        touched = self.pool.add(samples, readings)
        self._forest.add(self.pool.centres[len(self._forest.points) :])
        self._make_room()
        self._readings[:, 0] += np.bincount(readings["ap"], minlength=len(self._readings))
        return self.pool.centres[touched]

    def forget_trends(self) -> None:
        self._readings[:, 1] = 0

    def trends(self, aps: np.ndarray) -> np.ndarray:
        """A Trend in each row, fitted now where it is due."""
        self._make_room()
        now, fitted = self._readings[aps].T
        # APs that are always heard together would all fall due in the same update.
        due = aps[now > fitted * (REFIT_GROWTH + aps % 8 / 100)]
        if len(due):
            self._fit(due)
        return self._trends[aps]

    def predict(self, points: np.ndarray, aps: np.ndarray) -> Prediction:
        prediction = Prediction(*np.empty((3, len(points), len(aps)), np.float32))
        self.trends(aps)
        blocks = np.floor(points / CHUNK_SIDE_M)
        order = np.lexsort(blocks.T)
        for start in range(0, len(points), 8 * CHUNK):
            batch = order[start : start + 8 * CHUNK]
            weights = self.weights(points[batch])
            for rows in (slice(first, first + CHUNK) for first in range(0, len(batch), CHUNK)):
                part = self.predict_with(weights[rows], points[batch[rows]], aps)[1]
                for whole, values in zip(prediction, part, strict=True):
                    whole[batch[rows]] = values
        return prediction

    def weights(self, points: np.ndarray) -> sparse.csr_matrix:
        return self._forest.weights(points)

    def predict_with(
        self, weights: sparse.csr_matrix, points: np.ndarray, aps: np.ndarray | None = None
    ) -> tuple[np.ndarray, Prediction]:
        """The APs, by default those heard in the leaves that `points` reach, and their prediction."""
        cells = np.flatnonzero(np.bincount(weights.indices))
        votes, centres = weights[:, cells].toarray(), self.pool.centres[cells]
        evidence = self.pool.evidence(cells, self._catalog.offsets)
        aps = evidence.aps if aps is None else aps
        trends = self.trends(aps)
        columns = columns_of(evidence.aps, aps, NONE)
        near = np.flatnonzero(columns != NONE)
        readings, answered, mean, variance = (table[:, columns[near]] for table in evidence[1:])

        squared = squared_distances(points, centres)
        closeness = votes / (1 + squared / FALLOFF_M**2)
        closeness /= closeness.sum(axis=1, keepdims=True)
        weight = worth(readings)
        residual = mean - path_loss.levels(trends[near], centres)
        support = closeness @ weight + TREND_WEIGHT
        shift = closeness @ (weight * residual) / support
        dbm = path_loss.levels(trends, points)
        dbm[:, near] += shift

        about_trend = Trend(*trends.T.astype(np.float32)).variance
        scatter = closeness @ (weight * (variance + residual**2)) / support - shift**2
        independent = support / (closeness**2).sum(axis=1, keepdims=True)
        gap = np.sqrt(squared.min(axis=1, keepdims=True))
        spread = np.tile(about_trend, (len(points), 1))
        spread[:, near] = (independent * scatter + 4 * spread[:, near]) / (independent + 3)
        spread += DRIVE_VARIANCE - UNSEEN_VARIANCE * np.expm1(-gap / UNSEEN_M)

        channels, scans = self.pool.listening(cells, self._catalog.link_only)
        channel = columns_of(channels, self._catalog.frequencies[aps], ALL_CHANNELS)
        heard = _chance(0, votes @ worth(scans))[:, channel]
        tries = readings + np.maximum(scans[:, channel[near]] - answered, 0)
        say = worth(tries)
        heard[:, near] = _chance(votes @ (say * readings / np.maximum(tries, 1)), votes @ say)
        return aps, Prediction(dbm, np.sqrt(spread, out=spread), heard)

    def _make_room(self) -> None:
        self._trends = with_room(self._trends, len(self._catalog.bssids), Trend())
        self._readings = with_room(self._readings, len(self._catalog.bssids), 0)

    def _fit(self, aps: np.ndarray) -> None:
        entries = self.pool.entries
        is_due = np.zeros(len(self._trends), bool)
        is_due[aps] = True
        rows = np.flatnonzero(is_due[entries["ap"]] & (entries["count"] > 0))
        rows = rows[np.argsort(entries["ap"][rows], kind="stable")]
        for own in np.split(rows, run_starts(entries["ap"][rows])[1:]):
            some = entries.take(own[:: -(-len(own) // MAX_FIT_CELLS)])
            number = some["ap"][0]
            ap = self._catalog.aps[self._catalog.bssids[number]]
            self._trends[number] = path_loss.fit(
                self.pool.centres[some["cell"]],
                some["mean"] - self._catalog.offsets[some["receiver"]],
                worth(some["count"]),
                ap.position if ap.floor == self._floor else None,
            )
        self._readings[aps, 1] = self._readings[aps, 0]


def _chance(successes: np.ndarray | float, tries: np.ndarray) -> np.ndarray:
    """Never quite 0 or 1, and a half where nobody listened."""
    return (successes + 0.001) / (tries + 0.002)
