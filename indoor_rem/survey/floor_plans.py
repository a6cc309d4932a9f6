"""Floor plans and masks in map_server's format: a YAML file that names an image."""

import logging
import math
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image

from indoor_rem.core import FloorPlan, Grid, Pose, RemError, limits
from indoor_rem.core.grid import FREE, OCCUPIED, UNKNOWN
from indoor_rem.core.paths import users_path
from indoor_rem.survey.images import read_greys
from indoor_rem.survey.output import atomically

log = logging.getLogger(__name__)

MAX_YAML_BYTES = 100_000
UNKNOWN_GREY = 205  # as the map saver writes it
DEFAULTS = {"mode": "trinary", "negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.196}
FLAGS = {"0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}


def read_floor_plan(yaml_path: Path | str) -> FloorPlan:
    path = Path(yaml_path)
    try:
        return _floor_plan(path)
    except (RemError, yaml.YAMLError, RecursionError) as error:
        raise RemError(f"floor plan {path}: {' '.join(str(error).split())}") from None


def write_map_server(grid: Grid, yaml_path: Path | str) -> None:
    """A grid of FREE, OCCUPIED and UNKNOWN, or of costs too, with its PGM image beside the YAML file."""
    path = Path(yaml_path)
    image = path.with_suffix(".pgm")
    greys = np.select([grid.values == FREE, grid.values == OCCUPIED], [254, 0], UNKNOWN_GREY)
    if has_costs := ((grid.values > FREE) & (grid.values < OCCUPIED)).any():
        greys = grid.values  # in the raw mode, UNKNOWN is 255
    with atomically(image) as scratch:
        Image.fromarray(greys[::-1].astype(np.uint8)).save(scratch)
    origin = [float(grid.origin.x), float(grid.origin.y), float(grid.origin.yaw or 0.0)]
    about = {"image": image.name, "resolution": float(grid.resolution), "origin": origin, **DEFAULTS}
    about |= {"mode": "raw"} if has_costs else {}
    with atomically(path) as scratch:
        scratch.write_text(yaml.safe_dump(about, default_flow_style=None, sort_keys=False))


def _floor_plan(path: Path) -> FloorPlan:
    is_yaml = path.suffix.lower() not in (".pgm", ".png") and path.stat().st_size <= MAX_YAML_BYTES
    text = path.read_text(encoding="utf-8-sig", errors="replace") if is_yaml else ""
    # Every value is taken as text, so that no tag or date in it can fail. OpenCV's first line is no YAML.
    given = yaml.load(text.removeprefix("%YAML:1.0"), yaml.BaseLoader)
    if not isinstance(given, dict):
        raise RemError(
            "it must be the map's YAML file, with image, resolution and origin; "
            "a drawing goes to --background"
        )
    about: dict[str, Any] = DEFAULTS | {str(key).lower(): value for key, value in given.items()}
    for key in ("image", "resolution", "origin"):
        if about.get(key) in (None, "", "null", "~"):
            raise RemError(f"it has no {key}")
    if not isinstance(about["origin"], list) or len(about["origin"]) != 3:
        raise RemError(f"origin is {about['origin']!r}; it must be [x, y, yaw]")
    far = limits.MAX_COORDINATE_M
    if str(about["origin"][2]).strip("-.").lower() == "nan":  # ROS's map saver has written that
        log.warning("floor plan %s: origin's yaw is not a number, and is taken as 0", path)
        about["origin"][2] = 0
    x, y, yaw = (_number("origin", value, -far, far) for value in about["origin"])
    if abs(yaw) > math.tau + 0.01:
        raise RemError(f"origin's yaw is {yaw:g}; it must be in radians")
    resolution = _number("resolution", about["resolution"], limits.MIN_PLAN_CELL_M, limits.MAX_PLAN_CELL_M)
    greys, opacity = read_greys(path.parent / users_path(str(about["image"])))
    cells = np.where(opacity == 255, _cell_of_each_grey(about)[greys], UNKNOWN).astype(np.int8)
    return FloorPlan(cells[::-1].copy(), resolution, Pose(x, y, yaw))


def _cell_of_each_grey(about: dict[str, Any]) -> np.ndarray:
    mode, negate = str(about["mode"]).lower(), FLAGS.get(str(about["negate"]).lower())
    if mode not in ("trinary", "scale", "raw"):
        raise RemError(f"mode is {about['mode']!r}; it must be trinary, scale or raw")
    if negate is None:
        raise RemError(f"negate is {about['negate']!r}; it must be 0 or 1")
    free, occupied = (_number(key, about[key], 0, 1) for key in ("free_thresh", "occupied_thresh"))
    if free > occupied:
        raise RemError(f"free_thresh, {free:g}, is above occupied_thresh, {occupied:g}")
    greys = np.arange(256)
    if mode == "raw":
        occupancy, unknown = greys / 100, greys > 100
    else:
        lightness = 255 - greys if negate else greys
        # The map saver often writes a free_thresh by which its own grey for unknown would be free.
        occupancy, unknown = 1 - lightness / 255, (lightness == UNKNOWN_GREY) & (mode == "trinary")
    cells = np.select([unknown, occupancy > occupied, occupancy < free], [UNKNOWN, OCCUPIED, FREE], UNKNOWN)
    return cells.astype(np.int8)


def _number(key: str, value: Any, low: float, high: float) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not low <= number <= high:
        raise RemError(f"{key} has {value!r}; it must be a number from {low:g} to {high:g}")
    return number
