"""The survey file's tables, and the steps from each format to the next. See docs/survey-file.md."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from indoor_rem.core import RemError
from indoor_rem.core.survey import SAMPLE_COLUMNS

APPLICATION_ID = 0x52454D31  # "REM1"

# Step n takes a file from format n to n + 1, and an empty file has format 0. A released step never changes.
MIGRATIONS = [
    f"""
PRAGMA application_id = {APPLICATION_ID};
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
""",
    """
ALTER TABLE samples ADD rtt_ms REAL; ALTER TABLE samples ADD loss_pct REAL;
ALTER TABLE samples ADD tx_mbps REAL; ALTER TABLE samples ADD rx_mbps REAL;
ALTER TABLE samples ADD retry_pct REAL; ALTER TABLE samples ADD failed_pct REAL;
ALTER TABLE samples ADD noise_dbm REAL; ALTER TABLE samples ADD busy_pct REAL;
ALTER TABLE samples ADD throughput_mbps REAL;
ALTER TABLE readings ADD width_mhz INTEGER NOT NULL DEFAULT 0; ALTER TABLE readings ADD load_pct REAL;
""",
    """
CREATE INDEX samples_by_stamp ON samples (stamp);
CREATE TABLE map_images (id INTEGER PRIMARY KEY AUTOINCREMENT, cells BLOB NOT NULL);
INSERT INTO map_images (cells) SELECT DISTINCT cells FROM slam_maps;
ALTER TABLE slam_maps RENAME TO old_slam_maps;
CREATE TABLE slam_maps (
    run TEXT NOT NULL, floor INTEGER NOT NULL, resolution REAL NOT NULL,
    x REAL NOT NULL, y REAL NOT NULL, yaw REAL, width INTEGER NOT NULL,
    image INTEGER NOT NULL REFERENCES map_images,
    UNIQUE (run, floor)
);
INSERT INTO slam_maps (rowid, run, floor, resolution, x, y, yaw, width, image)
    SELECT old.rowid, run, floor, resolution, x, y, yaw, width, map_images.id
    FROM old_slam_maps AS old JOIN map_images USING (cells);
DROP TABLE old_slam_maps;
""",
]

SAMPLE_NAMES = SAMPLE_COLUMNS.names or ()
READING_NUMBERS = ("rssi_dbm", "age_s", "width_mhz", "load_pct", "x", "y", "original_x", "original_y")
# SQLite lets any cell hold any type, so a file that was edited or damaged can raise these as it is read.
DAMAGE = (sqlite3.DatabaseError, zlib.error, ValueError, TypeError, OverflowError)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise RemError(f"cannot use {path}: {error}") from None
    except DAMAGE as error:
        raise RemError(f"{path} is damaged or not a survey file ({error}); it was left as it is") from None
    except OSError as error:
        raise RemError(f"cannot write {path}: {error.strerror}") from None


def connect(path: Path) -> sqlite3.Connection:
    # Even a reader asks to write, so that it can roll back what a killed writer left half done.
    return sqlite3.connect(
        f"{path.resolve().as_uri()}?mode=rw", timeout=60, uri=True, check_same_thread=False
    )


def is_survey_file(path: Path) -> bool:
    """Whether it begins as one, damaged or not. A bag's SQLite file does not."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(72)[68:] == APPLICATION_ID.to_bytes(4, "big")


def format_of(database: sqlite3.Connection, path: Path) -> int:
    """Raises RemError unless the file is empty, or a survey that this release can read."""
    owner, version, pages = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("application_id", "user_version", "page_count")
    )
    if pages and owner != APPLICATION_ID:
        raise RemError(f"{path} is a database, but not a survey file")
    if version > len(MIGRATIONS):
        raise RemError(
            f"{path} has the newer format {version}, and this release reads {len(MIGRATIONS)}: upgrade"
        )
    return version


def migrate(database: sqlite3.Connection, version: int) -> None:
    """From `version` to the newest format, in one transaction: a failure leaves the file as it was."""
    steps = "".join(MIGRATIONS[version:])
    with database:
        database.executescript(f"BEGIN; {steps} PRAGMA user_version = {len(MIGRATIONS)}; COMMIT;")
