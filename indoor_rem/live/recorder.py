"""Puts samples, SLAM maps and SLAM's corrections into the survey file."""

import threading
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from indoor_rem.core import FloorPlan, RemError, Sample, Survey, wrap_angle
from indoor_rem.core.run_map import RunMap
from indoor_rem.core.runs import is_adrift
from indoor_rem.poses.plausibility import plausible_part, require_within_drift
from indoor_rem.poses.reanchor import reanchor
from indoor_rem.poses.trajectory import Trajectory
from indoor_rem.survey.survey_file import SurveyWriter
from indoor_rem.survey.survey_reader import SurveyReader

PLAN_PERIOD_S = 2.0
CONTEXT_S = 120.0  # around the part of a trajectory that changed, to judge it by
MOVED_M, TURNED_RAD = 0.05, 0.05  # less is not worth redrawing the map


class Move(NamedTuple):
    """The same samples, as they were stored and as they are now."""

    before: Survey
    after: Survey


class Recorder:
    """A robot is named by its namespace. `apply_trajectories` may be called from a second thread."""

    def __init__(self, path: Path, drift_scale: float = 1.0) -> None:
        self.path, self._drift_scale = path, drift_scale
        self.writer = SurveyWriter(path)
        self.stored = self.repeated = 0
        self._lock = threading.RLock()
        self._runs: defaultdict[str, set[str]] = defaultdict(set)
        self._trajectories: dict[str, Trajectory] = {}
        self._unapplied: set[str] = set()
        self._applied: dict[str, Trajectory] = {}
        self._unplaced: dict[str, float] = {}  # the earliest sample that came after its part was applied
        self._plans: dict[str, FloorPlan] = {}
        self._driving: dict[str, tuple[str, int]] = {}  # the run and floor of each robot's newest sample
        self._run_maps: dict[tuple[str, int], RunMap] = {}
        self._offered_plans: dict[tuple[str, int], FloorPlan] = {}
        self._unstored_plans: dict[tuple[str, int], FloorPlan] = {}
        self._plans_stored_at = -PLAN_PERIOD_S

    def add(self, samples: dict[str, list[Sample]]) -> None:
        """One transaction for all the robots' samples."""
        with self._lock:
            offered = Survey.from_samples(sample for batch in samples.values() for sample in batch)
            new = self.writer.add(offered)
            self.stored += len(new)
            self.repeated += len(offered) - len(new)
            fresh = set(new.samples[["receiver", "run", "seq"]].tolist())
            for robot, batch in samples.items():
                self._runs[robot].update(sample.run for sample in batch)
                # A builder that restarts is sent old samples again, which say nothing of where the robot is.
                if (batch[-1].scan.receiver, batch[-1].run, batch[-1].seq) in fresh:
                    self._driving[robot] = batch[-1].run, batch[-1].floor
                    self._note_plan(robot)
                trajectory = self._trajectories.get(robot)
                if trajectory and (new.samples["stamp"] <= trajectory.stamps[-1]).any():
                    self._unapplied.add(robot)
                    self._note_unplaced(robot, np.nanmin(new.samples["stamp"]))

    def set_plan(self, robot: str, plan: FloorPlan) -> None:
        # A new map may be the next floor's, so it waits for the next sample, unless this floor has none.
        self._plans[robot] = plan
        if robot in self._driving and self._driving[robot] not in self._offered_plans:
            self._note_plan(robot)

    def store_plans(self, at_once: bool = False) -> bool:
        """Whether any was stored."""
        if not self._unstored_plans or (
            time.monotonic() - self._plans_stored_at < PLAN_PERIOD_S and not at_once
        ):
            return False
        with self._lock:
            self.writer.add(Survey(slam_maps=self._unstored_plans))
        self._unstored_plans, self._plans_stored_at = {}, time.monotonic()
        return True

    def set_trajectory(self, robot: str, trajectory: Trajectory) -> None:
        with self._lock:
            self._trajectories[robot] = trajectory
            self._unapplied.add(robot)

    @property
    def has_unapplied_trajectory(self) -> bool:
        return bool(self._unapplied)

    def apply_trajectories(self) -> list[Move]:
        """Move samples onto their robots' newest trajectories.

        Raises RemError for a trajectory that odometry contradicts.
        """
        with self._lock:
            due = [(robot, self._trajectories[robot], set(self._runs[robot])) for robot in self._unapplied]
            is_lost = any(is_adrift(self._driving.get(robot, ("", 0))[0]) for robot in self._unapplied)
            self._unapplied.clear()
        if is_lost:
            raise RemError("SLAM has lost its way")
        moves, faults = [], []
        for each in due:
            try:
                moves.append(self._apply(*each))
            except RemError as error:
                faults.append(error)
        moves = [move for move in moves if len(move.before)]
        if faults and not moves:  # the map must hear of any move; a fault recurs with the next trajectory
            raise faults[0]
        return moves

    def _apply(self, robot: str, whole: Trajectory, runs: set[str]) -> Move:
        """Only the part that has changed, or that has new samples, is looked at."""
        with self._lock:
            earliest = self._unplaced.pop(robot, np.inf)
        applied = self._applied.get(robot)
        stamps = whole.stamps_that_differ(applied) if applied else whole.stamps
        start = min(stamps.min(initial=np.inf), earliest) - CONTEXT_S
        end = np.inf if earliest <= whole.stamps[-1] else stamps.max(initial=-np.inf) + CONTEXT_S
        if start > whole.stamps[-1]:
            return Move(Survey(), Survey())
        try:
            trajectory = whole.between(start, end)
            with closing(SurveyReader(self.path)) as reader:
                before = reader.between(
                    trajectory.stamps[0] - CONTEXT_S, trajectory.stamps[-1] + CONTEXT_S, runs
                )
            plausible = plausible_part(before, trajectory, self._drift_scale)
            after = reanchor(before, plausible)
            adrift = np.isin(before.samples["run"], list(filter(is_adrift, runs)))
            require_within_drift(before.select(~adrift), after.select(~adrift), whole)
        except RemError:
            self._note_unplaced(robot, earliest)
            raise
        self._applied[robot] = plausible.laid_over(applied) if applied else plausible

        shifts = np.linalg.norm(after.positions - before.positions, axis=1)
        turns = np.abs(wrap_angle(after.samples["yaw"] - before.samples["yaw"]))
        moved = (shifts > MOVED_M) | (turns > TURNED_RAD) | (adrift & after.is_moved & ~before.is_moved)
        with self._lock:
            self.writer.repose(after.select(moved))
        return Move(before.select(moved), after.select(moved))

    def _note_unplaced(self, robot: str, stamp: float) -> None:
        with self._lock:
            self._unplaced[robot] = min(stamp, self._unplaced.get(robot, np.inf))

    def _note_plan(self, robot: str) -> None:
        plan, key = self._plans.get(robot), self._driving[robot]
        if plan is None or plan is self._offered_plans.get(key) or is_adrift(key[0]):
            return
        if key not in self._run_maps:
            self._run_maps[key] = RunMap(self.writer.slam_map(*key))
        self._offered_plans[key], run_map = plan, self._run_maps[key]
        earlier = run_map.plan
        run_map.offer(plan)
        if run_map.plan and run_map.plan is not earlier:
            self._unstored_plans[key] = run_map.plan
