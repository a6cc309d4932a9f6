"""A survey in pieces, as it grows."""

from pathlib import Path
from typing import Protocol

from indoor_rem.alignment.gate import FrameGate, check_frames, has_runs_to_judge
from indoor_rem.core import Survey
from indoor_rem.core.pieces import Pieces
from indoor_rem.survey.file_format import is_survey_file
from indoor_rem.survey.survey_reader import SurveyReader


class Source(Protocol):
    def read(self) -> Survey:
        """What has come since the last call."""

    def close(self) -> None: ...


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
    def __init__(self, source: Source) -> None:
        self.source = source
        self.gate = FrameGate()
        self._started, self._revisions = False, 0

    @classmethod
    def of(cls, path: Path) -> "SurveyFeed":
        return cls(SurveyReader(path, notice_moves=True) if is_survey_file(path) else TableOrBag(path))

    @property
    def overturned(self) -> bool:
        """A run that was given out has proved to be in another frame, or the reverse: start afresh."""
        return self.gate.revisions > self._revisions

    def catch_up(self, stored: Pieces) -> Pieces:
        """What may be mapped of the samples that were there at the start. Read it once before any `take`."""
        self._started = True
        if not has_runs_to_judge(stored):
            self.gate.admit(Survey(slam_maps=stored.slam_maps), hold=False)
            return stored.each(lambda piece: self.gate.admit(piece, hold=False))
        self.gate = check_frames(stored)
        self._revisions = self.gate.revisions
        return self.gate.passed_pieces(stored)

    def take(self) -> Survey:
        """What has come since the last call, less any run whose frame does not match."""
        return self.admit(self.source.read())

    def admit(self, new: Survey) -> Survey:
        started, self._started = self._started, True
        return self.gate.admit(new, hold=started)
