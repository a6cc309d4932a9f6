"""What a coverage map means: how much is covered, where it fails, and where to drive next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from indoor_rem.analysis.drive_next import drive_next, is_too_weak
from indoor_rem.analysis.zones import Zone, patches
from indoor_rem.core import FloorPlan, Grid, RemError
from indoor_rem.core.grid import FREE, SILENT_DBM, UNKNOWN
from indoor_rem.core.requirements import DROP_DBM
from indoor_rem.mapping.radio_map import Coverage
from indoor_rem.planning.drivable import CLEARANCE_M, drivable_regions, pooled, reachable_from
from indoor_rem.planning.goals import Goals
from indoor_rem.planning.needs import Known

SEVERITIES = ("weak", "link likely to drop", "nothing heard")
MAX_PLAN_CELLS = 4_000_000
MIN_ON_PLAN = 0.5  # share of the driven ground


@dataclass(frozen=True, eq=False)
class Findings:
    """Areas are of floor: with a plan, walls and unknown space do not count."""

    surveyed_m2: float
    unsurveyed_m2: float
    weak_m2: float  # below the threshold
    no_roam_m2: float | None  # covered by one device only; None when the survey cannot say
    covered: np.ndarray  # masks, laid out as the coverage's grids
    weak: np.ndarray
    no_roam: np.ndarray
    dead_zones: list[Zone]  # these two have the largest first
    no_roam_zones: list[Zone]
    drive_next: list[Zone]  # unsurveyed ground; failing that, the spot whose verdict is least certain

    @property
    def covered_share(self) -> float | None:
        return 1 - self.weak_m2 / self.surveyed_m2 if self.surveyed_m2 else None

    @property
    def zones(self) -> dict[str, list[Zone]]:
        return {"weak": self.dead_zones, "no_roam": self.no_roam_zones, "drive_next": self.drive_next}


class FloorArea:
    """The floor that could be surveyed: a plan's free space, or else what the drives enclose."""

    def __init__(
        self, floor: int, coverages: Sequence[Coverage], plan: FloorPlan | None, driven: np.ndarray
    ) -> None:
        layer = coverages[0].strongest
        if plan is None:
            surveyed = np.any([np.isfinite(coverage.strongest.values) for coverage in coverages], axis=0)
            self.free_in_layers = self.reachable = ndimage.binary_fill_holes(surveyed)
            self.free = Grid(self.free_in_layers, layer.resolution, layer.origin)
            plan = FloorPlan(
                np.where(self.free.values, FREE, UNKNOWN).astype(np.int8), layer.resolution, layer.origin
            )
        else:
            if (on_plan := plan.is_known(driven).mean()) < MIN_ON_PLAN:
                raise RemError(
                    f"the plan of floor {floor} holds only {on_plan:.0%} of the ground that was driven; "
                    "give the map that the robot drove on, with --floor-plan"
                )
            self.free_in_layers = plan.is_free(layer.centres()).reshape(layer.values.shape)
            plan = coarsened(plan)
            self.free = Grid(plan.values == FREE, plan.resolution, plan.origin)
            drivable = reachable_from(drivable_regions(plan, CLEARANCE_M), driven)
            margin = math.ceil(CLEARANCE_M / plan.resolution) + 1
            self.reachable = ndimage.binary_dilation(drivable, iterations=2 * margin, mask=self.free.values)
        self.driven = driven
        self.goals = Goals()  # of every view of the floor, which share its graph
        self.goals.plan = plan
        self.free_points = self.free.centres()[self.free.values.ravel()]

    def unsurveyed(self, layer: Grid) -> np.ndarray:
        """A mask laid out as `free`."""
        mask = self.free.values.copy()
        mask[self.free.values] = np.isnan(layer.at(self.free_points, np.nan))
        return mask


def coarsened(plan: FloorPlan) -> FloorPlan:
    """The plan in at most about MAX_PLAN_CELLS cells. Thin walls survive."""
    return pooled(plan, math.ceil(math.sqrt(plan.values.size / MAX_PLAN_CELLS)))


def find(
    coverage: Coverage, area: FloorArea, threshold_dbm: float, roaming: bool, drop_dbm: float = DROP_DBM
) -> Findings:
    """`roaming` is false for a survey that never listened for a second AP."""
    strongest, second = coverage.strongest, coverage.second
    free = area.free_in_layers
    surveyed = np.isfinite(strongest.values) & free
    below = strongest.values < threshold_dbm
    alone = (strongest.values >= threshold_dbm) & (second.values < threshold_dbm) & roaming
    weak, no_roam = below & free, alone & free
    unsurveyed = area.unsurveyed(strongest)
    severity = below * (1 + (strongest.values < drop_dbm).astype(np.int8) + (strongest.values <= SILENT_DBM))
    cell_m2 = strongest.resolution**2
    return Findings(
        surveyed_m2=surveyed.sum() * cell_m2,
        unsurveyed_m2=unsurveyed.sum() * area.free.resolution**2,
        weak_m2=weak.sum() * cell_m2,
        no_roam_m2=no_roam.sum() * cell_m2 if roaming else None,
        covered=surveyed & ~weak,
        weak=weak,
        no_roam=no_roam,
        dead_zones=_zones(severity, free, strongest, "D", coverage, SEVERITIES),
        no_roam_zones=_zones(alone.astype(np.int8), free, second, "R", coverage, ["no second AP"]),
        drive_next=_drive_next(coverage, area, unsurveyed, threshold_dbm, drop_dbm),
    )


def _drive_next(
    coverage: Coverage, area: FloorArea, unsurveyed: np.ndarray, threshold_dbm: float, drop_dbm: float
) -> list[Zone]:
    goals = area.goals
    goals.known = Known(coverage.strongest, coverage.uncertainty, area.driven, threshold_dbm)
    gaps = patches(unsurveyed, area.reachable, area.free, "N", split=False)
    too_weak = np.zeros_like(area.free.values)
    if gaps:
        link = coverage.grids.get("link", coverage.strongest)
        levels = [layer.at(area.free_points, np.nan) for layer in (coverage.strongest, link)]
        too_weak[area.free.values] = is_too_weak(np.fmin(*levels), drop_dbm)
    return drive_next(goals, gaps, area.free, too_weak)


def _zones(
    classes: np.ndarray,
    free: np.ndarray,
    layer: Grid,
    letter: str,
    coverage: Coverage,
    reasons: Sequence[str],
) -> list[Zone]:
    zones = []
    for patch in patches(classes, free, layer, letter):
        serving = np.bincount(patch.of(coverage.serving.values) + 1)[1:]
        bssid = coverage.bssids[serving.argmax()] if serving.any() else ""
        reason = reasons[int(np.bincount(patch.of(classes)).argmax()) - 1]
        zones.append(
            patch.zone._replace(dbm=float(np.median(patch.of(layer.values))), bssid=bssid, reason=reason)
        )
    return zones
