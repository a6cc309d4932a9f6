"""Finds the incidents of a survey that comes a piece at a time, and keeps little but them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial import cKDTree

from indoor_rem.analysis.incidents import Incident, incidents_of, with_spots
from indoor_rem.analysis.link_log import LinkLog, link_logs
from indoor_rem.core import Survey
from indoor_rem.core.arrays import KeyIndex, with_room
from indoor_rem.core.grid import cell_keys
from indoor_rem.core.pieces import Key, Pieces
from indoor_rem.core.requirements import DEFAULT_REQUIREMENTS, Requirements

CLOSED_S = 30.0  # this long after its end, later samples cannot change an incident
CONTEXT_S = 20.0  # before one, which its cause is told from
CELL_M, SAME_PLACE_M, OTHER_PASS_S = 0.25, 1.0, 20.0
OPEN_RUNS = 32  # more robots than drive at once
MOSTLY = 0.7  # of an incident's path


def find_incidents(
    survey: Survey | Pieces, requirements: Requirements = DEFAULT_REQUIREMENTS
) -> list[Incident]:
    """By run, and then in order of time."""
    finder = IncidentFinder()
    for piece in Pieces.of(survey).by_date():
        finder.add(piece, requirements)
    return finder.finish()


@dataclass(eq=False)
class _Run:
    closed: list[Incident] = field(default_factory=list)
    open: list[Incident] = field(default_factory=list)
    closed_until: float = -np.inf
    tail: Survey = field(default_factory=Survey)
    working: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))  # since `closed_until`

    def end(self) -> None:
        """If it does go on after all, it is as a further run."""
        self.closed_until = np.fmax(self.closed_until, self.tail.samples["stamp"].max(initial=-np.inf))
        self.closed, self.open, self.tail = self.closed + self.open, [], Survey()


class IncidentFinder:
    def __init__(self) -> None:
        self._runs: defaultdict[Key, _Run] = defaultdict(_Run)
        self._working: defaultdict[int, _WorkingGround] = defaultdict(_WorkingGround)  # by floor
        self._latest: list[_Run] = []  # those that have a tail

    @property
    def incidents(self) -> list[Incident]:
        """So far; the newest may still change."""
        return [each for run in self._runs.values() for each in (*run.closed, *run.open)]

    def add(self, new: Survey, requirements: Requirements) -> None:
        for key, rows in new.rows_by_run().items():
            run = self._runs[key]
            tail = Survey.concatenate([run.tail, Survey(new.samples, new.readings).take(rows)])
            logs = {log: list(incidents_of(log, requirements)) for log in link_logs(tail)}
            found = [each for some in logs.values() for each in some if each.start >= run.closed_until]
            found.sort(key=lambda each: each.start)
            cut = tail.samples["stamp"][-1] - CLOSED_S
            for each in reversed(found):  # the cut must not fall within an incident
                cut = min(cut, each.start) if each.start + each.seconds > cut else cut
            run.closed += [each for each in found if each.start < cut]
            run.open = [each for each in found if not each.start < cut]

            working = np.concatenate([run.working[:0], *(_working(*pair) for pair in logs.items())])
            working = working[working[:, 2] >= run.closed_until]
            self._working[key[1]].add(working[working[:, 2] < cut])
            run.working, run.closed_until = working[working[:, 2] >= cut], max(run.closed_until, cut)
            run.tail = tail.select(tail.samples["stamp"] >= cut - CONTEXT_S)
            self._latest = [*(other for other in self._latest if other is not run), run]
        while len(self._latest) > OPEN_RUNS:
            self._latest.pop(0).end()

    def move(self, before: Survey, after: Survey) -> None:
        """Incidents that began among these samples go where those did."""
        for key, rows in before.rows_by_run().items():
            stamps, shifts = before.samples["stamp"][rows], (after.positions - before.positions)[rows]
            for some in (self._runs[key].closed, self._runs[key].open):
                for number, each in enumerate(some):
                    if stamps.min() <= each.start <= stamps.max():
                        shift = shifts[np.abs(stamps - each.start).argmin()]
                        some[number] = replace(
                            each, x=each.x + shift[0], y=each.y + shift[1], path=each.path + shift
                        )

    def finish(self) -> list[Incident]:
        """All of them, with their spots, and with what other passes showed."""
        for (_, floor), run in self._runs.items():
            self._working[floor].add(run.working)
        return with_spots(
            [
                replace(
                    each, worked_otherwise=each.is_fault and self._working[each.floor].worked_apart_from(each)
                )
                for each in self.incidents
            ]
        )


def _working(log: LinkLog, incidents: Sequence[Incident]) -> np.ndarray:
    """(n, 3): the x, y and stamp of each moment at which the link worked."""
    works = log.loss < 1 if (log.loss < 1).any() else ~np.isnan(log.dbm)
    for each in (each for each in incidents if each.is_fault):
        works[log.rows(each.start - 1, each.start + each.seconds + 1)] = False
    return np.column_stack([log.samples[name][works] for name in ("x", "y", "stamp")])


class _WorkingGround:
    """The first and the last time that a link worked in each cell."""

    def __init__(self) -> None:
        self._cells = KeyIndex()
        self._table = np.empty((0, 4))  # x, y, first and last
        self._tree: cKDTree | None = None

    def add(self, working: np.ndarray) -> None:
        cells = self._cells.insert(cell_keys(working[:, :2], CELL_M))
        self._table, self._tree = with_room(self._table, len(self._cells), (0, 0, np.inf, -np.inf)), None
        self._table[cells, :2] = working[:, :2]
        np.minimum.at(self._table[:, 2], cells, working[:, 2])
        np.maximum.at(self._table[:, 3], cells, working[:, 2])

    def worked_apart_from(self, fault: Incident) -> bool:
        """A fault on ground where the link worked at another time belongs to the moment, not the place."""
        if self._tree is None:
            self._tree = cKDTree(self._table[: len(self._cells), :2])
        middle_s, reach_s = fault.start + fault.seconds / 2, fault.seconds / 2 + OTHER_PASS_S
        around = self._tree.query_ball_point(fault.path, SAME_PLACE_M)
        return bool(
            np.mean([(np.abs(self._table[near, 2:] - middle_s) > reach_s).any() for near in around]) >= MOSTLY
        )
