"""A posterior over x, y and floor from a regression on distance.

From "Enhancing Indoor User Localization: An Adaptive Bayesian Approach for Multi-Floor Environments".
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from indoor_rem.core import FloorPlan, RemError, Scan, Survey
from indoor_rem.locating.papers.ap_places import place_aps
from indoor_rem.locating.papers.batch import PLACE_M, BatchLocalizer, Fixes
from indoor_rem.locating.papers.clustering import ReferencePoints, merge_points
from indoor_rem.locating.papers.fingerprints import Fingerprints, heard
from indoor_rem.locating.papers.gibbs import Coefficients, Layout, floor_attenuation, sample_coefficients

ITERATIONS = 2_000
FINEST_CELL_M = 0.25
MOST_CELLS = 15_000  # over all floors
MOST_TABLE_ENTRIES = 12_000_000  # cells times APs; two float32 tables of this size are kept
LEAST_NOISE_DB = 0.5  # readings are whole dB, however well a few points happen to fit


@dataclass(frozen=True, eq=False)
class Posterior:
    """`probability[floor, y, x]` over the cell centres `xs`, `ys` and `floors`."""

    probability: np.ndarray
    xs: np.ndarray
    ys: np.ndarray
    floors: np.ndarray

    def marginal(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The values of "x", "y" or "floor", and the probability of each."""
        values, others = {"x": (self.xs, (0, 1)), "y": (self.ys, (0, 2)), "floor": (self.floors, (1, 2))}[
            name
        ]
        return values, self.probability.sum(axis=others)

    def mean(self, name: str) -> float:
        values, chances = self.marginal(name)
        return float(np.average(values, weights=chances))

    def deviation(self, name: str) -> float:
        values, chances = self.marginal(name)
        return math.sqrt(np.average((values - self.mean(name)) ** 2, weights=chances))

    def interval(self, name: str) -> tuple[float, float]:
        """The central 95% credible interval."""
        values, chances = self.marginal(name)
        low, high = values[np.searchsorted(np.cumsum(chances), [0.025, 0.975])]
        return float(low), float(high)


class Bayes(BatchLocalizer):
    """`reference_points` clusters the radio map down to that many; by default all are kept."""

    needs_every_ap = False
    model: "GridModel"

    def __init__(
        self,
        survey: Survey,
        *,
        reference_points: int | None = None,
        iterations: int = ITERATIONS,
        initial: float = 0.0,
        **common: Any,
    ):
        if iterations < 1:
            raise RemError(f"iterations is {iterations}; it must be at least 1")
        self.reference_points, self.iterations, self.initial = reference_points, iterations, initial
        super().__init__(survey, **common)

    def fit(self, prints: Fingerprints) -> "GridModel":
        points = ReferencePoints(*prints.pooled(prints.measured, PLACE_M))
        ap_positions, ap_floors = place_aps(prints, self.ap_positions)
        layout = Layout(
            ap_positions, ap_floors, np.unique(points.floors), floor_attenuation(points, ap_floors)
        )
        if self.reference_points is not None:
            points = merge_points(points, self.reference_points)
        coefficients = sample_coefficients(points, layout, self.iterations, self.initial, self.seed)
        return GridModel(points, layout, coefficients, prints.positions, self.floor_plans)

    def posterior(self, scan: Scan) -> Posterior:
        """The model's own posterior for one scan. It takes APs as independent, so it is narrower than
        the estimate's radius, which is widened to fit held-out scans."""
        level_of = {reading.bssid: reading.rssi_dbm for reading in scan.readings}
        return self.model.posterior(np.array([level_of.get(bssid, np.nan) for bssid in self.prints.bssids]))


class GridModel:
    """Each AP's predictive mean and precision in each cell, so that a fix is one sum over the APs heard."""

    def __init__(
        self,
        points: ReferencePoints,
        layout: Layout,
        coefficients: Coefficients,
        surveyed: np.ndarray,
        floor_plans: Mapping[int, FloorPlan],
    ):
        self.points, self.layout = points, layout
        self.low, self.high = surveyed.min(axis=0), surveyed.max(axis=0)
        aps, floors = len(layout.ap_floors), layout.floors
        cells_a_floor = min(MOST_CELLS, MOST_TABLE_ENTRIES / aps) / len(floors)
        size = self.high - self.low
        cell = max(FINEST_CELL_M, math.sqrt(size.prod() / cells_a_floor))
        counts = np.maximum(np.ceil(size / cell), 1)
        self._xs, self._ys = (
            (np.arange(n) + 0.5) / n * s + at for n, s, at in zip(counts, size, self.low, strict=True)
        )
        plane = np.column_stack([axis.ravel() for axis in np.meshgrid(self._xs, self._ys)])
        self._offsets = plane - self.low
        self._log_prior = np.concatenate([_log_prior(plane, floor_plans.get(floor)) for floor in floors])

        cells, cell_floors = np.tile(plane, (len(floors), 1)), np.repeat(floors, len(plane))
        self._means = np.empty((aps, len(cells)), np.float32)
        self._variances = np.empty_like(self._means)
        noise = max(coefficients.noise_variance, LEAST_NOISE_DB**2)
        for ap in range(aps):
            terms = layout.terms(cells, cell_floors, ap)
            self._means[ap] = terms @ coefficients.mean[ap]
            self._variances[ap] = noise + np.einsum("cu,cu->c", terms @ coefficients.covariance[ap], terms)

    def posterior(self, levels: np.ndarray) -> Posterior:
        """APs that were not heard are left out, as missing values are in the paper's sampler."""
        aps = np.flatnonzero(heard(levels))
        variances = self._variances[aps]
        misfit = (self._means[aps] - levels[aps, None].astype(np.float32)) ** 2 / variances + np.log(
            variances
        )
        log_density = self._log_prior - misfit.sum(axis=0) / 2
        density = np.exp(np.maximum(log_density - log_density.max(), -50))  # denormal floats are slow
        probability = (density / density.sum()).reshape(-1, len(self._ys), len(self._xs))
        return Posterior(probability, self._xs, self._ys, self.layout.floors)

    def locate(self, windows: np.ndarray) -> Fixes:
        positions, floors, covariances = [], [], []
        for levels in windows[:, -1]:
            probability = self.posterior(levels).probability.reshape(len(self.layout.floors), -1)
            chances = probability.sum(axis=0)
            mean = chances @ self._offsets
            positions.append(self.low + mean)
            floors.append(self.layout.floors[probability.sum(axis=1).argmax()])
            covariances.append((self._offsets - mean).T * chances @ (self._offsets - mean))
        return Fixes(np.array(positions), np.array(floors), np.array(covariances))


def _log_prior(plane: np.ndarray, plan: FloorPlan | None) -> np.ndarray:
    """Uniform over the survey's rectangle, as in the paper, or over its free space where there is a plan."""
    free = np.ones(len(plane), bool) if plan is None else plan.is_free(plane)
    return np.where(free, -math.log(free.sum()), -np.inf) if free.any() else _log_prior(plane, None)
