"""Whether a run hears, at each place, what the earlier runs heard there.

Days, furniture and receivers all change levels, so no fixed number of dB decides. A run is faulted
when some other placement of it explains its readings far better than the recorded one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree

from indoor_rem.core import Pose, Survey, wrap_angle
from indoor_rem.locating.frame_verdict import Verdict, moved, nudged, travel

CELL_M = 1.0
REACH_M = 1.0  # a place this close to an earlier one is on surveyed ground
SLACK_M = 2.0  # the radio cannot tell a smaller shift from a change of day
MIN_PLACES = 15
MAX_PLACES = 150  # of the run under test
MAX_APS = 250
FAINT_DBM = -90.0  # weaker readings come and go, so they count as silence


def pool(survey: Survey) -> pd.DataFrame:
    """Sums for each square metre and AP: they grow with the ground covered, not with time."""
    readings = survey.readings
    sums = pd.DataFrame({name: readings[name] for name in ("bssid", "x", "y", "rssi_dbm")})
    columns, rows = (np.floor(readings[axis] / CELL_M).astype(np.int64) for axis in "xy")
    sums["place"] = (columns << 32) + rows
    sums["full_scans"] = (survey.samples["listened"] == "all")[readings["sample"]].astype(int)
    sums["count"] = 1
    return merge([sums])


def merge(pools: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(pools, ignore_index=True).groupby(["place", "bssid"], as_index=False).sum()


class _Places(NamedTuple):
    points: np.ndarray  # complex
    levels: np.ndarray  # (places, APs), dB above FAINT_DBM; 0 where silent or unknown
    known: np.ndarray  # the same shape; 0 where nobody listened for that AP

    @classmethod
    def of(cls, sums: pd.DataFrame, bssids: pd.Index) -> "_Places":
        places = sums.groupby("place")[["x", "y", "count", "full_scans"]].sum()
        sums = sums[sums["bssid"].isin(bssids)]
        cells = places.index.get_indexer(sums["place"]), bssids.get_indexer(sums["bssid"])
        levels, known = np.zeros((2, len(places), len(bssids)), np.float32)
        levels[cells] = np.maximum(sums["rssi_dbm"] / sums["count"] - FAINT_DBM, 0)
        known[cells] = 1
        known[places["full_scans"] > 0] = 1
        return cls(((places["x"] + 1j * places["y"]) / places["count"]).to_numpy(), levels, known)

    def thinned(self, rng: np.random.Generator) -> "_Places":
        rows = rng.permutation(len(self.points))[:MAX_PLACES]
        return _Places(self.points[rows], self.levels[rows], self.known[rows])


def _differences(one: _Places, other: _Places) -> np.ndarray:
    """(3, n, m): for each two places, the count, sum and sum of squares of their differences in dB."""
    heard, heard_there = np.sign(one.levels), np.sign(other.levels)
    count = heard @ other.known.T + (one.known - heard) @ heard_there.T
    total = one.levels @ other.known.T - one.known @ other.levels.T
    squares = one.levels**2 @ other.known.T + one.known @ (other.levels**2).T
    return np.array([count, total, squares - 2 * one.levels @ other.levels.T])


def judge_by_radio(run: pd.DataFrame, earlier: pd.DataFrame) -> Verdict | None:
    """Both as `pool` gives them. None when the radio cannot tell."""
    if min(run["place"].nunique(), earlier["place"].nunique()) < MIN_PLACES:
        return None
    peaks = (run["rssi_dbm"] / run["count"]).groupby(run["bssid"]).max()
    bssids = peaks[peaks.index.isin(earlier["bssid"].unique())].nlargest(MAX_APS).index
    rng = np.random.default_rng(0)
    here, there = _Places.of(run, bssids).thinned(rng), _Places.of(earlier, bssids)
    match = _Match(here, there)
    places, misfit = match.fit(np.zeros((1, 3)))[:2]
    if places[0] < MIN_PLACES:
        return None
    best = match.search(rng)
    best_places, best_misfit = match.fit(best[None])[:2]
    far = travel(here.points, best[None])[0] > SLACK_M
    if far and best_places[0] >= places[0] / 2 and misfit[0] > 1.4 * best_misfit[0]:
        fault = f"its signals differ by {misfit[0]:.0f} dB from theirs at the same places"
        return Verdict(fault, Pose(best[0], best[1], wrap_angle(best[2])))
    return Verdict()


class _Match:
    """Scores placements of a run on the earlier runs' ground."""

    def __init__(self, here: _Places, there: _Places) -> None:
        self.here, self.there = here, there
        self.tree = cKDTree(np.column_stack([there.points.real, there.points.imag]))
        self.differences = _differences(here, there)
        count, total, squares = self.differences
        self.unlike = np.where(count > 0, (squares - total**2 / (count + 1)) / np.maximum(count, 1), np.inf)
        self.neutral = np.quantile(np.minimum(self.unlike, 900), 0.25, axis=1) + 4

    def fit(self, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each move: how many places land on surveyed ground, their misfit in dB, and a score."""
        points = moved(self.here.points, moves)
        gap, nearest = self.tree.query(np.stack([points.real, points.imag], -1), distance_upper_bound=REACH_M)
        near = np.isfinite(gap)
        count, total, squares = self.differences[:, np.arange(points.shape[1]), nearest * near] * near
        offset = (total.sum(axis=1) / np.maximum(count.sum(axis=1), 1))[:, None]  # the receiver's own
        cost = np.maximum(squares - 2 * offset * total + offset**2 * count, 0) / np.maximum(count, 1)
        places = (count > 0).sum(axis=1)
        score = (np.log(self.neutral / (cost + 4)) * (count > 0)).sum(axis=1)
        return places, np.sqrt(cost.sum(axis=1) / np.maximum(places, 1)), score

    def search(self, rng: np.random.Generator) -> np.ndarray:
        """The best move among those that put two places on the earlier places they sound most like."""
        alike = np.argpartition(self.unlike, 3, axis=1)[:, :3]
        picks = rng.integers(len(alike), size=(2, 2000))
        source = self.here.points[picks]
        target = self.there.points[alike[picks, rng.integers(3, size=picks.shape)]]
        span, target_span = source[1] - source[0], target[1] - target[0]
        turn = np.angle(target_span * span.conj())
        shift = target.mean(axis=0) - source.mean(axis=0) * np.exp(1j * turn)
        stretch = (np.abs(np.abs(span) - np.abs(target_span)) + 1) / (np.abs(span) + 1)
        moves = np.column_stack([shift.real, shift.imag, turn])[np.argsort(stretch)[:200]]
        for step in (1.0, 0.5, 0.25):
            moves = nudged(moves[self.fit(moves)[2].argmax()], self.here.points, step, rng)
        return moves[self.fit(moves)[2].argmax()]
