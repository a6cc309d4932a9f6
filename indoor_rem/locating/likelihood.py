"""How well a scan fits a place: by the levels that it heard, and by the APs that it missed."""

from typing import NamedTuple

import numpy as np

from indoor_rem.core import Measurement
from indoor_rem.core.limits import MAX_DBM, MIN_DBM
from indoor_rem.locating.belief import normalized
from indoor_rem.locating.map_table import MapTable
from indoor_rem.locating.receiver import OffsetBelief

SCALE = 0.8  # of the Student-t, in units of the map's std, which also holds the tails and the scan's shift
DEGREES = 7  # of freedom
PEAK = 0.385  # that distribution's density at 0
STRAY = 1e-4  # density, per dB, of a faint reading that the map does not explain
STRAY_KNEE_DBM, STRAY_FALL_DB = -85.0, 10.0  # louder strays are rarer, by e for each of these
SHARED_ERROR = 0.07  # correlation between the errors of any two APs: BSSIDs share radios, and radios walls
LOUD_DB = 65.0  # a reading this much louder counts e times as much: far from its AP, a level says less
USUAL_MISFIT = 0.6  # the mean squared residual, in stds, at the place that a scan fits best
USUAL_READINGS = 5  # that prior's weight, in readings
MAX_SQUARE = 16.0  # one glitch must not condemn a scan
LOUD_DBM = -75.0  # an unknown AP this loud would have been in the survey, had it been there
MANY_READINGS, SCREENING_READINGS, LIKELY_SHARE = 72, 24, 0.1
DEAF = 0.01  # the chance of hearing no known AP where there are some: the radio may be broken
DEAD = 0.1  # a place is in a dead zone if that chance is above this


class Evidence(NamedTuple):
    """A scan, with each AP as its row in the map table."""

    rows: np.ndarray  # of the known APs that were heard
    dbm: np.ndarray
    ages: np.ndarray
    emphasis: np.ndarray  # each reading's relative weight; 1 on average
    silent: np.ndarray  # for every row: was it listened for, and not heard?
    unknown: int  # how many loud APs the survey does not know

    @classmethod
    def of(cls, scan: Measurement, table: MapTable) -> "Evidence":
        heard = [r for r in scan.readings if r.bssid not in table.absent and MIN_DBM <= r.rssi_dbm <= MAX_DBM]
        known = [reading for reading in heard if reading.bssid in table.rows]
        rows = np.array([table.rows[reading.bssid] for reading in known], int)
        unknown = sum(r.rssi_dbm >= LOUD_DBM and r.bssid not in table.rows for r in heard)
        if unknown and not known:  # this is rather another building than a dead zone
            silent = np.zeros(len(table.rows), bool)
        elif scan.listened == "all":
            silent = np.ones(len(table.rows), bool)
        else:
            silent = np.isin(table.frequencies, scan.listened)
        silent[rows] = False
        dbm = np.array([reading.rssi_dbm for reading in known], np.float32)
        emphasis = table.redundancy.shares(rows) * np.exp(dbm / LOUD_DB)
        emphasis /= emphasis.mean() if known else 1.0
        return cls(rows, dbm, np.array([reading.age_s for reading in known]), emphasis, silent, unknown)


class Fit(NamedTuple):
    log_likelihood: np.ndarray
    shift: np.ndarray  # dB by which the whole scan reads louder than was expected there


class Agreement(NamedTuple):
    """Of scans with one place. Several scans' add up."""

    squares: float  # the sum of the readings' squared residuals, in stds
    known: int  # readings
    unknown: int  # loud readings of APs that the survey does not know
    missed: float  # APs that should have been heard

    @property
    def credibility(self) -> float:
        """1 for a scan that fits as well as scans usually fit their best place, and less if it does not."""
        misfit = (self.squares + USUAL_MISFIT * USUAL_READINGS) / (self.known + USUAL_READINGS)
        return min(USUAL_MISFIT / misfit, 1.0)


def posterior(table: MapTable, evidence: Evidence, offset: OffsetBelief) -> tuple[np.ndarray, np.ndarray]:
    """Each place's probability after this scan alone, and the receiver's offset if it is there."""
    log_prior = table.lattice.log_prior
    if not len(evidence.rows):
        return normalized(log_prior + fit_deafness(table, evidence)), np.zeros(len(log_prior))
    weights = np.full(len(evidence.silent), temper(len(evidence.rows)))
    levels, offsets = fit_levels(table, evidence, weights, offset)
    return normalized(log_prior + levels + fit_silence(table, evidence, weights)), offsets


def fit_deafness(table: MapTable, evidence: Evidence) -> np.ndarray:
    """The log-likelihood, at every place, of a scan that heard no known AP. A dead zone explains it."""
    return np.logaddexp(evidence.silent.astype(np.float32) @ table.log_silent, np.log(DEAF), dtype=float)


def is_dead_zone(
    table: MapTable, evidence: Evidence, places: np.ndarray | slice, weights: np.ndarray
) -> bool:
    """Nothing was heard, and at most of those weighted places the survey heard nothing either."""
    if len(evidence.rows) or evidence.unknown:
        return False
    return bool(weights @ (table.log_silent.sum(axis=0)[places] > np.log(DEAD)) > 0.5)


def fit_silence(table: MapTable, evidence: Evidence, weights: np.ndarray) -> np.ndarray:
    """The log-likelihood, at every place, of the APs that were missed."""
    own = weights[evidence.rows]
    if not (evidence.silent.any() and own.any()):
        return np.zeros(len(table.lattice))
    shares = table.redundancy.overall_shares(len(table.rows))
    missed = -table.silence(weights * evidence.silent) / shares[evidence.rows].mean()
    # A deafer receiver misses many APs at once, so each further one says less.
    heard = own.sum() + 2 * own.max()
    return -heard * np.log1p(missed.astype(float) / heard)


def temper(aps: int) -> float:
    """The weight of each of that many readings: under 1, since their errors are correlated."""
    return 1 / (1 + SHARED_ERROR * max(aps - 1, 0))


def fit_levels(
    table: MapTable,
    evidence: Evidence,
    weights: np.ndarray,
    offset: OffsetBelief,
    places: np.ndarray | None = None,
) -> Fit:
    """Of the levels that were heard, at every place or at `places`, as `MapTable.levels` takes them.

    `weights` has the weight of each AP in the table. The receiver's offset is fitted anew at each place.
    """
    if places is None and len(evidence.rows) > MANY_READINGS:
        return _fit_likeliest(table, evidence, weights, offset)
    own = (weights[evidence.rows] * evidence.emphasis).astype(np.float32)
    # These arrays are (readings, places), and most of a scan's cost: hence the arithmetic in place.
    residual, sharpness, density = table.levels(evidence.rows, places)
    np.subtract(evidence.dbm[:, None], residual, out=residual)
    residual -= np.asarray(offset.mean, np.float32)
    precision = sharpness * sharpness
    shift, cost, any_shift = offset.fit(own @ (precision * residual), own @ precision)
    residual -= shift
    residual *= residual
    residual *= precision
    residual *= 1 / (DEGREES * SCALE**2)
    residual += 1
    residual *= residual
    residual *= residual  # the power (DEGREES + 1) / 2
    density *= sharpness
    density /= residual
    stray = STRAY * SCALE / PEAK * np.exp(np.minimum(STRAY_KNEE_DBM - evidence.dbm, 0) / STRAY_FALL_DB)
    density += stray[:, None]
    total = own @ np.log(density, out=density) - cost
    return Fit(total.astype(float), any_shift)


def _fit_likeliest(table: MapTable, evidence: Evidence, weights: np.ndarray, offset: OffsetBelief) -> Fit:
    """A part of a long scan rules out most places, and the whole is tried only at the others."""
    part = np.argsort(evidence.dbm)[np.linspace(0, len(evidence.rows) - 1, SCREENING_READINGS).astype(int)]
    own = weights[evidence.rows] * evidence.emphasis
    emphasis = evidence.emphasis[part] * own.sum() / max(own[part].sum(), 1e-9)
    few = evidence._replace(rows=evidence.rows[part], dbm=evidence.dbm[part], emphasis=emphasis)
    rough, shift = fit_levels(table, few, weights, offset)
    likely = np.flatnonzero(rough >= np.quantile(rough, 1 - LIKELY_SHARE))
    exact, shift[likely] = fit_levels(table, evidence, weights, offset, likely)
    rough += np.median(exact - rough[likely])
    rough[likely] = exact
    return Fit(rough, shift)


def residuals_at(table: MapTable, evidence: Evidence, place: int) -> tuple[np.ndarray, np.ndarray]:
    """The dB by which each reading is louder than the map there, and 1 / the map's std."""
    dbm, sharpness, _ = (layer[:, 0] for layer in table.levels(evidence.rows, np.array([[place]])))
    return evidence.dbm - dbm, sharpness


def agreement(table: MapTable, evidence: Evidence, place: int, offset: float) -> Agreement:
    db, sharpness = residuals_at(table, evidence, place)
    squares = np.minimum(((db - offset) * sharpness) ** 2, MAX_SQUARE) @ evidence.emphasis
    return Agreement(
        float(squares), len(db), evidence.unknown, float(table.heard_at(place) @ evidence.silent)
    )
