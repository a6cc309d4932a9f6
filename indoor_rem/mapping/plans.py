"""The plan that each floor's layers stay inside."""

from collections.abc import Mapping

from indoor_rem.core import FloorPlan, Survey
from indoor_rem.core.grid import overlay


class Plans:
    def __init__(self, given: Mapping[int, FloorPlan]) -> None:
        self._given = dict(given)
        self._driven: set[tuple[str, int]] = set()  # runs and floors
        self._slam_maps: dict[tuple[str, int], FloorPlan] = {}
        self._overlays: dict[int, FloorPlan | None] = {}

    def add(self, survey: Survey) -> None:
        """A run's SLAM map replaces its own earlier one, and may come before or after its samples."""
        driven = set(survey.samples[["run", "floor"]].tolist()) - self._driven
        changed = {key for key, plan in survey.slam_maps.items() if plan is not self._slam_maps.get(key)}
        for _, floor in driven | changed:
            self._overlays.pop(floor, None)
        self._driven |= driven
        self._slam_maps.update(survey.slam_maps)

    def of(self, floor: int) -> FloorPlan | None:
        """The given plan, or else the SLAM maps of the runs that drove the floor, as one."""
        if floor in self._given:
            return self._given[floor]
        if floor not in self._overlays:
            plans = [plan for key, plan in self._slam_maps.items() if key[1] == floor and key in self._driven]
            self._overlays[floor] = overlay(plans) if plans else None
        return self._overlays[floor]
