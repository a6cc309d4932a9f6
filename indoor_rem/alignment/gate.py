"""Keeps a run whose frame does not match the earlier runs of its floor out of the maps.

That happens when SLAM is restarted somewhere else. Runs are compared by their SLAM maps where they
have them, and by what they heard.
"""

import logging
import time
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from indoor_rem.alignment.by_radio import covers_enough, judge_by_radio, merge, pool
from indoor_rem.alignment.by_walls import judge_by_walls
from indoor_rem.alignment.set_aside import SetAside
from indoor_rem.alignment.verdict import Verdict, cure
from indoor_rem.core import FloorPlan, RemError, Survey
from indoor_rem.core.pieces import Key, Pieces
from indoor_rem.core.runs import is_adrift
from indoor_rem.core.text import printable

log = logging.getLogger(__name__)


# A run that cannot be judged within either bound is on new ground, and is mapped.
MAX_HELD_S = 90.0
MAX_HELD_SAMPLES = 450
QUIET_S = 10.0
REJUDGE_GROWTH = 1.25
MAX_UNPOOLED_READINGS = 20_000
OPEN_RUNS = 8  # on a floor; the verdicts on earlier ones stand, and what they heard is pooled as one
BATCH_WEIGHT = 50  # a batch's own overhead, in readings


def unmatched_runs(survey: Survey) -> dict[Key, str]:
    """Each (run, floor) that is kept out of the maps, with the reason."""
    return check_frames(survey).left_out


def check_frames(survey: Survey | Pieces) -> "FrameGate":
    """The gate after it has judged a whole survey."""
    gate = FrameGate()
    for piece in Pieces.of(survey).as_stored():
        gate.admit(piece, hold=False)
    return gate


def leave_out_unmatched_runs(survey: Survey) -> tuple[Survey, list[str]]:
    """The survey without those runs, and the gate's warnings, which are logged too."""
    gate = _warning_gate(Pieces.of(survey))
    return gate.passed(survey), list(gate.warnings.values())


def matching_pieces(pieces: Pieces) -> tuple[Pieces, list[str]]:
    """The same, of a survey in pieces."""
    gate = _warning_gate(pieces)
    return gate.passed_pieces(pieces), list(gate.warnings.values())


def has_runs_to_judge(pieces: Pieces) -> bool:
    return len(pieces.runs) > len(pieces.floors) or any(is_adrift(run) for run, _ in pieces.runs)


def _warning_gate(pieces: Pieces) -> "FrameGate":
    gate = check_frames(pieces) if has_runs_to_judge(pieces) else FrameGate()
    for reason in gate.warnings.values():
        log.warning(reason)
    if gate.left_out and not any(map(len, gate.passed_pieces(pieces).as_stored())):
        raise RemError("every run is left out; place them, or use them as recorded with --trust-frames")
    return gate


def without_runs(survey: Survey, left_out: Collection[Key]) -> Survey:
    if not left_out:
        return survey
    keep = np.ones(len(survey), bool)
    for key, rows in survey.rows_by_run().items():
        keep[rows] = key not in left_out
    kept = survey.select(keep)
    slam_maps = {key: plan for key, plan in survey.slam_maps.items() if key not in left_out}
    return Survey(kept.samples, kept.readings, slam_maps)


class FrameGate:
    """The same check on a survey that is still being recorded. Call `admit` at least every few seconds.

    A new run is held back until it can be judged, and is judged again as it and the earlier runs grow.
    When that overturns a verdict, `revisions` goes up: what was admitted is no longer what should be
    mapped, and the caller starts afresh from its stored survey.
    """

    def __init__(self) -> None:
        self._set_aside = SetAside()
        self._unmatched: dict[Key, str] = {}
        self._revisions = 0
        self._runs: dict[Key, _Run] = {}  # in the order of their first samples
        self._plans: dict[Key, FloorPlan] = {}
        self._sealed: dict[int, _Pooled] = {}  # by floor
        self._last_sample_at = 0.0

    @property
    def left_out(self) -> dict[Key, str]:
        """Each run that is kept out, wholly or in part, with the reason."""
        return self._set_aside.reasons | self._unmatched

    @property
    def warnings(self) -> dict[Key, str]:
        """Those, and each run that is mapped although its frame is in doubt."""
        verdicts = {key: run.verdict for key, run in self._runs.items() if run.verdict and not run.waiting}
        return {
            key: _doubt(key, verdict) for key, verdict in verdicts.items() if verdict.doubt
        } | self.left_out

    @property
    def revisions(self) -> int:
        return self._revisions + self._set_aside.revisions

    @property
    def held(self) -> int:
        """How many samples wait for a verdict."""
        return sum(len(part) for run in self._runs.values() for part in run.held)

    def admit(self, new: Survey, hold: bool = True) -> Survey:
        """The samples and SLAM maps that may be mapped now, some of which may have come earlier.

        Without `hold`, as for a stored survey, every run is judged on what there is.
        """
        new, now = self._set_aside.admit(new), time.monotonic()
        if len(new):
            self._last_sample_at = now
        settled = not hold or now - self._last_sample_at > QUIET_S  # no more evidence is to come
        self._plans |= new.slam_maps
        parts = dict(_split(new))
        for key, part in parts.items():
            self._runs.setdefault(key, _Run(now + MAX_HELD_S)).radio.add(part)
        was_left_out = set(self._unmatched)
        for floor in {floor for _, floor in self._runs}:
            self._judge(floor, 1.0 if settled else REJUDGE_GROWTH)

        released: list[Survey] = []
        slam_maps = {}
        for key, run in self._runs.items():
            if not run.waiting and (key in was_left_out) != (key in self._unmatched):
                self._revisions += 1
            if run.waiting and not settled and run.may_wait(now):
                run.held += [parts[key]] if key in parts else []
                continue
            if key not in self._unmatched:
                released += run.held
                if key in self._plans and (run.waiting or key in new.slam_maps):
                    slam_maps[key] = self._plans[key]
            run.held, run.waiting = [], False
        passed = without_runs(new, [*self._unmatched, *(key for key in parts if self._runs[key].waiting)])
        passed = Survey.concatenate([*released, passed]) if released else passed
        return Survey(passed.samples, passed.readings, slam_maps)

    def passed(self, judged: Survey) -> Survey:
        """What may be mapped of samples that were admitted before, by the verdicts as they stand."""
        if not self.left_out:
            return judged
        kept = without_runs(self._set_aside.placed(judged), self._unmatched)
        unused = self.left_out.keys() - self._runs.keys()
        return replace(
            kept, slam_maps={key: plan for key, plan in kept.slam_maps.items() if key not in unused}
        )

    def passed_pieces(self, judged: Pieces) -> Pieces:
        slam_maps = self.passed(Survey(slam_maps=judged.slam_maps)).slam_maps
        return replace(judged.each(self.passed), slam_maps=slam_maps)

    def _judge(self, floor: int, growth: float) -> None:
        sealed, ground = self._sealed.setdefault(floor, _Pooled()), _Pooled()
        plans: list[FloorPlan] = []
        keys = [key for key in self._runs if key[1] == floor]
        if sealed.samples:
            ground.include(sealed)
        for key in keys:
            run, plan = self._runs[key], self._plans.get(key)
            if not run.is_sealed:
                self._judge_run(key, ground, plans, growth)
            if key not in self._unmatched and plan is not None and plan not in plans:
                plans.append(plan)
        for key in keys[:-OPEN_RUNS]:
            if not (self._runs[key].is_sealed or self._runs[key].waiting):
                self._runs[key].seal_into(_Pooled() if key in self._unmatched else sealed)

    def _judge_run(self, key: Key, ground: "_Pooled", plans: list[FloorPlan], growth: float) -> None:
        """One that matches joins `ground`."""
        run, plan = self._runs[key], self._plans.get(key)
        if not ground.samples:
            run.verdict = Verdict()  # the first run defines the frame
        else:
            evidence = np.array(
                [run.radio.samples, ground.samples, plan.known_cells if plan else 0, len(plans)]
            )
            # Earlier runs that grow by a little change nothing, even once a run is complete.
            due = run.judged_on * (growth, REJUDGE_GROWTH, growth, growth)
            if ((evidence < run.judged_on) | (evidence > due)).any():
                run.judged_on = evidence
                run.judge(plan, ground, plans)
        if run.verdict and run.verdict.fault:
            self._unmatched[key] = _reason(key, run.verdict)
        else:
            self._unmatched.pop(key, None)
            ground.include(run.radio)


class _Pooled:
    """What some samples heard, in memory that their ground bounds. Pooling waits until it is needed."""

    def __init__(self) -> None:
        self.samples = 0
        self._sums: list[np.ndarray] = []
        self._batches: list[Survey] = []
        self._others: list[_Pooled] = []

    def add(self, batch: Survey) -> None:
        if sum(len(part.readings) + BATCH_WEIGHT for part in self._batches) > MAX_UNPOOLED_READINGS:
            self.sums()
        self.samples += len(batch)
        self._batches.append(batch)

    def include(self, other: "_Pooled") -> None:
        self.samples += other.samples
        self._others.append(other)

    def sums(self) -> np.ndarray:
        fresh = [other.sums() for other in self._others]
        fresh += [pool(Survey.concatenate(self._batches))] if self._batches else []
        if fresh:
            self._sums, self._batches, self._others = [merge(self._sums + fresh)], [], []
        return self._sums[0]


class _Run:
    """One run on one floor."""

    def __init__(self, deadline: float) -> None:
        self.radio = _Pooled()
        self.verdict: Verdict | None = None
        self.judged_on = np.zeros(4)
        self.waiting = True  # none of its samples has been admitted or refused yet
        self.is_sealed = False
        self.held: list[Survey] = []
        self._deadline = deadline
        self._compared: list[FloorPlan] = []
        self._by_walls: Verdict | None = None

    def seal_into(self, pooled: _Pooled) -> None:
        """It is judged no more, and what it has heard, or hears later, goes there."""
        pooled.include(self.radio)
        pooled.sums()
        self.radio, self.is_sealed, self._compared = pooled, True, []

    def may_wait(self, now: float) -> bool:
        is_open = self.verdict is None or bool(self.verdict.doubt)
        return is_open and now < self._deadline and self.radio.samples < MAX_HELD_SAMPLES

    def judge(self, plan: FloorPlan | None, ground: _Pooled, plans: list[FloorPlan]) -> None:
        """Leaves the verdict None while more of this run could still tell."""
        if plan is not None and self._compared != [plan, *plans]:
            self._compared, self._by_walls = [plan, *plans], judge_by_walls(plan, plans)
        walls = self._by_walls
        if walls and walls.placement:
            self.verdict = walls
        elif not covers_enough(ground.sums()):
            self.verdict = walls or Verdict()  # robots that start together do not wait for each other
        else:
            # Walls that fit nowhere may be a rebuilt room. Walls that match may be those of a hall that looks
            # alike from both ends, or of AMCL's map, which is the same whatever pose AMCL settled on.
            walls_match = walls is not None and not walls.fault
            radio = judge_by_radio(self.radio.sums(), ground.sums(), walls_match)
            if radio and radio.fault and walls_match:
                radio = radio._replace(fault=f"its SLAM map matches, but {radio.fault}")
            self.verdict = walls if not radio or (radio.doubt and walls and walls.fault) else radio


def _split(survey: Survey) -> Iterator[tuple[Key, Survey]]:
    bare, rows_of = Survey(survey.samples, survey.readings), survey.rows_by_run()
    for key, rows in rows_of.items():
        yield key, bare if len(rows_of) == 1 else bare.take(rows)


def _reason(key: Key, verdict: Verdict) -> str:
    return (
        f"run {printable(key[0]) or '(unnamed)'} on floor {key[1]} is left out, as its frame does not match "
        f"the earlier runs': {verdict.fault}; if it was on that floor, place it with "
        f"{cure(verdict.placement)}"
    )


def _doubt(key: Key, verdict: Verdict) -> str:
    return (
        f"run {printable(key[0]) or '(unnamed)'} on floor {key[1]} is mapped as recorded, though it differs "
        f"from the earlier runs: {verdict.doubt}; the evidence cannot tell whether the APs changed or its "
        f"frame did. If the APs are as they were, skip it with `--without-run`, or place it with "
        f"{cure(verdict.placement)}"
    )
