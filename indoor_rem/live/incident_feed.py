"""The incidents of a survey that is still growing, looked for every few seconds."""

import time

from indoor_rem.analysis.incident_finder import IncidentFinder
from indoor_rem.analysis.incidents import Incident
from indoor_rem.core import Survey
from indoor_rem.core.requirements import Requirements

PERIOD_S = 2.0
KEPT_INCIDENTS = 1_000
BATCH = 5_000  # samples; more do not wait


class IncidentFeed:
    def __init__(self, period_s: float = PERIOD_S) -> None:
        self.incidents: list[Incident] = []  # the newest
        self._period_s, self._due = period_s, 0.0
        self._finder = IncidentFinder()
        self._unread: list[Survey] = []

    def add(self, survey: Survey) -> None:
        self._unread += [Survey(survey.samples, survey.readings)] if len(survey) else []

    def update(self, requirements: Requirements) -> None:
        """It does its work only now and then, however often it is called."""
        if self._unread and (time.monotonic() >= self._due or sum(map(len, self._unread)) > BATCH):
            self._due = time.monotonic() + self._period_s
            unread, self._unread = Survey.concatenate(self._unread), []
            self._finder.add(unread, requirements)
            self.incidents = self._finder.incidents[-KEPT_INCIDENTS:]

    def move(self, before: Survey, after: Survey) -> None:
        self._finder.move(before, after)
        self.incidents = self._finder.incidents[-KEPT_INCIDENTS:]
