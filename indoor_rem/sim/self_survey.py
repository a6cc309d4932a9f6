"""A robot that surveys a site by itself, without ROS."""

from collections import deque
from collections.abc import Callable

import numpy as np

from indoor_rem.core import Pose, Sample, Survey
from indoor_rem.planning.goals import Goals
from indoor_rem.planning.needs import Known
from indoor_rem.planning.surveyor import Surveyor
from indoor_rem.sim.navigator import SimulatedNavigator
from indoor_rem.sim.radio import Radio
from indoor_rem.sim.receiver import FULL_SCAN_S, Receiver
from indoor_rem.sim.route import Route
from indoor_rem.sim.site import Site

STEP_S = 0.4

Builder = Callable[[Survey], Known]  # takes the new samples, and says what the map shows now


class SelfSurvey:
    """By default it starts where the lanes of that seed do. With no `builder`, it is on its own."""

    def __init__(
        self,
        site: Site,
        builder: Builder | None = None,
        *,
        seed: int = 0,
        start: Pose | None = None,
        drop_dbm: float | None = None,
        patrol: bool = False,
        stream: str = "sampler",
        rate_hz: float | None = None,
    ) -> None:
        self._plan, self._builder = site.plan(0), builder
        x, y = start[:2] if start else Route(self._plan, seed).start.tolist()
        self.navigator = SimulatedNavigator(self._plan, Pose(x, y, 0.0))
        self.goals = Goals(drop_dbm)
        self.goals.plan = self._plan
        self.surveyor = Surveyor(self.navigator, self.goals, patrol)
        self.surveyor.move_to(self.navigator.pose)
        self.now = 0.0
        self.samples: list[Sample] = []
        self._mapped = 0
        self._receiver = Receiver(Radio(site, seed), stream=stream, rate_hz=rate_hz)
        self._track = deque([(0.0, x, y)], maxlen=round(FULL_SCAN_S / STEP_S) + 3)

    def run(self, until: Callable[[], object] = lambda: False) -> None:
        """Start the surveyor, and go on until it has finished or paused."""
        self.surveyor.start()
        while self.surveyor.is_active and not until():
            self.step()
        self._map()

    def step(self, obstacle: str = "") -> None:
        self.now += STEP_S
        self.navigator.drive(STEP_S)
        pose = self.navigator.pose
        self._track.append((self.now, pose.x, pose.y))
        self.surveyor.move_to(pose)
        for scan in self._receiver.scans_until(self.now, self._positions):
            ages = np.array([0.0, *(reading.age_s for reading in scan.readings)])
            (x, y), *places = self._positions((scan.stamp or 0.0) - ages).tolist()
            self.samples.append(Sample(scan, Pose(x, y, pose.yaw), tuple(places), seq=len(self.samples)))
            self.surveyor.hear(scan, self.now)
        if self.navigator.outcome != "driving":
            self._map()
        self.surveyor.step(self.now, obstacle)

    def _map(self) -> None:
        if self._builder and len(self.samples) > self._mapped:
            new = Survey.from_samples(self.samples[self._mapped :])
            self._mapped = len(self.samples)
            self.goals.known = self._builder(Survey(new.samples, new.readings, {("", 0): self._plan}))

    def _positions(self, stamps: np.ndarray) -> np.ndarray:
        track = np.array(self._track)
        return np.column_stack([np.interp(stamps, track[:, 0], track[:, n]) for n in (1, 2)])
