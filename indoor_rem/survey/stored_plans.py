"""The SLAM maps in a survey file. One that many runs drove on is stored once, and held once."""

import sqlite3
import zlib
from collections.abc import Mapping
from weakref import WeakValueDictionary

import numpy as np

from indoor_rem.core import FloorPlan, Pose
from indoor_rem.core.pieces import Key

COLUMNS = "resolution, x, y, yaw, width, image"


class StoredPlans:
    def __init__(self) -> None:
        self._held: WeakValueDictionary[tuple, FloorPlan] = WeakValueDictionary()

    def since(self, database: sqlite3.Connection, last: int) -> tuple[dict[Key, FloorPlan], int]:
        """Those after the row `last`, oldest first, and the last row now."""
        query = f"SELECT rowid, run, floor, {COLUMNS} FROM slam_maps WHERE rowid > ? ORDER BY rowid"
        with database:
            database.execute("BEGIN")
            rows = database.execute(query, [last]).fetchall()
            plans = {(row[1], row[2]): self._plan(database, row[3:]) for row in rows}
        return plans, rows[-1][0] if rows else last

    def of_run(self, database: sqlite3.Connection, key: Key) -> FloorPlan | None:
        row = database.execute(f"SELECT {COLUMNS} FROM slam_maps WHERE run = ? AND floor = ?", key).fetchone()
        return self._plan(database, row) if row else None

    def _plan(self, database: sqlite3.Connection, row: tuple) -> FloorPlan:
        if (plan := self._held.get(row)) is None:
            resolution, x, y, yaw, width, image = row
            (cells,) = database.execute("SELECT cells FROM map_images WHERE id = ?", [image]).fetchone()
            values = np.frombuffer(zlib.decompress(cells), np.int8).reshape(-1, width)
            plan = self._held[row] = FloorPlan(values, resolution, Pose(x, y, yaw)).checked()
        return plan


def store_plans(database: sqlite3.Connection, plans: Mapping[Key, FloorPlan]) -> None:
    """Each replaces its run's earlier one."""
    images = {plan: _image(database, plan) for plan in dict.fromkeys(plans.values())}
    database.executemany(
        f"INSERT OR REPLACE INTO slam_maps (run, floor, {COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (run, int(floor), plan.resolution, *plan.origin[:3], plan.values.shape[1], images[plan])
            for (run, floor), plan in plans.items()
        ],
    )
    database.execute("DELETE FROM map_images WHERE id NOT IN (SELECT image FROM slam_maps)")


def _image(database: sqlite3.Connection, plan: FloorPlan) -> int | None:
    cells = zlib.compress(plan.values.astype(np.int8).tobytes())
    same = "SELECT id FROM map_images WHERE length(cells) = ? AND cells = ?"
    if row := database.execute(same, (len(cells), cells)).fetchone():
        return row[0]
    return database.execute("INSERT INTO map_images (cells) VALUES (?)", [cells]).lastrowid
