"""Which samples to use."""

import math
from dataclasses import dataclass

import numpy as np

from indoor_rem.core import RemError, Survey


@dataclass(frozen=True)
class Selection:
    runs: tuple[str, ...] = ()  # none stands for all
    without_runs: tuple[str, ...] = ()
    since: float = -math.inf  # seconds, as the stamps; both ends are kept
    until: float = math.inf

    def mask(self, survey: Survey) -> np.ndarray:
        """Raises RemError rather than choose nothing."""
        keep = ~in_runs(survey, self.without_runs)
        if self.runs:
            keep &= in_runs(survey, self.runs)
        if math.isfinite(self.since) or math.isfinite(self.until):
            stamps = survey.samples["stamp"]
            if np.isnan(stamps[keep]).any():
                raise RemError("--since and --until need times, and some scans here have none")
            keep &= (stamps >= self.since) & (stamps <= self.until)
        if len(survey) and not keep.any():
            raise RemError("no sample is in the chosen runs and times; `indoor-rem info` lists them")
        return keep


def in_runs(survey: Survey, names: tuple[str, ...]) -> np.ndarray:
    runs = survey.samples["run"]
    chosen = np.zeros(len(survey), bool)
    for name in names:
        if not (rows := runs == name).any():
            present = list(dict.fromkeys(runs))
            listed = ", ".join(present[:10]) + (", …" if len(present) > 10 else "")
            raise RemError(f"no run is named {name}; the runs are {listed}")
        chosen |= rows
    return chosen
