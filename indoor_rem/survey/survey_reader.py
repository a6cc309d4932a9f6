"""Reads a survey file: whole, in pieces, or as it grows."""

import json
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from indoor_rem.core import FloorPlan, Survey
from indoor_rem.core.pieces import Key, Pieces, joined, rows_in_time, steps
from indoor_rem.core.survey import READING_COLUMNS, SAMPLE_COLUMNS
from indoor_rem.survey.file_format import (
    MIGRATIONS,
    READING_NUMBERS,
    SAMPLE_NAMES,
    connect,
    explained,
    format_of,
    migrate,
)
from indoor_rem.survey.spot_checks import SpotChecks
from indoor_rem.survey.stored_plans import StoredPlans

STORED_READING = np.dtype([("sample", int), ("ap", int), *((name, float) for name in READING_NUMBERS)])


class SurveyReader:
    """It never changes the file, whatever its format. Each transaction is short, as a writer must wait."""

    def __init__(self, path: Path, notice_moves: bool = False) -> None:
        self.path = path
        self._last_id = self._last_map = 0
        self._spot_checks = SpotChecks() if notice_moves else None
        self._plans = StoredPlans()
        self._aps = np.empty((0, 4), object)  # id, BSSID, SSID and frequency
        self._ap_ids = np.empty(0, int)
        self._texts: dict[tuple, tuple] = {}  # one copy of each
        self._copied_at: tuple | None = None  # SQLite's data_version, when an old format was last copied
        with explained(path):
            self._database = self._file = connect(path)

    def read(self) -> Survey:
        """What was stored since the last call of this or of `pieces`."""
        slam_maps, ids = self._news()
        return replace(Survey.concatenate(list(map(self._samples, steps(ids)))), slam_maps=slam_maps)

    def pieces(self) -> Pieces:
        """The same, to be read while this reader is open."""
        first, (slam_maps, ids) = self._last_id, self._news()
        span, runs, in_time = "FROM samples WHERE id > ? AND id <= ?", [], ids
        if len(ids):
            with explained(self.path):
                query, bounds = self._database.execute, (first, self._last_id)
                runs = query(
                    f"SELECT run, floor {span} GROUP BY run, floor ORDER BY min(id)", bounds
                ).fetchall()
                stamps = np.fromiter(
                    (row[0] for row in query(f"SELECT stamp {span} ORDER BY id", bounds)), float
                )
                in_time = ids if (stamps[1:] >= stamps[:-1]).all() else ids[rows_in_time(stamps)]
        return Pieces(
            lambda by_date: joined(map(self._samples, steps(in_time if by_date else ids))), runs, slam_maps
        )

    def numbering(self) -> list[tuple[str, str, int, int]]:
        """Of what has been given out: each receiver and run, its count of samples, and its highest `seq`."""
        query = (
            "SELECT receiver, run, count(*), max(seq) FROM samples WHERE id <= ? "
            "GROUP BY receiver, run ORDER BY max(id)"
        )
        with explained(self.path):
            return self._database.execute(query, [self._last_id]).fetchall() if self._last_id else []

    def between(self, start: float, end: float, runs: Collection[str]) -> Survey:
        """The samples of these runs with such stamps."""
        with explained(self.path):
            self._follow_format()
            rows = self._database.execute(
                "SELECT id, run FROM samples WHERE stamp BETWEEN ? AND ?", (start, end)
            )
            ids = np.sort(np.array([row for row, run in rows if run in runs], int))
        return Survey.concatenate(list(map(self._samples, steps(ids))))

    def moved_m(self) -> float:
        """How far the samples that were read have been moved since, at most. It takes `notice_moves`."""
        with explained(self.path):
            return self._spot_checks.farthest_move(self._file) if self._spot_checks else 0.0

    def close(self) -> None:
        self._database.close()
        self._file.close()

    def _news(self) -> tuple[dict[Key, FloorPlan], np.ndarray]:
        """The SLAM maps and the samples' ids that have not been given out."""
        with explained(self.path):
            if not self._follow_format():
                return {}, np.empty(0, int)
            slam_maps, self._last_map = self._plans.since(self._database, self._last_map)
            rows = self._database.execute("SELECT id FROM samples WHERE id > ? ORDER BY id", [self._last_id])
            ids = np.fromiter((row[0] for row in rows), int)
        self._last_id = int(ids.max(initial=self._last_id))
        return slam_maps, ids

    def _follow_format(self) -> bool:
        """An old format is read from a migrated copy. Says whether the file has its tables yet."""
        version = format_of(self._file, self.path)
        state = self._file.execute("PRAGMA data_version").fetchone()
        is_old = 0 < version < len(MIGRATIONS)
        if self._database is not self._file and not (is_old and state == self._copied_at):
            self._database.close()
            self._database, self._plans = self._file, StoredPlans()
        if is_old and self._database is self._file:
            self._database, self._copied_at = (
                sqlite3.connect("", check_same_thread=False),
                state,
            )  # a temporary file
            self._file.backup(self._database)
            migrate(self._database, format_of(self._database, self.path))
        return version > 0

    def _samples(self, ids: np.ndarray) -> Survey:
        """In the order in which they were stored."""
        wanted = f"IN ({json.dumps(ids.tolist())[1:-1]})"
        with explained(self.path):
            with (
                self._database,
                closing(self._database.cursor()) as cursor,
            ):  # an open one would keep its lock
                query = cursor.execute
                query("BEGIN")
                rows = query(
                    f"SELECT id, {', '.join(SAMPLE_NAMES)} FROM samples WHERE id {wanted} ORDER BY id"
                )
                found = {row[0]: self._shared(row[1:5]) + row[5:] for row in rows}
                columns = ", ".join(STORED_READING.names or ())
                rows = query(
                    f"SELECT {columns} FROM readings WHERE sample {wanted} ORDER BY sample, position"
                )
                stored = np.fromiter(rows, STORED_READING)
                self._read_aps()
            readings = np.empty(len(stored), READING_COLUMNS)
            readings["sample"] = _rows_of(stored["sample"], np.array(list(found), int), "sample")
            for name in READING_NUMBERS:
                readings[name] = stored[name]
            aps = _rows_of(stored["ap"], self._ap_ids, "AP")
            readings["bssid"], readings["ssid"] = self._aps[aps, 1], self._aps[aps, 2]
            readings["frequency_mhz"] = self._aps[aps, 3]
            survey = Survey(np.array(list(found.values()), SAMPLE_COLUMNS), readings)
        if self._spot_checks:
            self._spot_checks.note(list(found), survey.samples)
        return survey

    def _read_aps(self) -> None:
        query = "SELECT id, bssid, ssid, frequency_mhz FROM aps WHERE id > ? ORDER BY id"
        if new := self._database.execute(query, [int(self._ap_ids.max(initial=0))]).fetchall():
            _require_text(text for row in new for text in row[1:3])
            self._aps = np.concatenate([self._aps, np.array(new, object)])
            self._ap_ids = self._aps[:, 0].astype(int)

    def _shared(self, texts: tuple) -> tuple:
        if texts not in self._texts:
            _require_text(iter(texts))
            self._texts[texts] = texts
        return self._texts[texts]


def read_survey_file(path: Path) -> Survey:
    with closing(SurveyReader(path)) as reader:
        return reader.read()


def _rows_of(wanted: np.ndarray, ids: np.ndarray, what: str) -> np.ndarray:
    rows = np.searchsorted(ids, wanted)
    if (np.append(ids, 0)[rows] != wanted).any():
        raise sqlite3.DatabaseError(f"a reading names no {what}")
    return rows


def _require_text(values: Iterator[object]) -> None:
    if not all(isinstance(value, str) for value in values):
        raise sqlite3.DatabaseError("a name is no text")
