"""The survey file: SQLite, with every sample once. docs/survey-file.md describes the format."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np

from indoor_rem.core import FloorPlan, Observation, RemError, Survey
from indoor_rem.survey.file_format import (
    MIGRATIONS,
    READING_NUMBERS,
    SAMPLE_NAMES,
    connect,
    explained,
    format_of,
    migrate,
)
from indoor_rem.survey.readers import ReadOptions
from indoor_rem.survey.stored_plans import StoredPlans, store_plans
from indoor_rem.survey.survey_reader import read_survey_file

__all__ = ["SurveyWriter", "read_scans", "read_survey", "read_survey_file"]

CHUNK = 5_000  # readings made into Python objects at a time
KEY = "receiver = ? AND run = ? AND seq = ?"
AP_NAMES = ("bssid", "ssid", "frequency_mhz")


def read_survey(path: Path, _options: ReadOptions) -> Survey:
    return read_survey_file(path)


def read_scans(path: Path, _options: ReadOptions) -> list[Observation]:
    return read_survey_file(path).observations()


class SurveyWriter:
    """Creates the file, or migrates and resumes it. Each call is one transaction, on disk when it returns.

    The journal is not WAL, so the one file holds everything and can be copied after a crash.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._ap_ids: dict[tuple, int] = {}
        with explained(path), ExitStack() as stack:
            _lock(stack.enter_context(path.open("ab")).fileno(), path)
            self._database = stack.enter_context(closing(connect(path)))
            version = format_of(self._database, path)
            self._is_new = not version
            if version and (verdict := self._database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(" ".join(verdict.split()))
            if version < len(MIGRATIONS):
                migrate(self._database, version)
            else:  # a folder that cannot hold the journal must fail now, not at the first sample
                self._database.executescript(f"BEGIN; PRAGMA user_version = {version}; ROLLBACK;")
            with self._database:  # samples that were deleted by hand leave readings, whose ids would recur
                self._database.execute(
                    "DELETE FROM readings WHERE sample > (SELECT ifnull(max(id), 0) FROM samples)"
                )
            self._opened = stack.pop_all()

    def __enter__(self) -> "SurveyWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self, remove_if_empty: bool = False) -> None:
        """`remove_if_empty` only ever removes a file that this writer made."""
        unwanted = remove_if_empty and self._is_new and not len(self)
        self._opened.close()
        if unwanted:
            self.path.unlink()

    def add(self, survey: Survey, overwrite: bool = False) -> Survey:
        """Store the samples and SLAM maps. A sample that is there already stays, unless `overwrite`.

        Returns the samples that were written.
        """
        insert = (
            f"INSERT INTO samples ({', '.join(SAMPLE_NAMES)}) VALUES ({', '.join('?' * len(SAMPLE_NAMES))}) "
            "ON CONFLICT (receiver, run, seq) DO NOTHING"
        )
        with self._transaction() as query:
            if overwrite:
                self._delete(survey)
            cursors = (query(insert, row) for row in survey.samples.tolist())
            ids = np.array([cursor.lastrowid if cursor.rowcount else 0 for cursor in cursors], int)
            new = survey if ids.all() else survey.select(ids > 0)
            self._database.executemany(
                f"INSERT INTO readings ({', '.join(READING_NUMBERS)}, sample, position, ap) "
                f"VALUES ({'?, ' * len(READING_NUMBERS)}?, ?, ?)",
                (
                    (*numbers, *key, self._ap_id(*ap))
                    for key, numbers, ap in _keyed(new, ids[ids > 0], READING_NUMBERS, AP_NAMES)
                ),
            )
            if survey.slam_maps:
                store_plans(self._database, survey.slam_maps)
        return new

    def repose(self, survey: Survey) -> None:
        """Give stored samples the poses that they have in `survey`. Their first poses are kept too."""
        with self._transaction():
            ids = self._ids(survey)
            poses = survey.samples[["x", "y", "yaw"]].tolist()
            self._database.executemany(
                f"UPDATE samples SET {_moving('x', 'y', 'yaw')} WHERE id = ?",
                [(*pose, row) for pose, row in zip(poses, ids.tolist(), strict=True)],
            )
            self._database.executemany(
                f"UPDATE readings SET {_moving('x', 'y')} WHERE sample = ? AND position = ?",
                ((*place, *key) for key, place in _keyed(survey, ids, ("x", "y"))),
            )

    def slam_map(self, run: str, floor: int) -> FloorPlan | None:
        with explained(self.path):
            return StoredPlans().of_run(self._database, (run, floor))

    def remove(self, survey: Survey) -> None:
        with self._transaction():
            self._delete(survey)

    def __len__(self) -> int:
        with explained(self.path):
            return self._database.execute("SELECT count(*) FROM samples").fetchone()[0]

    @contextmanager
    def _transaction(self) -> Iterator:
        try:
            with explained(self.path), self._database:
                yield self._database.execute
        except RemError:
            self._ap_ids.clear()  # new ones were rolled back
            raise

    def _ids(self, survey: Survey) -> np.ndarray:
        """0 for a sample that is not stored."""
        keys = survey.samples[["receiver", "run", "seq"]].tolist()
        found = (
            self._database.execute(f"SELECT id FROM samples WHERE {KEY}", key).fetchone() for key in keys
        )
        return np.array([row[0] if row else 0 for row in found], int)

    def _delete(self, survey: Survey) -> None:
        ids = [[row] for row in self._ids(survey).tolist() if row]
        self._database.executemany("DELETE FROM readings WHERE sample = ?", ids)
        self._database.executemany("DELETE FROM samples WHERE id = ?", ids)

    def _ap_id(self, *ap: object) -> int:
        if ap not in self._ap_ids:
            self._database.execute("INSERT OR IGNORE INTO aps VALUES (NULL, ?, ?, ?)", ap)
            find = "SELECT id FROM aps WHERE bssid = ? AND ssid = ? AND frequency_mhz = ?"
            self._ap_ids[ap] = self._database.execute(find, ap).fetchone()[0]
        return self._ap_ids[ap]


def _moving(*names: str) -> str:
    return ", ".join(f"original_{name} = coalesce(original_{name}, {name}), {name} = ?" for name in names)


def _keyed(survey: Survey, ids: np.ndarray, *groups: tuple[str, ...]) -> Iterator[tuple]:
    """For each reading: its sample's id with its position there, then each of these groups of its columns."""
    owners = survey.readings["sample"]
    keys = np.column_stack([ids[owners], np.arange(len(owners)) - np.searchsorted(owners, owners)])
    tables = [keys, *(survey.readings[list(names)] for names in groups)]
    for start in range(0, len(owners), CHUNK):
        yield from zip(*(table[start : start + CHUNK].tolist() for table in tables), strict=True)


def _lock(descriptor: int, path: Path) -> None:
    # Only on Linux, where the nodes run, is flock independent of SQLite's own locks.
    if sys.platform == "linux":
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RemError(
                f"{path} is being recorded by another process; stop it, or name another file"
            ) from None
