"""A building to simulate: its floors and its access points."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from indoor_rem.core import AccessPoint, FloorPlan, Pose, RemError
from indoor_rem.core.grid import FREE, OCCUPIED, UNKNOWN

Box = tuple[float, float, float, float]  # x and y of the lowest corner, then of the highest

MARGIN_M = 0.5  # of unknown ground around a drawn plan, as around a SLAM map


@dataclass(frozen=True, eq=False)
class Site:
    """The same site always has the same radio field."""

    floor_plans: Mapping[int, FloorPlan]
    aps: tuple[AccessPoint, ...]  # each placed in the map frame of its own floor
    # Where each floor's map frame lies in the building; floors left out are aligned with it.
    floor_origins: Mapping[int, Pose] = field(default_factory=dict)
    seed: int = 0  # of the shadowing
    shadowing_db: float = 3.0  # its standard deviation

    def __post_init__(self) -> None:
        if not self.aps:
            raise RemError("there is no access point to simulate; list at least one, with its x and y")
        for ap in self.aps:
            if ap.position is None:
                raise RemError(f"access point {ap.bssid} has no position; give it an x and a y")

    @property
    def network(self) -> str:
        """The SSID that the robot connects to: the first AP's."""
        return self.aps[0].ssid

    @property
    def bssids(self) -> list[str]:
        return [ap.bssid for ap in self.aps]

    @property
    def ap_positions(self) -> dict[str, AccessPoint]:
        return {ap.bssid: ap for ap in self.aps}

    def plan(self, floor: int) -> FloorPlan:
        if floor not in self.floor_plans:
            raise RemError(f"the simulated site has no floor {floor}, only {sorted(self.floor_plans)}")
        return self.floor_plans[floor]

    def positions_seen_from(self, floor: int) -> np.ndarray:
        """(aps, 2): every AP, whatever its floor, in this floor's map frame."""
        aligned = Pose(0.0, 0.0, 0.0)
        here = self.floor_origins.get(floor, aligned).inverse()
        frames = [here.compose(self.floor_origins.get(ap.floor, aligned)) for ap in self.aps]
        return np.array(
            [frame.apply(np.array(ap.position)) for frame, ap in zip(frames, self.aps, strict=True)]
        )


def outer_walls(width: float, height: float, thickness: float = 0.1) -> list[Box]:
    """Around the floor from (0, 0) to (width, height)."""
    right, top = width + thickness, height + thickness
    return [
        (-thickness, -thickness, right, 0.0),
        (-thickness, height, right, top),
        (-thickness, 0.0, 0.0, height),
        (width, 0.0, right, height),
    ]


def draw_plan(walls: Iterable[Box], resolution: float = 0.05) -> FloorPlan:
    """Free ground within the walls' bounding box, and unknown ground around it."""
    corners = np.reshape(list(walls), (-1, 2, 2))
    low = corners.min(axis=(0, 1))
    cells = np.rint((corners - low) / resolution).astype(int)
    values = np.full(cells.max(axis=(0, 1))[::-1], FREE, np.int8)
    for (left, bottom), (right, top) in cells:
        values[bottom:top, left:right] = OCCUPIED
    margin = round(MARGIN_M / resolution)
    x, y = np.round(low - margin * resolution, 6).tolist()
    return FloorPlan(np.pad(values, margin, constant_values=UNKNOWN), resolution, Pose(x, y, 0.0))
