"""A radio map that follows the survey file, which alone is the truth."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from indoor_rem.core import Survey
from indoor_rem.core.requirements import DEFAULT_REQUIREMENTS, Requirements
from indoor_rem.core.runs import drive_of, is_adrift
from indoor_rem.live.incident_feed import IncidentFeed
from indoor_rem.live.recorder import Move
from indoor_rem.live.survey_feed import SurveyFeed
from indoor_rem.mapping.changes.travellers import left_out_reason
from indoor_rem.mapping.radio_map import RadioMap
from indoor_rem.survey.identity import is_among
from indoor_rem.survey.survey_reader import SurveyReader

LISTED_CHANGES, WARNED_CHANGES = 50, 5  # the newest


class LiveMap:
    def __init__(
        self, path: Path, resolution: float, requirements: Requirements = DEFAULT_REQUIREMENTS
    ) -> None:
        """It takes in what the file holds already, a piece at a time."""
        reader = SurveyReader(path)
        self.feed = SurveyFeed(reader)
        self.incidents = IncidentFeed()
        self.latest_floor = 0
        self.mapped = 0
        self._counts: Counter[tuple[str, str]] = Counter()
        self._last_seq: dict[tuple[str, str], int] = {}
        self._drives: dict[str, str] = {}  # each receiver's latest
        self._is_stale = False

        def note(_: RadioMap, piece: Survey) -> None:
            self._note_mapped(piece)
            self.incidents.update(requirements)

        self.radio_map = RadioMap.of_pieces(self.feed.catch_up(reader.pieces()), note, resolution=resolution)
        for receiver, run, count, last in reader.numbering():
            self._count(receiver, run, last, count)

    @property
    def missing(self) -> int:
        """Samples that a robot numbered but that never arrived."""
        return sum(
            last + 1 - self._counts[run] for run, last in self._last_seq.items() if not is_adrift(run[1])
        )

    @property
    def is_outdated(self) -> bool:
        """A verdict on a frame or on a change was overturned, or much has moved: start afresh."""
        return self._is_stale or self.feed.overturned or self.radio_map.lacks_samples

    @property
    def change_values(self) -> dict[str, str]:
        """For /diagnostics: the latest change of each AP, and the transmitters that travel."""
        values = {
            f"change {change.bssid}": str(change) for change in self.radio_map.changes[-LISTED_CHANGES:]
        }
        return values | {f"travels {bssid}": left_out_reason(bssid) for bssid in self.radio_map.travellers}

    def change_warning(self, network: str | None) -> str:
        """What the drives under way have found of this network's APs; "" if nothing."""
        own, drives = set(self.radio_map.bssids_of(network)), set(self._drives.values())
        news = [str(c) for c in self.radio_map.changes if c.bssid in own and drive_of(c.run) in drives]
        return "; ".join([*news[-WARNED_CHANGES:], *map(left_out_reason, self.radio_map.travellers)])

    def refresh(self, moves: Sequence[Move] = ()) -> bool:
        """Take in these moves, and what was stored since the last call. True if the map changed."""
        new = self.feed.source.read()
        for before, after in moves:
            is_known = ~is_among(before, new)  # the others have been read at their new places
            self._move(before.select(is_known), after.select(is_known))
        for receiver, run, seq in new.samples[["receiver", "run", "seq"]].tolist():
            self._count(receiver, run, seq)
        admitted = self.feed.admit(new)
        self.radio_map.add(admitted)
        self._note_mapped(admitted)
        return bool(len(admitted) or admitted.slam_maps or moves)

    def _move(self, before: Survey, after: Survey) -> None:
        gate = self.feed.gate
        if len(before) and (gate.held or before.rows_by_run().keys() & gate.warnings.keys()):
            self._is_stale = True  # the move may settle a doubt about the frame
        elif len(before):
            self._is_stale = self._is_stale or not self.radio_map.move(before, after)
            self.incidents.move(before, after)

    def _count(self, receiver: str, run: str, last_seq: int, samples: int = 1) -> None:
        self._counts[receiver, run] += samples
        self._drives[receiver] = drive_of(run)
        self._last_seq[receiver, run] = max(last_seq, self._last_seq.get((receiver, run), 0))

    def _note_mapped(self, admitted: Survey) -> None:
        self.incidents.add(admitted)
        if len(admitted):
            self.latest_floor = int(admitted.samples["floor"][-1])
            self.mapped += len(admitted)

    def close(self) -> None:
        self.feed.source.close()
