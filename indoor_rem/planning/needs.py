"""What a measurement is worth on each cell of floor, in the metres of driving that it would justify."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from indoor_rem.core import Grid
from indoor_rem.core.layer import THRESHOLD_DBM
from indoor_rem.planning.ground import Ground

FAR_M = 2.0  # the distance to which the map counts ground as surveyed
NEAR_M = 0.75  # a verdict is settled, and a frontier seen past, only from this close
UNSURVEYED_M_PER_M2 = 8.0
WRONG_M_PER_M2 = 4.0  # for ground that is expected to be on the wrong side of the threshold
FRONTIER_M_PER_M = 10.0


class Known(NamedTuple):
    """What the radio map says of a floor. NaN is not surveyed."""

    level: Grid | None = None  # dBm
    deviation: Grid | None = None  # dB
    measured: np.ndarray = np.empty((0, 2))  # the places that have samples
    threshold_dbm: float = THRESHOLD_DBM


class Needs(NamedTuple):
    """Each is laid out as the ground's floor."""

    far: np.ndarray  # met by passing within FAR_M
    near: np.ndarray  # and within NEAR_M

    def within(self, mask: np.ndarray) -> "Needs":
        return Needs(self.far * mask, self.near * mask)


def chance_of_wrong_verdict(ground: Ground, known: Known) -> np.ndarray:
    """That each cell lies on the other side of the threshold than the map says; 0 if it says nothing."""
    margin = np.abs(ground.on_floor(known.level) - known.threshold_dbm)
    deviation = np.maximum(ground.on_floor(known.deviation), 0.1)
    return np.nan_to_num(ndtr(-margin / deviation))


def find_needs(ground: Ground, known: Known, heard: np.ndarray, exploring: bool = False) -> Needs:
    """`heard` are places where the robot has listened, which the map may not have yet."""
    unsurveyed = (
        ground.floor.values & np.isnan(ground.on_floor(known.level)) & ~ground.seen_from(heard, FAR_M)
    )
    doubt = chance_of_wrong_verdict(ground, known) * ~ground.seen_from(known.measured, NEAR_M)
    near = WRONG_M_PER_M2 * ground.cell_m2 * doubt
    if exploring:
        near += FRONTIER_M_PER_M * ground.floor.resolution * ground.frontier
    return Needs(UNSURVEYED_M_PER_M2 * ground.cell_m2 * unsurveyed, near * ~ground.seen_from(heard, NEAR_M))
