"""How well a scan fits a place."""

from typing import NamedTuple

import numpy as np

from indoor_rem.core import Scan
from indoor_rem.locating.fingerprints import Fingerprints

STRAY = 3e-4  # density, per dB, of a reading that the map does not explain
SHARED_ERROR = 0.1  # correlation between the errors of any two APs in a scan
RECEIVER_STD_DB = 5.0  # between one receiver and another
SCAN_STD_DB = 1.0  # of all of a scan's levels together


class Evidence(NamedTuple):
    """A scan in the terms of the fingerprints."""

    rows: np.ndarray  # of the known APs that were heard
    dbm: np.ndarray
    ages: np.ndarray
    silent: np.ndarray  # for every row: was it listened to, and not heard?


def evidence_of(scan: Scan, prints: Fingerprints) -> Evidence:
    known = [reading for reading in scan.readings if reading.bssid in prints.rows]
    rows = np.array([prints.rows[reading.bssid] for reading in known], int)
    if isinstance(scan.listened, str):
        silent = np.full(len(prints.rows), scan.listened == "all" and bool(known))
    else:
        silent = np.isin(prints.frequencies, scan.listened) & bool(known)
    silent[rows] = False
    dbm = np.array([reading.rssi_dbm for reading in known], np.float32)
    return Evidence(rows, dbm, np.array([reading.age_s for reading in known]), silent)


def temper(aps: float) -> float:
    return 1 / (1 + SHARED_ERROR * max(aps - 1, 0))


def fit_levels(prints, evidence, weights, places=None, offset=0.0, offset_variance=RECEIVER_STD_DB**2):
    at = evidence.rows if places is None else (evidence.rows[:, None], places)
    sharpness = prints.sharpness[at]
    residual = evidence.dbm[:, None] - prints.dbm[at] - np.float32(offset)
    heard = prints.heard[at]
    weights = weights.astype(np.float32)
    precision = sharpness**2
    variance = offset_variance + SCAN_STD_DB**2
    shift = weights @ (precision * residual) / (weights @ precision + 1 / variance)
    spread = 1 + precision * (residual - shift) ** 2 / 5
    density = heard * sharpness * 0.38 / (spread * spread * spread) + STRAY
    return weights @ np.log(density) - shift**2 / (2 * variance), shift


def fit_silence(prints, weights):
    return weights.astype(np.float32) @ prints.log_silent
