"""Which plan each floor has. Every part that needs a plan asks here."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from indoor_rem.core.grid import UNKNOWN, FloorPlan
from indoor_rem.core.pose import Pose

if TYPE_CHECKING:
    from indoor_rem.core.survey import Survey

MAX_OVERLAY_CELLS = 25_000_000


class FloorPlans(Mapping[int, FloorPlan]):
    """By floor: the plan that the user gave, or else the SLAM maps of the runs that drove it, as one."""

    def __init__(self, survey: "Survey | None" = None, given: Mapping[int, FloorPlan] | None = None) -> None:
        self._given = dict(given or {})
        self._driven: set[tuple[str, int]] = set()  # runs and floors
        self._slam_maps: dict[tuple[str, int], FloorPlan] = {}
        self._parts: dict[int, list[FloorPlan]] = {floor: [plan] for floor, plan in self._given.items()}
        self._merged: dict[int, list[FloorPlan]] = {}  # what each floor's plan was made of
        if survey is not None:
            self.add(survey)

    def add(self, survey: "Survey") -> None:
        """A run's SLAM map replaces its own earlier one, and may come before or after its samples."""
        driven = set(survey.samples[["run", "floor"]].tolist()) - self._driven
        changed = {key for key, plan in survey.slam_maps.items() if plan is not self._slam_maps.get(key)}
        self._driven |= driven
        self._slam_maps.update(survey.slam_maps)
        for floor in {floor for _, floor in driven | changed} - self._given.keys():
            usable = [key for key in self._slam_maps if key[1] == floor and key in self._driven]
            parts = list(dict.fromkeys(self._slam_maps[key] for key in reversed(usable)))[::-1]
            if parts and parts != self._merged.get(floor):
                self._parts[floor] = self._merged[floor] = parts

    def __getitem__(self, floor: int) -> FloorPlan:
        self._parts[floor] = [overlay(self._parts[floor])]  # merged once, when first needed
        return self._parts[floor][0]

    def __iter__(self) -> Iterator[int]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)


def overlay(plans: list[FloorPlan]) -> FloorPlan:
    """One plan that knows all that these know; where they differ, the later one wins."""
    last = plans[-1]
    if len(plans) == 1:
        return last
    size = last.resolution
    corners = np.vstack([plan.corners() for plan in plans])
    cells = np.round(last.origin.inverse().apply(corners) / size).astype(int)
    low, high = cells.min(axis=0), cells.max(axis=0)
    if np.prod(high - low) > MAX_OVERLAY_CELLS:
        return last
    origin = last.origin.compose(Pose(float(low[0] * size), float(low[1] * size), 0.0))
    whole = FloorPlan(np.full((high - low)[::-1], UNKNOWN, np.int8), size, origin)
    for plan in plans:
        aligned = (
            plan.values.shape == whole.values.shape and plan.resolution == size and plan.origin == last.origin
        )
        values = plan.values if aligned else plan.at(whole.centres(), UNKNOWN).reshape(whole.values.shape)
        np.copyto(whole.values, values, where=values != UNKNOWN)
    return whole
