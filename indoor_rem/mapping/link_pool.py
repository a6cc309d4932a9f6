"""What the robots' own links measured on a floor, pooled into cells.

These are not levels: they depend on the AP held, and delays have long tails. So there is no trend and no
prior. A place gets the mean of the cells around it, and for the round-trip time their median.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial import cKDTree

from indoor_rem.core import Survey
from indoor_rem.core.arrays import KeyIndex, with_room
from indoor_rem.core.grid import cell_keys
from indoor_rem.mapping.interpolation import Interpolation
from indoor_rem.mapping.pool import CELL_M

MEANS = ["link_dbm", "snr_db", "loss_pct", "tx_mbps", "throughput_mbps", "retry_pct", "busy_pct"]
RTT = "rtt_ms"
LOG_RTT_EDGES = np.linspace(np.log(0.5), np.log(8192), 43)  # three bins to each doubling
BANDWIDTH_M, REACH_M = 0.7, 2.0
SquaredWays = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray | None]]


def link_columns(survey: Survey, are_levels: np.ndarray) -> dict[str, np.ndarray]:
    """Each quantity, for each sample; NaN where it was not measured."""
    samples, dbm = survey.samples, np.where(are_levels, survey.link_levels(), np.nan)
    return {
        "link_dbm": dbm,
        "snr_db": dbm - samples["noise_dbm"],
        **{n: samples[n] for n in (*MEANS[2:], RTT)},
    }


class LinkPool:
    def __init__(self, squared_ways: SquaredWays) -> None:
        self.measured: set[str] = set()
        self._squared_ways = squared_ways
        self._cells = KeyIndex()
        self._centres = np.empty((0, 2))
        self._sums = np.zeros((0, len(MEANS), 2))  # a count and a total
        self._rtt_counts = np.zeros((0, len(LOG_RTT_EDGES) - 1), np.float32)
        self._nearest: cKDTree | None = None

    def add(self, places: np.ndarray, columns: dict[str, np.ndarray], sign: int = 1) -> None:
        """A `sign` of -1 takes out what was added before."""
        known = {name: ~np.isnan(column) for name, column in columns.items()}
        if not (names := {name for name, rows in known.items() if rows.any()}):
            return
        self.measured |= names
        before, cells = len(self._cells), self._cells.insert(cell_keys(places, CELL_M))
        if len(self._cells) > before:
            self._centres, self._nearest = with_room(self._centres, len(self._cells), 0), None
            self._centres[cells] = (np.floor(places / CELL_M) + 0.5) * CELL_M
            self._sums = with_room(self._sums, len(self._cells), 0)
            self._rtt_counts = with_room(self._rtt_counts, len(self._cells), 0)
        for name in names:
            rows, values = cells[known[name]], columns[name][known[name]]
            if name == RTT:
                np.add.at(self._rtt_counts, (rows, np.digitize(values, np.exp(LOG_RTT_EDGES[1:-1]))), sign)
            else:
                np.add.at(
                    self._sums[:, MEANS.index(name)],
                    rows,
                    sign * np.column_stack([np.ones(len(rows)), values]),
                )

    def paint(self, name: str, lattice: Interpolation) -> np.ndarray:
        """A tile's pixels; NaN where that was not measured within reach."""
        nodes = lattice.nodes
        if self._nearest is None:
            self._nearest = cKDTree(self._centres[: len(self._cells)])
        half_m = np.ptp(nodes[:, 0]) / 2 + REACH_M + CELL_M
        cells = np.array(self._nearest.query_ball_point(nodes.mean(axis=0), half_m, p=np.inf), int)
        counts = (
            self._rtt_counts[cells].sum(axis=1) if name == RTT else self._sums[cells, MEANS.index(name), 0]
        )
        cells, counts = cells[counts > 0], counts[counts > 0]
        if not len(cells):
            return np.full((lattice.pixels, lattice.pixels), np.nan, np.float32)
        squared = self._squared_ways(nodes, self._centres[cells])[0]
        least = squared.min(axis=1, keepdims=True)
        weights = np.exp((least - squared) / (2 * BANDWIDTH_M**2))
        if name == RTT:
            values = _medians(weights @ self._rtt_counts[cells])
        else:
            values = weights @ self._sums[cells, MEANS.index(name), 1] / (weights @ counts)
        table = np.column_stack([values, np.sqrt(np.minimum(least, (2 * REACH_M) ** 2))])
        image, gap_m = lattice.enlarge(table.astype(np.float32))
        return np.where(gap_m <= REACH_M, image, np.float32(np.nan))


def _medians(histograms: np.ndarray) -> np.ndarray:
    shares = histograms / histograms.sum(axis=1, keepdims=True)
    below = np.cumsum(shares, axis=1) - shares
    bins_below = np.clip((0.5 - below) / np.maximum(shares, 1e-12), 0, 1).sum(axis=1)
    return np.exp(np.interp(bins_below, np.arange(len(LOG_RTT_EDGES)), LOG_RTT_EDGES))
