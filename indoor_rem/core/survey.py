"""Many samples, as columns: a million readings cost tens of megabytes and no Python objects."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from indoor_rem.core.grid import FloorPlan, overlay
from indoor_rem.core.pose import Pose
from indoor_rem.core.scan import Observation, Reading, Sample, Scan, format_listened, parse_listened

# An unknown stamp, yaw or odometry is NaN. `listened` is as format_listened writes it.
SAMPLE_COLUMNS = np.dtype(
    [(name, object) for name in ("receiver", "run", "listened", "connected")]
    + [(name, np.int64) for name in ("seq", "floor")]
    + [(name, float) for name in ("stamp", "x", "y", "yaw", "z", "odom_x", "odom_y", "odom_yaw")]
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
        ("x", float),
        ("y", float),
    ]
)


@dataclass(frozen=True, eq=False)
class Survey:
    """Samples in the order they were taken. Iterating gives each as a `Sample`."""

    samples: np.ndarray = field(default_factory=lambda: np.empty(0, SAMPLE_COLUMNS))
    readings: np.ndarray = field(default_factory=lambda: np.empty(0, READING_COLUMNS))
    # The SLAM map that each (run, floor) was driven on, oldest first.
    slam_maps: dict[tuple[str, int], FloorPlan] = field(default_factory=dict)

    @classmethod
    def from_samples(cls, samples: Iterable[Sample]) -> "Survey":
        rows: list[tuple] = []
        readings: list[tuple] = []
        for row, (scan, pose, places, run, seq, floor, odom) in enumerate(samples):
            who = (scan.receiver, run, format_listened(scan.listened), scan.connected, seq, floor)
            rows.append((*who, scan.stamp, *pose, *(odom[:3] if odom else (None,) * 3)))
            readings += [(row, *heard, *place) for heard, place in zip(scan.readings, places, strict=True)]
        return cls(np.array(rows, SAMPLE_COLUMNS), np.array(readings, READING_COLUMNS))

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
        bounds = np.searchsorted(self.readings["sample"], np.arange(len(self) + 1))
        for row, start, stop in zip(self.samples, bounds, bounds[1:], strict=False):
            receiver, run, listened, connected, seq, floor, *numbers = row.item()
            stamp, x, y, yaw, z, *odom = (None if math.isnan(number) else number for number in numbers)
            heard = self.readings[start:stop].tolist()
            readings = tuple(Reading(*reading[1:6]) for reading in heard)
            scan = Scan(stamp, readings, receiver, parse_listened(listened), connected)
            places = tuple(reading[6:] for reading in heard)
            odometry = None if odom[0] is None else Pose(*odom)  # type: ignore[arg-type]
            yield Sample(scan, Pose(x, y, yaw, z), places, run, seq, floor, odometry)  # type: ignore[arg-type]

    def observations(self) -> list[Observation]:
        """The scans without their places: what a localizer under test may see."""
        return [Observation(s.scan, s.odom, f"{s.scan.receiver}/{s.run}") for s in self]

    def select(self, keep: np.ndarray) -> "Survey":
        """The samples where the boolean mask `keep` is true."""
        readings = self.readings[keep[self.readings["sample"]]]
        readings["sample"] = (np.cumsum(keep) - 1)[readings["sample"]]
        return replace(self, samples=self.samples[keep], readings=readings)

    @property
    def positions(self) -> np.ndarray:
        """(n, 2): each sample's x and y."""
        return np.column_stack([self.samples["x"], self.samples["y"]])

    @property
    def bssids(self) -> list[str]:
        return sorted(set(self.readings["bssid"]))

    @property
    def floor_plans(self) -> dict[int, FloorPlan]:
        """Each floor's SLAM maps as one, among the runs that have samples here."""
        driven = set(zip(self.samples["run"], self.samples["floor"].tolist(), strict=True))
        plans: dict[int, list[FloorPlan]] = {}
        for (run, floor), plan in self.slam_maps.items():
            if (run, floor) in driven:
                plans.setdefault(floor, []).append(plan)
        return {floor: overlay(plans[floor]) for floor in plans}

    def levels(self, bssids: Sequence[str]) -> np.ndarray:
        """(samples, bssids) in dBm, NaN where not heard."""
        column_of = {bssid: column for column, bssid in enumerate(bssids)}
        columns = np.array([column_of.get(bssid, -1) for bssid in self.readings["bssid"]], int)
        wanted = columns >= 0
        levels = np.full((len(self), len(bssids)), np.nan)
        levels[self.readings["sample"][wanted], columns[wanted]] = self.readings["rssi_dbm"][wanted]
        return levels
