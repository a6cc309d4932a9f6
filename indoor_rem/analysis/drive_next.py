"""Where to drive next: what the surveyor would do on this survey, as zones."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from indoor_rem.analysis.zones import Patch, Zone
from indoor_rem.core import Grid
from indoor_rem.planning.goals import Goals
from indoor_rem.planning.link_watch import MARGIN_DB
from indoor_rem.planning.needs import FAR_M, chance_of_wrong_verdict

BEYOND_LINK = "beyond the link"
# A robot turns back on a second's readings, which the map smooths; and it surveys 2 m past that place.
SMOOTHING_DB, APPROACH_M = 2.0, 3.0
LEAST_DOUBT = 0.16  # the chance of a wrong verdict at one standard deviation from the threshold


def drive_next(goals: Goals, gaps: Sequence[Patch], grid: Grid, too_weak: np.ndarray) -> list[Zone]:
    """The gaps in the order of a tour from where the survey began; without any, the spot most in doubt.

    The gaps and the mask `too_weak` are laid out as `grid`, which is true on free ground.
    """
    start = next((p for p in map(tuple, goals.known.measured.tolist()) if goals.is_on_ground(p)), None)
    outlook = goals.look_ahead(start, start) if start else None
    if not gaps:
        return _most_in_doubt(goals, outlook.floor, outlook.stops) if outlook else []
    reach = math.ceil(APPROACH_M / grid.resolution)
    by_weak_link = ndimage.binary_dilation(too_weak, iterations=reach, mask=grid.values)
    path = outlook.path if outlook else np.empty((0, 2))

    def turn(gap: Patch) -> float:
        """How far along the tour it is first heard."""
        corner = (gap.box[1].start, gap.box[0].start)
        cells = (np.argwhere(gap.inside)[:, ::-1] + corner + 0.5) * grid.resolution
        is_near = cKDTree(grid.origin.apply(cells)).query(path, distance_upper_bound=FAR_M)[0] < FAR_M
        return is_near.argmax() if is_near.any() else math.inf

    return [
        gap.zone._replace(label=f"N{number}", reason=BEYOND_LINK if gap.of(by_weak_link).any() else "")
        for number, gap in enumerate(sorted(gaps, key=turn), 1)
    ]


def is_too_weak(dbm: np.ndarray, drop_dbm: float) -> np.ndarray:
    """Where a robot that needs its link may have turned back."""
    return dbm < drop_dbm + MARGIN_DB + SMOOTHING_DB


def _most_in_doubt(goals: Goals, floor: np.ndarray, stops: np.ndarray) -> list[Zone]:
    """The least certain spot at the surveyor's next stop; failing that, on all the reachable floor."""
    ground, known = goals.ground, goals.known
    doubt = (chance_of_wrong_verdict(ground, known) * floor)[ground.floor.values]
    at_stop = doubt * (np.hypot(*(ground.centres - stops[0]).T) <= FAR_M) if len(stops) else doubt
    doubt = at_stop if at_stop.max(initial=0.0) >= LEAST_DOUBT else doubt
    if not known.level or doubt.max(initial=0.0) < LEAST_DOUBT:
        return []
    spot = ground.centres[[doubt.argmax()]]
    x, y = spot[0].tolist()
    return [Zone("N1", 0.0, x, y, 0.0, 0.0, float(known.level.at(spot, np.nan)[0]))]
