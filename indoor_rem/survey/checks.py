"""What makes a whole survey unfit to map."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd

from indoor_rem.core import RemError, Survey, limits
from indoor_rem.core.dates import is_date
from indoor_rem.core.grid import one_in_each_cell
from indoor_rem.core.spacing import doubt_of_scale

STILL_M = 0.05
FEWEST_PLACES = 10  # to judge the unit by
TOP_SPEED_M_S = 8.0
LOUD_DBM, LOUD_ACROSS_M = -65.0, 200.0
WILD_SHARE = 0.05  # of the positions, at each end of an axis


def require_motion(survey: Survey, source: Path) -> None:
    one_floor = len(np.unique(survey.samples["floor"])) == 1
    if len(survey) > 1 and one_floor and np.ptp(survey.positions, axis=0).max() < STILL_M:
        x, y = survey.positions[0]
        raise RemError(
            f"{source}: the pose never moves: all {len(survey)} scans are within {STILL_M} m of "
            f"({x:g}, {y:g}); check the source of the poses, and that they are in metres"
        )


def require_metres(survey: Survey, source: Path, headers: tuple[str, str]) -> None:
    """Of a table whose headers state no unit."""
    places = one_in_each_cell(survey.positions, 0.5)
    if (
        doubt := (len(places) >= FEWEST_PLACES and doubt_of_scale(places))
        or _doubt_of_speed(survey)
        or _doubt_of_range(survey)
    ):
        units = " ".join(
            shlex.join(["--column", f"{axis} (cm)={header}"])
            for axis, header in zip("xy", headers, strict=True)
        )
        raise RemError(
            f"{source}: {doubt}. Convert pixels to metres, or name the unit (m, cm, mm or ft), as in {units}"
        )


def _doubt_of_speed(survey: Survey) -> str:
    seconds, metres = np.diff(survey.samples["stamp"]), np.hypot(*np.diff(survey.positions, axis=0).T)
    same = (survey.samples["receiver"][1:] == survey.samples["receiver"][:-1]) & is_date(
        survey.samples["stamp"][1:]
    )
    steps = same & (seconds >= 0.05)
    speed = np.median(metres[steps] / seconds[steps]) if steps.sum() >= FEWEST_PLACES else 0
    return (
        f"it moves at {speed:.0f} m/s, so the positions may not be in metres" if speed > TOP_SPEED_M_S else ""
    )


def _doubt_of_range(survey: Survey) -> str:
    is_loud = (survey.readings["rssi_dbm"] >= LOUD_DBM) & ~survey.is_link[survey.readings["sample"]]
    loud = pd.DataFrame({name: survey.readings[name][is_loud] for name in ("bssid", "x", "y")})
    loud = loud.assign(floor=survey.samples["floor"][survey.readings["sample"][is_loud]]).groupby(
        ["bssid", "floor"]
    )
    spans = (
        (loud.quantile(0.9) - loud.quantile(0.1)).max(axis=1)[loud.size() >= FEWEST_PLACES]
        if is_loud.any()
        else []
    )
    span = np.median(spans) if len(spans) else 0
    return (
        f"an AP is loud across {span:.0f} m, so the positions may not be in metres"
        if span > LOUD_ACROSS_M
        else ""
    )


def require_within_limits(survey: Survey) -> Survey:
    floors = survey.samples["floor"]
    for floor in np.unique(floors):
        heard = floors[survey.readings["sample"]] == floor
        for axis in "xy":
            values = np.concatenate([survey.samples[axis][floors == floor], survey.readings[axis][heard]])
            # The map leaves a few wild poses out, and says so.
            if np.ptp(np.quantile(values, [WILD_SHARE, 1 - WILD_SHARE])) > limits.MAX_EXTENT_M:
                raise RemError(
                    f"on floor {floor}, {axis} runs from {values.min():g} to {values.max():g} m; the limit "
                    f"is {limits.MAX_EXTENT_M:g} m across. Are the positions in metres?"
                )
    return survey
