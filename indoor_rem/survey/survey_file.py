"""The survey file: SQLite, with every sample once. docs/survey-file.md describes the format."""

import sqlite3
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np

from indoor_rem.core import FloorPlan, Pose, RemError, Survey
from indoor_rem.core.survey import READING_COLUMNS, SAMPLE_COLUMNS

APPLICATION_ID = 0x52454D31  # "REM1"
FORMAT_VERSION = 1
CHUNK = 5_000  # samples read at a time: a reader makes the writer wait

SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE samples (
    id INTEGER PRIMARY KEY,
    receiver TEXT NOT NULL, run TEXT NOT NULL, listened TEXT NOT NULL, connected TEXT NOT NULL,
    seq INTEGER NOT NULL, floor INTEGER NOT NULL, stamp REAL,
    x REAL NOT NULL, y REAL NOT NULL, yaw REAL, z REAL NOT NULL, odom_x REAL, odom_y REAL, odom_yaw REAL,
    original_x REAL, original_y REAL, original_yaw REAL,
    UNIQUE (receiver, run, seq)
);
CREATE TABLE aps (
    id INTEGER PRIMARY KEY, bssid TEXT NOT NULL, ssid TEXT NOT NULL, frequency_mhz INTEGER NOT NULL,
    UNIQUE (bssid, ssid, frequency_mhz)
);
CREATE TABLE readings (
    sample INTEGER NOT NULL REFERENCES samples, position INTEGER NOT NULL, ap INTEGER NOT NULL REFERENCES aps,
    rssi_dbm REAL NOT NULL, age_s REAL NOT NULL, x REAL NOT NULL, y REAL NOT NULL,
    original_x REAL, original_y REAL,
    PRIMARY KEY (sample, position)
) WITHOUT ROWID;
CREATE TABLE slam_maps (
    run TEXT NOT NULL, floor INTEGER NOT NULL, resolution REAL NOT NULL,
    x REAL NOT NULL, y REAL NOT NULL, yaw REAL, width INTEGER NOT NULL, cells BLOB NOT NULL,
    UNIQUE (run, floor)
);
COMMIT;
"""
SAMPLE_NAMES = SAMPLE_COLUMNS.names or ()
KEY = "receiver = ? AND run = ? AND seq = ?"
STORED_READING = np.dtype(
    [("sample", int), ("ap", int), *((n, float) for n in ("rssi_dbm", "age_s", "x", "y"))]
)


def is_survey_file(path: Path) -> bool:
    """Whether it begins as one, damaged or not. A bag's SQLite file does not."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(72)[68:] == APPLICATION_ID.to_bytes(4, "big")


def read_survey_file(path: Path, original_poses: bool = False) -> Survey:
    with closing(SurveyReader(path, original_poses)) as reader:
        return reader.read()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise RemError(f"cannot use {path}: {error}") from None
    except (sqlite3.DatabaseError, zlib.error) as error:
        raise RemError(f"{path} is damaged or not a survey file ({error}); it was left as it is") from None
    except OSError as error:
        raise RemError(f"cannot write {path}: {error.strerror}") from None


def _connect(path: Path) -> sqlite3.Connection:
    # Even a reader asks to write, so that it can roll back what a killed writer left half done.
    return sqlite3.connect(
        f"{path.resolve().as_uri()}?mode=rw", timeout=60, uri=True, check_same_thread=False
    )


def _is_blank(database: sqlite3.Connection, path: Path) -> bool:
    """True for a new, empty file; False for a survey that this release can read."""
    owner, version, pages = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("application_id", "user_version", "page_count")
    )
    if pages and owner != APPLICATION_ID:
        raise RemError(f"{path} is a database, but not a survey file")
    if version > FORMAT_VERSION:
        raise RemError(
            f"{path} has the newer format {version}, and this release reads {FORMAT_VERSION}: upgrade"
        )
    return not pages


class SurveyReader:
    """Follows a file that may still be growing."""

    def __init__(self, path: Path, original_poses: bool = False) -> None:
        self.path = path
        self._original_poses = original_poses
        self._last_id = self._last_map = 0
        with _explained(path):
            self._database = _connect(path)

    def read(self) -> Survey:
        """What was stored since the last call."""
        with _explained(self.path):
            if _is_blank(self._database, self.path):
                return Survey()
            parts = [Survey(slam_maps=self._slam_maps())]
            while len(part := self._chunk()):
                parts.append(part)
        return Survey.concatenate(parts)

    def close(self) -> None:
        self._database.close()

    def _columns(self, names: tuple[str, ...], movable: tuple[str, ...]) -> str:
        original = movable if self._original_poses else ()
        return ", ".join(f"coalesce(original_{n}, {n})" if n in original else n for n in names)

    def _chunk(self) -> Survey:
        query = self._database.execute
        columns = self._columns(SAMPLE_NAMES, ("x", "y", "yaw"))
        with self._database:
            query("BEGIN")
            rows = query(
                f"SELECT id, {columns} FROM samples WHERE id > ? ORDER BY id LIMIT {CHUNK}", [self._last_id]
            )
            ids, samples, shared = [], [], {}  # type: ignore[var-annotated]
            for row in rows:
                ids.append(row[0])
                samples.append(shared.setdefault(row[1:5], row[1:5]) + row[5:])  # one copy of each text
            if not ids:
                return Survey()
            columns = self._columns(STORED_READING.names or (), ("x", "y"))
            span = "sample BETWEEN ? AND ? ORDER BY sample, position"
            stored = np.fromiter(
                query(f"SELECT {columns} FROM readings WHERE {span}", (ids[0], ids[-1])), STORED_READING
            )
            aps = np.array(query("SELECT * FROM aps ORDER BY id").fetchall(), object).reshape(-1, 4)
        self._last_id = ids[-1]
        readings = np.empty(len(stored), READING_COLUMNS)
        readings["sample"] = np.searchsorted(ids, stored["sample"])
        for name in ("rssi_dbm", "age_s", "x", "y"):
            readings[name] = stored[name]
        if not np.isin(stored["ap"], aps[:, 0].astype(int)).all():
            raise sqlite3.DatabaseError("a reading names no AP")
        heard = aps[np.searchsorted(aps[:, 0].astype(int), stored["ap"])]
        readings["bssid"], readings["ssid"], readings["frequency_mhz"] = heard[:, 1:].T
        return Survey(np.array(samples, SAMPLE_COLUMNS), readings)

    def _slam_maps(self) -> dict[tuple[str, int], FloorPlan]:
        plans = {}
        rows = self._database.execute(
            "SELECT rowid, * FROM slam_maps WHERE rowid > ? ORDER BY rowid", [self._last_map]
        )
        for self._last_map, run, floor, resolution, x, y, yaw, width, cells in rows.fetchall():
            values = np.frombuffer(zlib.decompress(cells), np.int8).reshape(-1, width)
            plans[run, floor] = FloorPlan(values, resolution, Pose(x, y, yaw))
        return plans


class SurveyWriter:
    """Creates the file or resumes it. Each call is one transaction, on disk when it returns.

    The journal is not WAL, so the one file holds everything and can be copied after a crash.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._ap_ids: dict[tuple, int] = {}
        with _explained(path), ExitStack() as stack:
            _lock(stack.enter_context(path.open("ab")).fileno(), path)
            self._database = stack.enter_context(closing(_connect(path)))
            self._is_new = _is_blank(self._database, path)
            if self._is_new:
                self._database.executescript(SCHEMA)
            elif (verdict := self._database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(" ".join(verdict.split()))
            else:  # a folder that cannot hold the journal must fail now, not at the first sample
                self._database.executescript(f"BEGIN; PRAGMA user_version = {FORMAT_VERSION}; ROLLBACK;")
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
            rows = (
                (sample, position, self._ap_id(bssid, ssid, frequency), level, age, x, y)
                for sample, position, (_, bssid, level, ssid, frequency, age, x, y) in _numbered(
                    new, ids[ids > 0]
                )
            )
            self._database.executemany("INSERT INTO readings VALUES (?, ?, ?, ?, ?, ?, ?, NULL, NULL)", rows)
            for (run, floor), plan in survey.slam_maps.items():
                cells = zlib.compress(plan.values.astype(np.int8).tobytes())
                fields = (run, int(floor), plan.resolution, *plan.origin[:3], plan.values.shape[1], cells)
                query("INSERT OR REPLACE INTO slam_maps VALUES (?, ?, ?, ?, ?, ?, ?, ?)", fields)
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
                ((*reading[-2:], sample, position) for sample, position, reading in _numbered(survey, ids)),
            )

    def remove(self, survey: Survey) -> None:
        with self._transaction():
            self._delete(survey)

    def __len__(self) -> int:
        with _explained(self.path):
            return self._database.execute("SELECT count(*) FROM samples").fetchone()[0]

    @contextmanager
    def _transaction(self) -> Iterator:
        try:
            with _explained(self.path), self._database:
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


def _numbered(survey: Survey, ids: np.ndarray) -> Iterator[tuple[int, int, tuple]]:
    """Each reading, after its sample's id and its position in that sample."""
    owners = survey.readings["sample"]
    positions = np.arange(len(owners)) - np.searchsorted(owners, owners)
    for start in range(0, len(owners), CHUNK):
        part = slice(start, start + CHUNK)
        columns = ids[owners[part]], positions[part], survey.readings[part]
        yield from zip(*(column.tolist() for column in columns), strict=True)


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
