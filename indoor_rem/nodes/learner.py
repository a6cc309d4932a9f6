"""rem_localizer's side of the survey: it makes the localizer, and teaches it what is recorded later."""

import time
from pathlib import Path

from indoor_rem.core import AccessPoint, FloorPlan, RemError, Survey, limits
from indoor_rem.locating.localizer import Localizer
from indoor_rem.locating.methods import METHODS, make_localizer
from indoor_rem.nodes.base import RemNode
from indoor_rem.nodes.survey_feed import SampleTopic, SurveyFeed, TableOrBag
from indoor_rem.survey.floor_plans import read_floor_plan
from indoor_rem.survey.tables import read_access_points

START_S = 5.0  # a builder that was launched with us makes its file within this time


class Learner:
    def __init__(self, node: RemNode) -> None:
        self._node = node
        survey = node.parameter("survey", "", "A survey file, table or bag; empty to learn from wifi/sample")
        self._path = _once_there(Path(survey).expanduser()) if survey else None
        self._method = node.parameter("method", "track", "The localization method", choices=METHODS)
        self._seed = node.parameter("seed", 0, "Seed of the method's randomness", within=(0, 2**31 - 1))
        floors = (-limits.MAX_FLOOR, limits.MAX_FLOOR)
        self.floor = node.parameter(
            "floor", 0, "The floor of floor_plan and of a first initialpose", within=floors
        )
        self._given_plans: dict[int, FloorPlan] = {}
        if plan := node.parameter(
            "floor_plan", "", "A map_server YAML file; empty for the survey's own maps"
        ):
            self._given_plans[self.floor] = read_floor_plan(Path(plan).expanduser())
        self._aps: dict[str, AccessPoint] = {}
        if aps := node.parameter("ap_positions", "", "An aps.csv with known AP positions"):
            self._aps = read_access_points(Path(aps).expanduser())
        self.trouble = ""
        self._unlearned = Survey()
        self._start()

    def learn(self) -> None:
        """Learn what came before the last call; the scans of newer samples may not be located yet."""
        self._teach()
        self._unlearned = Survey.concatenate([self._unlearned, self._feed.take()])
        if self._feed.overturned:
            self._feed.source.close()
            self._start()

    def _start(self) -> None:
        self._feed = SurveyFeed.of(self._path) if self._path else SurveyFeed(SampleTopic(self._node))
        self.localizer: Localizer | None = None
        self.plans = dict(self._given_plans)
        self._unlearned = self._feed.take()
        for reason in self._feed.gate.left_out.values():
            self._node.get_logger().warning(reason)
        self._teach()

    def _teach(self) -> None:
        new = self._unlearned
        self.plans |= new.floor_plans | self._given_plans
        if self.localizer is None:
            # The survey's own plans are left to the method, which follows them as they grow.
            plans = self.plans if self._given_plans else None
            try:
                self.localizer = make_localizer(
                    new, self._method, floor_plans=plans, ap_positions=self._aps, seed=self._seed
                )
            except RemError as error:
                if isinstance(self._feed.source, TableOrBag):
                    raise
                self.trouble = f"waiting for more samples: {error}"
                return
        elif len(new) or new.slam_maps:
            self.localizer.learn(new)
        self._unlearned = Survey()


def _once_there(path: Path) -> Path:
    deadline = time.monotonic() + START_S
    while not (path.exists() and path.stat().st_size) and time.monotonic() < deadline:
        time.sleep(0.1)
    if not path.exists():
        raise RemError(f"the survey {path} does not exist")
    return path
