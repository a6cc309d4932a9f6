"""A survey in pieces, as it grows: from a file, or from wifi/sample."""

from contextlib import suppress
from pathlib import Path

from indoor_rem.core import RemError, Survey
from indoor_rem.locating.frames import FrameGate
from indoor_rem.messages.scans import read_sample
from indoor_rem.nodes.base import RemNode, latched
from indoor_rem.nodes.inbox import DEEP, Inbox
from indoor_rem.survey.survey_file import SurveyReader, is_survey_file


class SampleTopic:
    def __init__(self, node: RemNode) -> None:
        self._inbox = Inbox(node, "diagnostic_msgs/DiagnosticArray", "wifi/sample", latched(DEEP))

    def read(self) -> Survey:
        samples = []
        for message in self._inbox.take():
            with suppress(RemError):  # rem_builder reports them
                samples.append(read_sample(message))
        return Survey.from_samples(samples)

    def close(self) -> None:
        self._inbox.close()


class TableOrBag:
    def __init__(self, path: Path) -> None:
        from indoor_rem.survey.load import load

        self._survey = load(path)

    def read(self) -> Survey:
        survey, self._survey = self._survey, Survey()
        return survey

    def close(self) -> None:
        pass


class SurveyFeed:
    def __init__(self, source: SampleTopic | TableOrBag | SurveyReader) -> None:
        self.source = source
        self.gate = FrameGate()
        self._started = False

    @classmethod
    def of(cls, path: Path) -> "SurveyFeed":
        return cls(SurveyReader(path) if is_survey_file(path) else TableOrBag(path))

    @property
    def overturned(self) -> bool:
        """A run that was given out has proved to be in another frame, or the reverse: start afresh."""
        return self.gate.revisions > 0

    def take(self) -> Survey:
        """What has come since the last call, less any run whose frame does not match."""
        return self.admit(self.source.read())

    def admit(self, new: Survey) -> Survey:
        started, self._started = self._started, True
        return self.gate.admit(new, hold=started)
