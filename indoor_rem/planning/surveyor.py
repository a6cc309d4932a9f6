"""A survey from start to finish: one goal after another, each with a wait for scans, and then home."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from indoor_rem.core import Measurement, Pose
from indoor_rem.planning.area import Area
from indoor_rem.planning.goals import LONGEST_LEG_M, Goals, Outlook
from indoor_rem.planning.link_watch import LinkWatch
from indoor_rem.planning.sweeps import Place, Sweeps

SLOWEST_M_PER_S, PATIENCE_S = 0.05, 120.0  # a goal that takes longer has failed, whatever Nav2 says
ARRIVED_M, ARRIVAL_S = 1.0, 3.0  # so has one that the robot is not near, this long after Nav2's success
LONGEST_LISTEN_S = 60.0
SLOW_SCANS_LEG_M = 2.5
SPARE_LEGS = 3  # toward one stop, for goals that are cut short
MAP_DELAY_S = 6.0  # SLAM may take this long to show what the robot saw last
REFUSED_S, MOST_REFUSALS = 2.0, 5
LONGEST_HOLD_S = 30.0  # later, someone may be handling the robot, so it must not set off by itself
BACK_M, TRAIL_M = 1.0, 20.0
USUAL_M_PER_S, USUAL_PACE_S = 0.15, 60.0  # the pace that is assumed at first, and its weight
OFF_THE_MAP = "the robot is not on the map's free ground"

Outcome = Literal["driving", "arrived", "failed", "refused"]
State = Literal["paused", "surveying", "patrolling", "returning", "finished"]


class Navigator(Protocol):
    """Nav2, or something that drives like it."""

    outcome: Outcome  # of the latest goal

    def go(self, goal: Pose) -> None: ...

    def cancel(self) -> None: ...


@dataclass
class Errand:
    """One place to get to, by one goal or several."""

    place: Place
    kind: Literal["stop", "retry", "retreat", "home"]
    legs_left: int


class Surveyor:
    """Give it the pose and the scans as they come, and call `step` several times a second."""

    def __init__(self, navigator: Navigator, goals: Goals, patrol: bool = False) -> None:
        self.state: State = "paused"
        self.reason = ""  # why it has paused or is returning, unless that is the usual one
        self.goals, self.link = goals, LinkWatch()
        self.outlook: Outlook | None = None
        self.goal: Pose | None = None
        self.home: Pose | None = None
        self.reports_due = 0  # counts up whenever the report should be written
        self.driven_m = 0.0
        self.is_listening = False
        self._navigator, self._patrol, self._sweeps = navigator, patrol, Sweeps()
        self._resumes_as: State = "surveying"
        self.pose = Pose(math.nan, math.nan)
        self._errand: Errand | None = None
        self._trail: deque[Place] = deque(maxlen=round(2 * TRAIL_M / BACK_M))  # where the link was good
        self._now = self._deadline = self._rests_until = self._busy_s = 0.0
        self._arrived_at: float | None = None
        self._held_since: float | None = None
        self._has_waited_for_map = self._was_accepted = False
        self._refusals = self._failures_home = 0

    @property
    def is_active(self) -> bool:
        return self.state not in ("paused", "finished")

    @property
    def seconds_left(self) -> float:
        pace = (self.driven_m + USUAL_M_PER_S * USUAL_PACE_S) / (self._busy_s + USUAL_PACE_S)
        if self.state == "returning" and self.home:
            return math.dist(self._here, self.home[:2]) / pace
        return self.outlook.metres_left / pace if self.outlook and self.state != "finished" else 0.0

    def start(self) -> None:
        """Or resume."""
        if not self.is_active:
            self.state, self.reason = self._resumes_as, ""
            self._held_since, self._refusals = None, 0

    def pause(self, reason: str = "") -> None:
        if self.is_active:
            self._resumes_as, self.state, self.reason = self.state, "paused", reason
        self._drop_goal()
        self._trail.clear()  # the robot may be moved meanwhile
        self._errand = self._errand if self._errand and self._errand.kind == "retry" else None

    def confine_to(self, area: Area | None) -> None:
        """It pauses, so that a person sees the new ground before it drives there."""
        self.pause("the area has changed")
        self.goals.area, self.outlook = area, None
        if area and self.home and not area.contains(np.array([self.home[:2]]))[0]:
            self.home = None

    def go_home(self, reason: str = "") -> None:
        if self.is_active and self.state != "returning":
            self._drop_goal()
            self.state, self.reason, self._failures_home = "returning", reason, 0
            self._errand = self._errand if self._errand and self._errand.kind == "retreat" else None

    def move_to(self, pose: Pose) -> None:
        if self.is_active and (step_m := math.dist(pose[:2], self._here)) < ARRIVED_M:
            self.driven_m += step_m
        self.pose = pose

    def hear(self, scan: Measurement, now: float) -> None:
        """Only while the pose is known."""
        self.link.hear(scan, now)
        self._sweeps.hear(scan, self._here, now)
        # While it is paused the robot may be carried, with the recording paused too.
        if self.is_active and self._sweeps.are_complete_at(self._here):
            self.goals.note_heard(self._here, now)

    def look_ahead(self) -> Outlook | None:
        self.outlook = self.goals.look_ahead(self._here, (self.home or self.pose)[:2])
        return self.outlook

    def step(self, now: float, obstacle: str = "") -> None:
        """`obstacle` is whatever forbids driving just now."""
        elapsed, self._now = max(now - self._now, 0.0), now
        if not self.is_active:
            return
        if obstacle:
            self._hold(obstacle)
            return
        self._held_since = None
        self._busy_s += min(elapsed, LONGEST_HOLD_S) if self.home else 0.0
        self.home = self.home or self.pose
        if self.goals.area and not self.goals.area.contains(np.array([self._here]))[0]:
            self.pause("the robot has left the area")
        elif self._must_turn_back():
            self._turn_back()
        elif self.goal:
            self._follow_goal()
        if self.is_active and not self.goal and now >= self._rests_until:
            self._errand = self._errand or self._next_errand()
            if self._errand:
                self._send_leg(self._errand)

    @property
    def _here(self) -> Place:
        return self.pose[:2]

    def _hold(self, obstacle: str) -> None:
        self._drop_goal()
        self._held_since = self._now if self._held_since is None else self._held_since
        if self._now - self._held_since > LONGEST_HOLD_S:
            self.pause(obstacle)

    def _drop_goal(self) -> None:
        if self.goal:
            self._navigator.cancel()
        self.goal, self._arrived_at, self.is_listening = None, None, False

    def _must_turn_back(self) -> bool:
        if self.goals.drop_dbm is None or (self._errand and self._errand.kind == "retreat"):
            return False
        if self.link.is_failing(self.goals.drop_dbm):
            return True
        if not self._trail or math.dist(self._trail[-1], self._here) >= BACK_M / 2:
            self._trail.append(self._here)
        return False

    def _turn_back(self) -> None:
        if self._trail:
            self.goals.note_weak_link(self._here)
        if self._errand and self._errand.kind == "home":
            self._failures_home += 1
        self._drop_goal()
        while len(self._trail) > 1 and math.dist(self._trail[-1], self._here) < BACK_M:
            self._trail.pop()
        if self._trail:
            self._errand = Errand(self._trail.pop(), "retreat", SPARE_LEGS)
        else:
            self.pause(f"the link is too weak here, at {self.link.dbm:.0f} dBm")

    def _follow_goal(self) -> None:
        assert self.goal and self._errand
        if self._errand.kind == "stop" and self.goals.is_in_a_wall(self._errand.place):
            self.goals.rule_out(self._errand.place)
            self._errand = None
            self._drop_goal()
            return
        outcome = self._navigator.outcome
        if outcome == "driving" and self._now < self._deadline:
            return
        if outcome == "refused":
            self._note_refusal()
            return
        self._was_accepted, self._refusals = True, 0
        if outcome != "arrived":
            self._fail(self.goal[:2])
            return
        self._arrived_at = self._now if self._arrived_at is None else self._arrived_at
        waited_s = self._now - self._arrived_at
        if math.dist(self._here, self.goal[:2]) > ARRIVED_M:
            if waited_s > ARRIVAL_S:
                self._fail(self.goal[:2])
            return
        is_measuring = self._errand.kind in ("stop", "retry")
        self.is_listening = is_measuring and not self._sweeps.are_complete_at(self._here)
        if not self.is_listening or waited_s > LONGEST_LISTEN_S:
            self._arrive(self._errand, self.goal[:2])

    def _note_refusal(self) -> None:
        """Until Nav2 is active it refuses every goal, which says nothing of the place."""
        assert self.goal and self._errand
        self._refusals += 1
        self._rests_until = self._now + REFUSED_S
        if self._was_accepted:
            self._fail(self.goal[:2])
        else:
            self._errand.legs_left += 1
            self._drop_goal()
        if self._refusals >= (MOST_REFUSALS if self._was_accepted else LONGEST_HOLD_S / REFUSED_S):
            self.pause("Nav2 refuses every goal; is it active?")

    def _arrive(self, errand: Errand, place: Place) -> None:
        self.goal, self._arrived_at, self.is_listening = None, None, False
        if place != errand.place:
            return
        self._errand, self._has_waited_for_map = None, False
        if errand.kind == "home":
            self._finish()
        elif errand.kind != "retreat":
            self.goals.note_visit(place, self._now)

    def _fail(self, place: Place) -> None:
        assert self._errand
        errand, self._errand = self._errand, None
        self._drop_goal()
        if errand.kind == "home":
            self._failures_home += 1
            self._rests_until = self._now + MAP_DELAY_S
        elif errand.kind == "retry":
            self.goals.note_failure(errand.place, is_retry=True)
        elif errand.kind == "stop":
            self.goals.note_failure(place, is_retry=False)

    def _finish(self) -> None:
        self.state, self._resumes_as = "finished", "surveying"
        self.reports_due += 1
        self.look_ahead()

    def _next_errand(self) -> Errand | None:
        assert self.home
        if self.state == "returning":
            if self._failures_home < 2:
                return self._errand_to(self.home[:2], "home")
            self.reason = "; ".join(filter(None, [self.reason, "it could not get back to its start"]))
            self._finish()
        elif not (outlook := self.look_ahead()):
            self.pause(OFF_THE_MAP)
        elif len(outlook.stops):
            x, y = outlook.stops[0].tolist()
            return self._errand_to((x, y), "stop")
        elif self.goals.exploring and not self._has_waited_for_map:
            self._has_waited_for_map, self._rests_until = True, self._now + MAP_DELAY_S
        elif retry := self.goals.take_retry(self._here):
            return self._errand_to(retry, "retry")
        elif self._patrol:
            self.reports_due += self.state == "surveying"
            self.state, self._rests_until = "patrolling", self._now + MAP_DELAY_S
            self.goals.age()
        else:
            self.go_home()
        return None

    def _errand_to(self, place: Place, kind: Literal["stop", "retry", "home"]) -> Errand:
        return Errand(place, kind, SPARE_LEGS + self.goals.most_legs(self._here, place))

    def _send_leg(self, errand: Errand) -> None:
        assert self.home
        longest_m = SLOW_SCANS_LEG_M if self._sweeps.are_slow and errand.kind == "stop" else LONGEST_LEG_M
        if errand.kind == "retreat":  # the way that it came
            (x, y), (from_x, from_y) = errand.place, self._here
            goal: Pose | None = Pose(x, y, math.atan2(y - from_y, x - from_x))
        else:
            goal = self.goals.leg_toward(self._here, errand.place, longest_m)
        errand.legs_left -= 1
        if goal is None and errand.kind == "stop":  # the map has changed since it was chosen
            self._errand = None
        elif goal is None or errand.legs_left < 0:
            self._fail(errand.place)
        else:
            self.goal = self.home if errand.kind == "home" and goal[:2] == errand.place else goal
            self._deadline = self._now + PATIENCE_S + math.dist(self._here, goal[:2]) / SLOWEST_M_PER_S
            self._navigator.go(self.goal)
