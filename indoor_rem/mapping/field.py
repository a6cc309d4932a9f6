"""The model of one floor: a path-loss trend for each AP, and one forest over what the trends leave."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from indoor_rem.core.arrays import columns_of, run_starts, with_room
from indoor_rem.core.grid import FloorPlan, cell_keys
from indoor_rem.mapping import path_loss
from indoor_rem.mapping.catalog import Catalog
from indoor_rem.mapping.distances import squared_distances
from indoor_rem.mapping.estimate import Neighbours, chance_of_hearing, level_and_deviation
from indoor_rem.mapping.forest import Forest
from indoor_rem.mapping.path_loss import TREND, UNHEARD
from indoor_rem.mapping.pool import ALL_CHANNELS, CELL_M, CellStatistics, Pool
from indoor_rem.mapping.smoothing import Smoothing, fit_smoothing
from indoor_rem.mapping.walls import Walls

LEAF_SIZES = np.geomspace(3, 16, 64).round().astype(int)  # in cells, for each tree
AUDIBLE = 0.4  # an AP that a smaller share of the scans hear is silent
BLUR_M = 0.6
HALVING_DETOUR_M = 0.5  # a cell has half the votes if walls make the way to it this much longer

# A trend is due when its AP's readings have grown by REFIT_GROWTH. Each add also brings the few that have
# grown most forward, so with few APs the trends are never behind.
REFIT_GROWTH, EARLY_GROWTH, EARLY_REFITS = 1.15, 1.01, 8
MAX_FIT_CELLS = 600

# The smoothing is due when the cells or the readings have grown this much. It is fitted to a sample of them.
CELL_GROWTH, READING_GROWTH = 1.2, 1.6
HELD_OUT_CELLS, HELD_OUT_APS = 256, 32

# Points are predicted in compact groups, which need few cells and APs: this many, from so many squares.
GROUP_POINTS, GROUP_SQUARES, SQUARE_M = 512, 12, 8.0


class Prediction(NamedTuple):
    """Each is (points, APs)."""

    dbm: np.ndarray  # the level, when the AP is heard
    std: np.ndarray  # dB, of one reading about `dbm`
    heard: np.ndarray  # the probability that a scan of its channel hears it


class Field:
    def __init__(
        self, floor: int, catalog: Catalog, seed: int, floor_plans: Mapping[int, FloorPlan] | None = None
    ) -> None:
        self._floor_plans = {} if floor_plans is None else floor_plans
        self._walls = Walls()
        self.pool = Pool()
        self._floor = floor
        self._catalog = catalog
        self._forest = Forest(LEAF_SIZES, BLUR_M, np.random.default_rng(seed))
        self._trends = np.empty(0, TREND)
        self._readings = np.empty((0, 2))  # of each AP: now, and when its trend was fitted
        self._smoothing: Smoothing | None = None
        self._smoothing_due = np.zeros(2)  # at this many cells, or readings
        self._offset_sums = np.zeros((0, 3))  # of each cell's samples: x and y from its centre, and a count

    def add(self, samples: np.ndarray, readings: np.ndarray) -> np.ndarray:
        """Returns the centres of the cells that changed."""
        touched = self.pool.add(samples, readings)
        self._forest.add(self.pool.centres[len(self._forest.points) :])
        self._add_places(samples["place"], 1)
        self._make_room()
        self._readings[:, 0] += np.bincount(readings["ap"], minlength=len(self._readings))
        now, fitted = self._readings.T
        growth = np.divide(now, fitted, out=np.zeros(len(now)), where=fitted > 0)
        most = np.argsort(growth)[-EARLY_REFITS:]
        fitted[most[growth[most] > EARLY_GROWTH]] = 0
        return self.pool.centres[touched]

    def remove(self, samples: np.ndarray, readings: np.ndarray) -> np.ndarray:
        """What was added before. The forest keeps a cell that this empties, and its votes are passed over."""
        touched = self.pool.remove(samples, readings)
        self._add_places(samples["place"], -1)
        self._readings[:, 0] -= np.bincount(readings["ap"], minlength=len(self._readings))
        return self.pool.centres[touched]

    def forget_trends(self) -> None:
        self._readings[:, 1] = 0
        self._smoothing = None

    @property
    def walls(self) -> Walls:
        """Those of the floor's latest plan."""
        self._walls.follow(self._floor_plans.get(self._floor))
        return self._walls

    @property
    def smoothing(self) -> Smoothing:
        """Fitted now if it is due."""
        size = np.array([len(self.pool.centres), self._readings[:, 0].sum()])
        if self._smoothing is None or np.any(size > self._smoothing_due):
            self._smoothing, self._smoothing_due = self._fit_smoothing(), size * (CELL_GROWTH, READING_GROWTH)
        return self._smoothing

    def places(self, cells: np.ndarray) -> np.ndarray:
        """The mean position of each cell's samples."""
        sums = self._offset_sums[cells]
        return self.pool.centres[cells] + sums[:, :2] / np.maximum(sums[:, 2:], 1)

    def squared_ways(self, points: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """(points, places): the squared length of the way around the walls, and the metres that they add."""
        squared, detours = squared_distances(points, places), self.walls.detours(points, places)
        return (squared if detours is None else (np.sqrt(squared) + detours) ** 2), detours

    def trends(self, aps: np.ndarray) -> np.ndarray:
        """Rows of TREND, fitted now where it is due."""
        self._make_room()
        now, fitted = self._readings[aps].T
        # APs that are always heard together would all fall due in the same update.
        due = aps[now > fitted * (REFIT_GROWTH + aps % 8 / 100)]
        if len(due):
            self._fit(np.unique(due))
        return self._trends[aps]

    def predict(self, points: np.ndarray, aps: np.ndarray) -> Prediction:
        prediction = Prediction(*np.empty((3, len(points), len(aps)), np.float32))
        self.trends(aps)
        for rows in _compact_groups(points):
            for whole, part in zip(prediction, self.predict_group(points[rows], aps)[1], strict=True):
                whole[rows] = part
        return prediction

    def predict_group(
        self, points: np.ndarray, aps: np.ndarray | None = None
    ) -> tuple[np.ndarray, Prediction]:
        """The APs, by default those that are audible at any of the points, and their prediction."""
        cells, places, votes, squared = self._neighbours(points)
        statistics = self.pool.statistics(cells, self._catalog.offsets, aps)
        neighbours = Neighbours.of(points, places, votes, squared)
        asked = statistics.aps if aps is None else aps
        near = np.flatnonzero(np.isin(asked, statistics.aps))
        statistics = statistics if aps is None else statistics.of(aps[near])

        channels, scans = self.pool.listening(cells, self._catalog.has_scans)
        channel = columns_of(channels, self._catalog.frequencies[asked], ALL_CHANNELS)
        heard = chance_of_hearing(neighbours, scans, channel, near, statistics)
        heard[:, self._catalog.is_absent[asked]] = 0
        if aps is None:
            is_audible = heard.max(axis=0) >= AUDIBLE
            aps, heard, near = asked[is_audible], heard[:, is_audible], near[: is_audible.sum()]
            statistics = statistics.of(aps)

        trends = self.trends(aps)
        residuals, trend = self._residuals(statistics, places), path_loss.levels(trends, points)
        now, fitted = self._readings[aps[near]].T
        growth = ((now - fitted) / np.maximum(fitted, 1)).astype(np.float32)
        dbm, std = level_and_deviation(neighbours, self.smoothing, trend, trends, near, residuals, growth)
        return aps, Prediction(dbm, std, heard)

    def _neighbours(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The cells in the points' leaves, their places, and (points, cells) their votes and squared ways."""
        cells, votes = self._forest.votes(points)
        if not (is_used := self.pool.uses[cells] > 0).all() and is_used.any():
            cells, votes = cells[is_used], votes[:, is_used] + np.float32(1e-9)
            votes /= votes.sum(axis=1, keepdims=True)
        places = self.places(cells)
        squared, detours = self.squared_ways(points, places)
        if detours is not None:
            votes *= np.exp2(detours / -HALVING_DETOUR_M)
            votes /= votes.sum(axis=1, keepdims=True)
        return cells, places, votes, squared

    def _residuals(self, statistics: CellStatistics, places: np.ndarray) -> CellStatistics:
        trend = path_loss.levels(self.trends(statistics.aps), places)
        return statistics._replace(mean=statistics.mean - trend)

    def _fit_smoothing(self) -> Smoothing:
        held_out = _some(np.flatnonzero(self.pool.is_real), HELD_OUT_CELLS)
        cells, places, votes, squared = self._neighbours(self.places(held_out))
        is_reached = np.isin(held_out, cells)
        chosen = _some(self.pool.by_extent(cells), HELD_OUT_APS)
        statistics = self.pool.statistics(cells, self._catalog.offsets, chosen)
        return fit_smoothing(
            np.searchsorted(cells, held_out[is_reached]),
            votes[is_reached],
            squared[is_reached],
            self._residuals(statistics.of(chosen), places),
        )

    def _add_places(self, places: np.ndarray, sign: int) -> None:
        centres = np.rint(places / CELL_M) * CELL_M
        self._offset_sums = with_room(self._offset_sums, len(self.pool.centres), 0)
        offsets = np.column_stack([places - centres, np.ones(len(places))])
        np.add.at(self._offset_sums, self.pool.nearest.query(centres)[1], sign * offsets)

    def _make_room(self) -> None:
        self._trends = with_room(self._trends, len(self._catalog.bssids), UNHEARD)
        self._readings = with_room(self._readings, len(self._catalog.bssids), 0)

    def _fit(self, aps: np.ndarray) -> None:
        entries = self.pool.entries
        rows = self.pool.rows_of(aps)
        rows = rows[entries["count"][rows] > 0]
        self._trends[aps] = UNHEARD  # one that changed may have no readings left here
        for own in np.split(rows, run_starts(entries["ap"][rows]))[1:]:
            real = own[self.pool.is_real[entries["cell"][own]]]  # one wild pose would drag the AP away
            usable = real if len(real) else own
            some = entries.take(_some(usable, MAX_FIT_CELLS))
            number = some["ap"][0]
            ap = self._catalog.aps[self._catalog.bssids[number]]
            some["mean"] -= self._catalog.offsets[some["receiver"]]
            position = ap.position if ap.floor == self._floor else None
            self._trends[number] = path_loss.fit(some, self.places(some["cell"]), position)
        self._readings[aps, 1] = self._readings[aps, 0]


def _some(items: np.ndarray, most: int) -> np.ndarray:
    """Evenly spaced ones, if there are too many."""
    return items if len(items) <= most else items[np.arange(most) * len(items) // most]


def _compact_groups(points: np.ndarray) -> Iterator[np.ndarray]:
    squares = cell_keys(points, SQUARE_M)
    order = np.argsort(squares, kind="stable")
    for rows in np.split(order, run_starts(squares[order])[GROUP_SQUARES::GROUP_SQUARES]):
        yield from (rows[start : start + GROUP_POINTS] for start in range(0, len(rows), GROUP_POINTS))
