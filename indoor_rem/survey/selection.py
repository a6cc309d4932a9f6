"""Which samples to use."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from indoor_rem.core import RemError, Survey
from indoor_rem.core.pieces import Pieces

NOTHING_CHOSEN = "no sample is in the chosen runs and times; `indoor-rem info` lists them"


@dataclass(frozen=True)
class Selection:
    runs: tuple[str, ...] = ()  # none stands for all
    without_runs: tuple[str, ...] = ()
    since: float = -math.inf  # seconds, as the stamps; both ends are kept
    until: float = math.inf

    def mask(self, survey: Survey) -> np.ndarray:
        """Raises RemError rather than choose nothing."""
        require_runs(survey.samples["run"], (*self.runs, *self.without_runs))
        if not (keep := self._keeps(survey)).any() and len(survey):
            raise RemError(NOTHING_CHOSEN)
        return keep

    def of_pieces(self, pieces: Pieces) -> Pieces:
        if self == Selection():
            return pieces
        require_runs((run for run, _ in pieces.runs), (*self.runs, *self.without_runs))
        chosen = pieces.each(lambda piece: piece.select(self._keeps(piece)))
        if not (runs := dict.fromkeys(key for piece in chosen.as_stored() for key in piece.rows_by_run())):
            raise RemError(NOTHING_CHOSEN)
        return replace(chosen, runs=list(runs))

    def _keeps(self, survey: Survey) -> np.ndarray:
        keep = ~in_runs(survey, self.without_runs)
        if self.runs:
            keep &= in_runs(survey, self.runs)
        if math.isfinite(self.since) or math.isfinite(self.until):
            stamps = survey.samples["stamp"]
            if np.isnan(stamps[keep]).any():
                raise RemError("--since and --until need times, and some scans here have none")
            keep &= (stamps >= self.since) & (stamps <= self.until)
        return keep


def in_runs(survey: Survey, names: Collection[str]) -> np.ndarray:
    return np.fromiter(map(set(names).__contains__, survey.samples["run"]), bool, len(survey))


def require_runs(runs: Iterable[str], names: Iterable[str]) -> None:
    present = list(dict.fromkeys(runs))
    for name in names:
        if name not in present:
            listed = ", ".join(present[:10]) + (", …" if len(present) > 10 else "")
            raise RemError(f"no run is named {name}; the runs are {listed}")
