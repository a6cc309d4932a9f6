"""The part of a survey that stands in for a later visit."""

import math

import numpy as np

from indoor_rem.core import Survey
from indoor_rem.core.grid import cell_keys
from indoor_rem.core.limits import MAX_COORDINATE_M

FOLDS = 5
SHORT_RUN = 0.05  # a run with less than this share of the samples is held out whole
BLOCK_M = 1.5  # of a drive, or of the floor where there are no stamps: closer samples share their errors
CELL_M, SCANS_A_CELL = 0.5, 16


class Reserve:
    """The latest scans of each cell, and as many link readings, so that its size follows the area."""

    def __init__(self, survey: Survey) -> None:
        self._kept, self._added = _thinned(survey), list[Survey]()
        self._count = 0  # of the added samples

    def add(self, survey: Survey) -> None:
        if len(survey):
            self._added.append(Survey(survey.samples, survey.readings))
            self._count += len(survey)
        if self._count > len(self._kept):
            self.survey()

    def survey(self) -> Survey:
        if self._added:
            self._kept = _thinned(Survey.concatenate([self._kept, *self._added]))
            self._added, self._count = [], 0
        return self._kept


def is_held_out(survey: Survey, seed: int) -> np.ndarray:
    """True for about one sample in FOLDS, in blocks that do not follow each other."""
    samples, positions = survey.samples, survey.positions
    if np.isnan(samples["stamp"]).any():
        blocks = _numbered(cell_keys(positions, BLOCK_M), samples["floor"])
        return np.random.default_rng(seed).permutation(blocks.max() + 1)[blocks] % FOLDS == 0
    runs = np.unique(samples["receiver"] + "/" + samples["run"], return_inverse=True)[1]
    stretches = np.zeros(len(survey), int)
    for run in np.flatnonzero(np.bincount(runs) >= SHORT_RUN * len(survey)):
        stretches[runs == run] = _stretch_numbers(positions[runs == run])
    return _numbered(runs, stretches) % FOLDS == FOLDS // 2


def _thinned(survey: Survey) -> Survey:
    rows = np.flatnonzero((np.abs(survey.positions) <= MAX_COORDINATE_M).all(axis=1))
    keys = cell_keys(survey.positions[rows], CELL_M), survey.samples["floor"][rows], survey.is_link[rows]
    cells = _numbered(*keys)
    order = np.argsort(cells, kind="stable")
    later = np.empty(len(rows), int)
    later[order] = np.cumsum(np.bincount(cells))[cells[order]] - np.arange(len(rows)) - 1
    bare, kept = Survey(survey.samples, survey.readings), rows[later < SCANS_A_CELL]
    return bare if len(kept) == len(bare) else bare.take(kept)


def _stretch_numbers(positions: np.ndarray) -> np.ndarray:
    """A stretch ends BLOCK_M from where it began, so that a parked spell stays whole."""
    points = positions.tolist()
    start, number, numbers = points[0], 0, []
    for point in points:
        if math.dist(point, start) >= BLOCK_M:
            start, number = point, number + 1
        numbers.append(number)
    return np.array(numbers)


def _numbered(*keys: np.ndarray) -> np.ndarray:
    """Rows with equal keys get one number, in the keys' order."""
    return np.unique(np.column_stack(keys), axis=0, return_inverse=True)[1].ravel()
