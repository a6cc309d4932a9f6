"""What tells one sample, or one nameless drive, from another."""

import hashlib
from typing import NamedTuple

import numpy as np

from indoor_rem.core import Survey

KEY = ["receiver", "run", "seq"]


class Versions(NamedTuple):
    """The same samples, row for row, at their present poses and at those first recorded."""

    current: Survey
    original: Survey

    def select(self, keep: np.ndarray) -> "Versions":
        return self if keep.all() else Versions(self.current.select(keep), self.original.select(keep))

    @property
    def moved(self) -> np.ndarray:
        now, before = (np.nan_to_num(np.column_stack([s.positions, s.samples["yaw"]])) for s in self)
        return (now != before).any(axis=1)


def level_sums(survey: Survey) -> np.ndarray:
    return np.bincount(survey.readings["sample"], survey.readings["rssi_dbm"], len(survey))


def fingerprint(survey: Survey) -> str:
    """A short name that depends on the measurements alone, not on how or where they were saved."""
    digest = hashlib.sha256(" ".join(survey.bssids).encode())
    for numbers in (level_sums(survey), *(survey.samples[name] for name in ("stamp", "x", "y", "floor"))):
        digest.update(np.rint(np.nan_to_num(numbers) * 1e3).astype("<i8").tobytes())
    return digest.hexdigest()[:8]
