"""A survey that is read a piece at a time, so that memory need not follow the hours driven."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from indoor_rem.core.dates import is_date
from indoor_rem.core.grid import FloorPlan
from indoor_rem.core.survey import Survey

PIECE_SAMPLES, PIECE_READINGS = 8_000, 400_000  # a piece ends at about either
STEP_SAMPLES = 500  # pieces are cut between such steps, so that every format is cut alike

Key = tuple[str, int]  # run, floor


@dataclass(frozen=True, eq=False)
class Pieces:
    """It can be read any number of times. The first piece has the SLAM maps."""

    read: Callable[[bool], Iterator[Survey]]  # by date if true, and else as stored; with no SLAM maps
    runs: list[Key]
    slam_maps: dict[Key, FloorPlan]

    @classmethod
    def of(cls, survey: "Survey | Pieces") -> "Pieces":
        if isinstance(survey, Pieces):
            return survey
        bare = Survey(survey.samples, survey.readings)

        def read(by_date: bool) -> Iterator[Survey]:
            rows = rows_in_time(bare.samples["stamp"]) if by_date else np.arange(len(bare))
            return joined(bare.take(step) for step in steps(rows))

        return cls(read, list(survey.rows_by_run()), survey.slam_maps)

    @property
    def floors(self) -> list[int]:
        return sorted({floor for _, floor in self.runs})

    def as_stored(self) -> Iterator[Survey]:
        return self._with_maps(self.read(False))

    def by_date(self) -> Iterator[Survey]:
        return self._with_maps(self.read(True))

    def each(self, change: Callable[[Survey], Survey]) -> "Pieces":
        """With that done to every piece, as it is read."""
        return replace(self, read=lambda by_date: map(change, self.read(by_date)))

    def _with_maps(self, pieces: Iterator[Survey]) -> Iterator[Survey]:
        yield replace(next(pieces, Survey()), slam_maps=self.slam_maps)
        yield from pieces


def rows_in_time(stamps: np.ndarray) -> np.ndarray:
    """The rows by date. Stamps that count from a boot or a simulator's start cannot order the runs."""
    return np.argsort(stamps, kind="stable") if is_date(stamps).all() else np.arange(len(stamps))


def steps(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (rows[first : first + STEP_SAMPLES] for first in range(0, len(rows), STEP_SAMPLES))


def joined(parts: Iterable[Survey]) -> Iterator[Survey]:
    """Small parts as pieces."""
    waiting: list[Survey] = []
    for part in parts:
        waiting.append(part)
        if sum(map(len, waiting)) >= PIECE_SAMPLES or sum(len(s.readings) for s in waiting) >= PIECE_READINGS:
            waiting = [Survey.concatenate(waiting)]
            yield waiting.pop()
    if waiting:
        waiting = [Survey.concatenate(waiting)]
        yield waiting.pop()
