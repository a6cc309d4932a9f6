"""Many samples, as columns: a million readings cost tens of megabytes and no Python objects."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, pairwise
from operator import attrgetter
from typing import Any

import numpy as np

from indoor_rem.core.arrays import spans
from indoor_rem.core.floor_plans import FloorPlans
from indoor_rem.core.grid import FloorPlan
from indoor_rem.core.link import measurement
from indoor_rem.core.link_stats import LinkStats
from indoor_rem.core.pose import Pose
from indoor_rem.core.sample import Observation, Sample
from indoor_rem.core.scan import LINK, Reading, format_listened, parse_listened

BATCH = 1_000  # samples

# An unknown stamp, yaw, odometry or statistic is NaN. `listened` is as format_listened writes it.
# In both tables, the `original_` columns hold the place as first recorded, and are NaN until it is moved.
SAMPLE_COLUMNS = np.dtype(
    [(name, object) for name in ("receiver", "run", "listened", "connected")]
    + [(name, np.int64) for name in ("seq", "floor")]
    + [(name, float) for name in ("stamp", "x", "y", "yaw", "z", "odom_x", "odom_y", "odom_yaw")]
    + [(name, float) for name in ("original_x", "original_y", "original_yaw")]
    + [(name, float) for name in LinkStats._fields]
)
# `sample` is a row of the samples, and never decreases.
READING_COLUMNS = np.dtype(
    [
        ("sample", np.int32),
        ("bssid", object),
        ("rssi_dbm", float),
        ("ssid", object),
        ("frequency_mhz", np.int32),
        ("age_s", float),
        ("width_mhz", np.int16),
        ("load_pct", np.float32),
        ("x", float),
        ("y", float),
        ("original_x", float),
        ("original_y", float),
    ]
)


def blank_rows(count: int, columns: np.dtype) -> np.ndarray:
    """Rows of SAMPLE_COLUMNS or READING_COLUMNS with no move and no statistic, and otherwise zero."""
    rows = np.zeros(count, columns)
    for name in _movable(rows):
        rows[f"original_{name}"] = np.nan
    for name in LinkStats._fields if columns == SAMPLE_COLUMNS else ["load_pct"]:
        rows[name] = np.nan
    return rows


def _movable(rows: np.ndarray) -> list[str]:
    return [name for name in ("x", "y", "yaw") if name in (rows.dtype.names or ())]


def _columns_of(records: Sequence, *names: str) -> dict[str, list]:
    return {name: list(map(attrgetter(name), records)) for name in names}


def _filled(columns: np.dtype, count: int, **values: Sequence) -> np.ndarray:
    rows = blank_rows(count, columns)
    for name, column in values.items():
        rows[name] = column
    return rows


@dataclass(frozen=True, eq=False)
class Survey:
    """Samples in the order they were taken. Iterating gives each as a `Sample`."""

    samples: np.ndarray = field(default_factory=lambda: np.empty(0, SAMPLE_COLUMNS))
    readings: np.ndarray = field(default_factory=lambda: np.empty(0, READING_COLUMNS))
    # The SLAM map that each (run, floor) was driven on, oldest first.
    slam_maps: dict[tuple[str, int], FloorPlan] = field(default_factory=dict)

    @classmethod
    def from_samples(cls, samples: Iterable[Sample]) -> "Survey":
        """The samples may be made as they are needed; few are held at a time."""
        remaining = iter(samples)
        parts = list(map(cls._of_batch, iter(lambda: list(islice(remaining, BATCH)), [])))
        return parts[0] if len(parts) == 1 else cls.concatenate(parts)

    @classmethod
    def _of_batch(cls, taken: list[Sample]) -> "Survey":
        heard = [reading for sample in taken for reading in sample.scan.readings]
        rows = _filled(
            SAMPLE_COLUMNS,
            len(taken),
            listened=[format_listened(sample.scan.listened) for sample in taken],
            **_columns_of(taken, "run", "seq", "floor"),
            **_columns_of([sample.scan for sample in taken], "stamp", "receiver", "connected"),
            **_columns_of([sample.scan.stats for sample in taken], *LinkStats._fields),
            **_columns_of([sample.pose for sample in taken], *Pose._fields),
            **{f"odom_{name}": [getattr(s.odom, name, None) for s in taken] for name in ("x", "y", "yaw")},
        )
        readings = _filled(READING_COLUMNS, len(heard), **_columns_of(heard, *Reading._fields))
        readings["sample"] = np.repeat(np.arange(len(taken)), [len(sample.places) for sample in taken])
        readings["x"], readings["y"] = np.reshape([xy for sample in taken for xy in sample.places], (-1, 2)).T
        return cls(rows, readings)

    @classmethod
    def concatenate(cls, parts: Sequence["Survey"]) -> "Survey":
        if not parts:
            return cls()
        readings = np.concatenate([part.readings for part in parts])
        first_rows = np.cumsum([0, *map(len, parts[:-1])], dtype=np.int32)
        readings["sample"] += np.repeat(first_rows, [len(part.readings) for part in parts])
        slam_maps = {key: plan for part in parts for key, plan in part.slam_maps.items()}
        return cls(np.concatenate([part.samples for part in parts]), readings, slam_maps)

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[Sample]:
        bounds = self._first_readings
        names = self.samples.dtype.names or ()
        heard, places = self.readings[list(Reading._fields)], self.readings[["x", "y"]]
        for values, start, stop in zip(self.samples, bounds, bounds[1:], strict=False):
            row: dict[str, Any] = {
                name: None if isinstance(value, float) and math.isnan(value) else value
                for name, value in zip(names, values.item(), strict=True)
            }
            readings = tuple(
                Reading._make([*fields, None if math.isnan(load) else load])
                for *fields, load in heard[start:stop].tolist()
            )
            stats = LinkStats(*(row[name] for name in LinkStats._fields))
            listened = parse_listened(row["listened"])
            yield Sample(
                scan=measurement(row["stamp"], readings, row["receiver"], listened, row["connected"], stats),
                pose=Pose(row["x"], row["y"], row["yaw"], row["z"]),
                places=tuple(places[start:stop].tolist()),
                run=row["run"],
                seq=row["seq"],
                floor=row["floor"],
                odom=None if row["odom_x"] is None else Pose(row["odom_x"], row["odom_y"], row["odom_yaw"]),
            )

    def observations(self) -> list[Observation]:
        """The scans without their places: what a localizer under test may see."""
        return [Observation(s.scan, s.odom, f"{s.scan.receiver}/{s.run}") for s in self]

    def select(self, keep: np.ndarray) -> "Survey":
        """The samples where the boolean mask `keep` is true."""
        readings = self.readings[keep[self.readings["sample"]]]
        readings["sample"] = (np.cumsum(keep) - 1)[readings["sample"]]
        return replace(self, samples=self.samples[keep], readings=readings)

    def take(self, rows: np.ndarray) -> "Survey":
        """The samples of these rows, in this order. It costs only what it takes."""
        heard, new_owners = spans(self._first_readings[rows], self._first_readings[rows + 1])
        readings = self.readings[heard]
        readings["sample"] = new_owners
        return replace(self, samples=self.samples[rows], readings=readings)

    def of_aps(self, bssids: Collection[str]) -> "Survey":
        """With only their readings."""
        is_kept = np.fromiter(map(set(bssids).__contains__, self.readings["bssid"]), bool, len(self.readings))
        return self if is_kept.all() else replace(self, readings=self.readings[is_kept])

    def rows_by_run(self) -> dict[tuple[str, int], np.ndarray]:
        """The rows of each run and floor, in the order of their first samples."""
        runs, floors = self.samples["run"], self.samples["floor"]
        starts = np.flatnonzero(np.r_[len(self) > 0, (runs[1:] != runs[:-1]) | (floors[1:] != floors[:-1])])
        parts = defaultdict(list)
        for start, stop in pairwise([*starts.tolist(), len(self)]):
            parts[runs[start], int(floors[start])].append(np.arange(start, stop))
        return {key: np.concatenate(rows) for key, rows in parts.items()}

    @cached_property
    def _first_readings(self) -> np.ndarray:
        """The row at which each sample's readings begin, and one more for the end."""
        return np.searchsorted(self.readings["sample"], np.arange(len(self) + 1))

    @property
    def positions(self) -> np.ndarray:
        """(n, 2): each sample's x and y."""
        return np.column_stack([self.samples["x"], self.samples["y"]])

    @property
    def bssids(self) -> list[str]:
        return sorted(set(self.readings["bssid"]))

    @property
    def floor_plans(self) -> FloorPlans:
        return FloorPlans(self)

    @property
    def is_link(self) -> np.ndarray:
        """For each sample, whether it is a `Link` and not a `Scan`."""
        return self.samples["listened"] == LINK

    @property
    def is_moved(self) -> np.ndarray:
        """For each sample, whether it was moved after it was recorded."""
        return ~np.isnan(self.samples["original_x"])

    def as_recorded(self) -> "Survey":
        """With every sample back where it was first recorded."""
        samples, readings = self.samples.copy(), self.readings.copy()
        for rows in (samples, readings):
            for name in _movable(rows):
                np.copyto(rows[name], rows[f"original_{name}"], where=~np.isnan(rows[f"original_{name}"]))
                rows[f"original_{name}"] = np.nan
        return replace(self, samples=samples, readings=readings)

    def moved_from(self, before: "Survey", placed: np.ndarray | bool = False) -> "Survey":
        """These samples, remembering where `before`, which has the same ones, first recorded them.

        Those that are `placed` count as moved even if they stayed put.
        """
        first = before.as_recorded()
        now, then = (np.nan_to_num(np.column_stack([s.positions, s.samples["yaw"]])) for s in (self, first))
        moved = (now != then).any(axis=1) | placed
        samples, readings = self.samples.copy(), self.readings.copy()
        for rows, old, mask in (
            (samples, first.samples, moved),
            (readings, first.readings, moved[readings["sample"]]),
        ):
            for name in _movable(rows):
                rows[f"original_{name}"] = np.where(mask, old[name], np.nan)
        return replace(self, samples=samples, readings=readings)

    def link_levels(self) -> np.ndarray:
        """For each sample, the dBm of the AP that the receiver held; NaN if it has none."""
        owners = self.readings["sample"]
        is_held = self.is_link[owners] | (self.readings["bssid"] == self.samples["connected"][owners])
        levels = np.full(len(self), np.nan)
        levels[owners[is_held]] = self.readings["rssi_dbm"][is_held]
        return levels

    def levels(self, bssids: Sequence[str]) -> np.ndarray:
        """(samples, bssids) in dBm, NaN where not heard."""
        column_of = {bssid: column for column, bssid in enumerate(bssids)}
        columns = np.array([column_of.get(bssid, -1) for bssid in self.readings["bssid"]], int)
        wanted = columns >= 0
        levels = np.full((len(self), len(bssids)), np.nan)
        levels[self.readings["sample"][wanted], columns[wanted]] = self.readings["rssi_dbm"][wanted]
        return levels
