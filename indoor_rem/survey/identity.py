"""What tells one sample, or one nameless drive, from another."""

import hashlib

import numpy as np

from indoor_rem.core import Survey

KEY = ["receiver", "run", "seq"]
PAIRED_OFFLINE = "bag-"  # begins the name of a run whose scans were paired from a bag


def is_among(survey: Survey, other: Survey) -> np.ndarray:
    """For each sample, whether `other` has it too."""
    keys = set(other.samples[KEY].tolist())
    return np.array([key in keys for key in survey.samples[KEY].tolist()], bool)


def level_sums(survey: Survey) -> np.ndarray:
    return np.bincount(survey.readings["sample"], survey.readings["rssi_dbm"], len(survey))


def fingerprint(survey: Survey) -> str:
    """A short name that depends on the measurements alone, not on how or where they were saved."""
    digest = hashlib.sha256(" ".join(survey.bssids).encode())
    for numbers in (level_sums(survey), *(survey.samples[name] for name in ("stamp", "x", "y", "floor"))):
        digest.update(np.rint(np.nan_to_num(numbers) * 1e3).astype("<i8").tobytes())
    return digest.hexdigest()[:8]
