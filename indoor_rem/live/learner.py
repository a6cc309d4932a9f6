"""Makes a localizer from a survey, and teaches it what is recorded later."""

import time
from collections.abc import Callable, Mapping

from indoor_rem.core import FloorPlan, FloorPlans, RemError, Survey
from indoor_rem.live.survey_feed import SurveyFeed, TableOrBag
from indoor_rem.locating.localizer import Localizer
from indoor_rem.survey.survey_reader import SurveyReader

MOVED_M = 0.3  # SLAM nudges its past all the time; a radio map does not show less than this
REFIT_SHARE = 0.1  # of the time, at most, goes into following loop closures


class Learner:
    def __init__(
        self,
        open_feed: Callable[[], SurveyFeed],
        make_localizer: Callable[[Survey], Localizer],
        given_plans: Mapping[int, FloorPlan],
        warn: Callable[[str], object],
    ) -> None:
        self._open_feed, self._make_localizer = open_feed, make_localizer
        self._given_plans, self._warn = given_plans, warn
        self.trouble = ""
        self._unlearned = Survey()
        self._next_refit = 0.0
        self._start()

    def learn(self) -> float:
        """Learn what came before the last call; the scans of newer samples may not be located yet.

        If a loop closure has moved the survey, the localizer is a new one, and this returns the metres.
        """
        source, started = self._feed.source, time.monotonic()
        moved_m = source.moved_m() if isinstance(source, SurveyReader) and started > self._next_refit else 0.0
        if moved_m > MOVED_M:
            self._restart()
            self._next_refit = started + (time.monotonic() - started) / REFIT_SHARE
            return moved_m
        self._teach()
        self._unlearned = Survey.concatenate([self._unlearned, self._feed.take()])
        if self._feed.overturned:
            self._restart()
        return 0.0

    def _restart(self) -> None:
        self._feed.source.close()
        self._start()

    def _start(self) -> None:
        self._feed = self._open_feed()
        self.localizer: Localizer | None = None
        self.plans = FloorPlans(given=self._given_plans)
        self._unlearned = self._feed.take()
        for reason in self._feed.gate.warnings.values():
            self._warn(reason)
        self._teach()

    def _teach(self) -> None:
        new = self._unlearned
        self.plans.add(new)
        if self.localizer is None:
            try:
                self.localizer = self._make_localizer(new)
            except RemError as error:
                if isinstance(self._feed.source, TableOrBag):
                    raise
                self.trouble = f"waiting for more samples: {error}"
                return
        elif len(new) or new.slam_maps:
            self.localizer.learn(new)
        self._unlearned = Survey()
