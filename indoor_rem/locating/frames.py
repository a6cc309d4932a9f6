"""Keeps a run whose frame does not match the earlier runs of its floor out of the maps.

That happens when SLAM is restarted somewhere else. Runs are compared by their SLAM maps where they
have them, and by what they heard where they do not.
"""

import logging
from collections.abc import Iterator

import numpy as np
import pandas as pd

from indoor_rem.core import FloorPlan, Survey
from indoor_rem.core.text import printable
from indoor_rem.locating.frame_radio import judge_by_radio, merge, pool
from indoor_rem.locating.frame_verdict import Verdict
from indoor_rem.locating.frame_walls import judge_by_walls, same_map

log = logging.getLogger(__name__)

Key = tuple[str, int]  # run, floor

MAX_HELD_SAMPLES = 150  # of one run; if it cannot be judged by then, it is on new ground
REJUDGE_GROWTH = 1.2
MAX_UNPOOLED_READINGS = 20_000
MAX_UNPOOLED_BATCHES = 200


def unmatched_runs(survey: Survey) -> dict[Key, str]:
    """Each (run, floor) whose frame does not match the earlier runs of that floor, with the reason."""
    keys = set(zip(survey.samples["run"], survey.samples["floor"].tolist(), strict=True))
    if len(keys) == len({floor for _, floor in keys}):
        return {}
    gate = FrameGate()
    gate.admit(survey)
    return gate.left_out


def without_unmatched_runs(survey: Survey) -> Survey:
    """The survey without those runs; each is logged."""
    left_out = unmatched_runs(survey)
    for reason in left_out.values():
        log.warning(reason)
    return without_runs(survey, left_out)


def without_runs(survey: Survey, left_out: dict[Key, str]) -> Survey:
    if not left_out:
        return survey
    keep = np.ones(len(survey), bool)
    for run, floor in left_out:
        keep &= (survey.samples["run"] != run) | (survey.samples["floor"] != floor)
    kept = survey.select(keep)
    slam_maps = {key: plan for key, plan in survey.slam_maps.items() if key not in left_out}
    return Survey(kept.samples, kept.readings, slam_maps)


class FrameGate:
    """The same check on a survey that is still being recorded.

    A new run is held back until it can be judged, and is judged again as it and the earlier runs grow.
    When that overturns a verdict, `revisions` goes up: what was admitted no longer is what should be
    mapped, and the caller starts afresh from its stored survey.
    """

    def __init__(self) -> None:
        self.left_out: dict[Key, str] = {}
        self.revisions = 0
        self._runs: dict[Key, _Run] = {}  # in the order of their first samples
        self._plans: dict[Key, FloorPlan] = {}

    @property
    def held(self) -> int:
        """How many samples wait for a verdict."""
        return sum(len(part) for run in self._runs.values() for part in run.held)

    def admit(self, new: Survey) -> Survey:
        """The samples and SLAM maps that may be mapped now, some of which may have come earlier."""
        self._plans |= new.slam_maps
        parts = dict(_split(new))
        for key, part in parts.items():
            self._runs.setdefault(key, _Run()).add(part)
        was_left_out = set(self.left_out)
        for floor in {floor for _, floor in [*parts, *new.slam_maps]}:
            self._judge(floor)

        released: list[Survey] = []
        slam_maps = {}
        waiting = {}
        for key, run in self._runs.items():
            if not run.waiting and (key in was_left_out) != (key in self.left_out):
                self.revisions += 1
            if key in self.left_out:
                run.held, run.waiting = [], False
            elif run.waiting and run.verdict is None and run.samples < MAX_HELD_SAMPLES:
                run.held += [parts[key]] if key in parts else []
                waiting[key] = ""
            else:
                if key in self._plans and (run.waiting or key in new.slam_maps):
                    slam_maps[key] = self._plans[key]
                released += run.held
                run.held, run.waiting = [], False
        passed = without_runs(new, self.left_out | waiting)
        passed = Survey.concatenate([*released, passed]) if released else passed
        return Survey(passed.samples, passed.readings, slam_maps)

    def _judge(self, floor: int) -> None:
        earlier: list[Key] = []
        ground = _Ground()
        for key in (key for key in self._runs if key[1] == floor):
            run = self._runs[key]
            plans = [self._plans[other] for other in earlier if other in self._plans]
            evidence = (run.samples, ground.samples, _known_cells(self._plans.get(key)), len(plans))
            if not earlier:
                run.verdict = Verdict()
            elif any(
                not then <= now <= then * REJUDGE_GROWTH
                for then, now in zip(run.judged_on, evidence, strict=True)
            ):
                run.judged_on = evidence
                run.verdict = _verdict(run, self._plans.get(key), ground, plans)
            if run.verdict and run.verdict.fault:
                self.left_out[key] = _reason(key, run.verdict)
            else:
                self.left_out.pop(key, None)
                earlier.append(key)
                ground.include(run)


class _Run:
    """One run on one floor, in memory that is bounded by the ground it covers."""

    def __init__(self) -> None:
        self.samples = 0
        self.verdict: Verdict | None = None
        self.judged_on = (0, 0, 0, 0)
        self.waiting = True  # none of its samples has been admitted or refused yet
        self.held: list[Survey] = []
        self._pooled: list[pd.DataFrame] = []
        self._unpooled: list[Survey] = []

    def add(self, part: Survey) -> None:
        unpooled = sum(len(batch.readings) for batch in self._unpooled)
        if unpooled > MAX_UNPOOLED_READINGS or len(self._unpooled) > MAX_UNPOOLED_BATCHES:
            self.pooled()
        self.samples += len(part)
        self._unpooled.append(part)

    def pooled(self) -> pd.DataFrame:
        if self._unpooled:
            self._pooled = [merge([*self._pooled, pool(Survey.concatenate(self._unpooled))])]
            self._unpooled = []
        return self._pooled[0]


class _Ground:
    """The accepted runs of a floor, pooled only when a verdict needs them."""

    def __init__(self) -> None:
        self.samples = 0
        self._pooled: list[pd.DataFrame] = []
        self._unpooled: list[_Run] = []

    def include(self, run: _Run) -> None:
        self.samples += run.samples
        self._unpooled.append(run)

    def pooled(self) -> pd.DataFrame:
        if self._unpooled:
            self._pooled = [merge([*self._pooled, *(run.pooled() for run in self._unpooled)])]
            self._unpooled = []
        return self._pooled[0]


def _verdict(run: _Run, plan: FloorPlan | None, ground: _Ground, plans: list[FloorPlan]) -> Verdict | None:
    by_walls = None
    if plan is not None:
        if any(same_map(plan, other) for other in plans):
            return Verdict()
        by_walls = next(filter(None, (judge_by_walls(plan, other) for other in plans)), None)
    if by_walls and (by_walls.placement or not by_walls.fault):
        return by_walls
    # Walls that fit nowhere may be a rebuilt room or the wrong floor's map, so the radio has the last word.
    return judge_by_radio(run.pooled(), ground.pooled()) or by_walls


def _known_cells(plan: FloorPlan | None) -> int:
    return 0 if plan is None else int(np.count_nonzero(plan.values >= 0))


def _split(survey: Survey) -> Iterator[tuple[Key, Survey]]:
    runs, floors = survey.samples["run"], survey.samples["floor"]
    keys = dict.fromkeys(zip(runs, floors.tolist(), strict=True))
    bare = Survey(survey.samples, survey.readings)
    for run, floor in keys:
        yield (run, floor), bare if len(keys) == 1 else bare.select((runs == run) & (floors == floor))


def _reason(key: Key, verdict: Verdict) -> str:
    move = verdict.placement
    cure = f"about {move.x:.2f} {move.y:.2f} {move.yaw:.3f}" if move else "unknown"
    return (
        f"run {printable(key[0]) or '(unnamed)'} on floor {key[1]} is left out, as its frame does not match "
        f"the earlier runs': {verdict.fault}; place it with `convert --align X Y YAW` ({cure})"
    )
