"""The options that say how to read a SURVEY, for every command that takes one."""

import functools
import logging
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from indoor_rem.cli.options import EXISTING, refuse_to_overwrite
from indoor_rem.core import AccessPoint, FloorPlan, FloorPlans, Observation, RemError, Survey
from indoor_rem.core.paths import users_path
from indoor_rem.core.pieces import Pieces
from indoor_rem.poses.settings import PairingSettings
from indoor_rem.survey.bags.settings import BagSettings
from indoor_rem.survey.selection import Selection

if TYPE_CHECKING:
    from indoor_rem.survey.load import Loader

log = logging.getLogger(__name__)

APS_FILE = f"{__name__}.aps_file"


@dataclass(frozen=True)
class Inputs:
    loader: "Loader"
    plan_files: dict[int | None, Path]
    trust_frames: bool

    def survey(self, *paths: Path) -> Survey:
        """The chosen samples, without the runs whose frame does not match the others."""
        from indoor_rem.alignment.gate import leave_out_unmatched_runs

        recorded = self.recorded(*paths)
        return recorded if self.trust_frames else leave_out_unmatched_runs(recorded)[0]

    @contextmanager
    def pieces(self, *paths: Path) -> Iterator[tuple[Pieces, list[str]]]:
        """The same in pieces, and why each run was left out."""
        from indoor_rem.alignment.gate import matching_pieces

        with self.loader.pieces(paths) as recorded:
            yield (recorded, []) if self.trust_frames else matching_pieces(recorded)

    def recorded(self, *paths: Path) -> Survey:
        """The chosen samples, whatever their frames."""
        return self.loader.load(paths)

    def scans(self, path: Path) -> list[Observation]:
        return self.loader.scans(path)

    def points(self, path: Path) -> tuple[np.ndarray, np.ndarray | None]:
        from indoor_rem.survey.tables import read_points

        return read_points(path, self.loader.columns)

    def floor_plans(self, survey: Survey) -> FloorPlans:
        return FloorPlans(survey, self.given_plans(survey))

    def given_plans(self, survey: Survey | Pieces) -> dict[int, FloorPlan]:
        from indoor_rem.survey.floor_plans import read_floor_plan

        files = {
            floor: self.plan_files[given] for floor, given in floors_meant(self.plan_files, survey).items()
        }
        return {floor: read_floor_plan(path) for floor, path in files.items()}


def floors_meant(files: Mapping[int | None, Path], survey: Survey | Pieces) -> dict[int, int | None]:
    """For each floor of the survey that has one of these files, its key among them."""
    floors, meant = Pieces.of(survey).floors, {}
    for floor, path in files.items():
        if floor is None and len(floors) > 1:
            raise RemError(f"the survey has floors {floors}; say which is meant, as in {floors[0]}={path}")
        if floor is None or floor in floors:
            meant[floors[0] if floor is None else floor] = floor
        else:
            log.warning(
                "the survey has nothing on floor %d, only on %s, so %s is not used", floor, floors, path
            )
    return meant


def _moment(_: click.Context, option: click.Parameter, text: str | None) -> float:
    if text is None:
        return -math.inf if option.name == "since" else math.inf
    from indoor_rem.survey.sheet import iso_seconds

    try:
        moment = float(text)
    except ValueError:
        moment = float(iso_seconds([text])[0])
        if option.name == "until" and len(text) <= len("2026-05-17"):
            moment += 86_400 - 1e-6  # through that day
    if not math.isfinite(moment):
        raise RemError(f"--{option.name} is {text!r}; write seconds, or as 2026-05-17 or 2026-05-17T14:30")
    return moment


def _columns(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    from indoor_rem.survey import columns

    renames = {}
    for pair in pairs:
        ours, _, theirs = pair.partition("=")
        if not theirs or columns.parse(ours, {})[0] not in {*columns.KNOWN, columns.IGNORE}:
            choices = ", ".join(sorted({*columns.KNOWN, columns.IGNORE}))
            raise RemError(f"--column is {pair!r}; write NAME=HEADER, where NAME is one of {choices}")
        renames[theirs] = ours
    return renames


def files_by_floor(
    _context: click.Context, option: click.Parameter, words: tuple[str, ...]
) -> dict[int | None, Path]:
    files: dict[int | None, Path] = {}
    for word in words:
        number, _, name = word.partition("=")
        floor = int(number) if name and number.removeprefix("-").isdecimal() else None
        if floor in files:
            raise RemError(f"{option.opts[0]} is given twice for the same floor; write each as FLOOR=FILE")
        files[floor] = users_path(word if floor is None else name)
    return files


OPTIONS = [
    click.option("--run", "runs", multiple=True, metavar="NAME", help="Use only this run. Repeatable."),
    click.option("--without-run", "without_runs", multiple=True, metavar="NAME", help="Leave this run out."),
    click.option(
        "--trust-frames", is_flag=True, help="Also use runs and trajectories whose poses seem wrong."
    ),
    click.option(
        "--since", metavar="TIME", callback=_moment, help="From this ISO date and time (UTC), or stamp."
    ),
    click.option("--until", metavar="TIME", callback=_moment, help="Up to this one."),
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="NAME=HEADER",
        callback=_columns,
        help="What a table calls a column, as in x=pos_x; or ignore=HEADER. Repeatable.",
    ),
    click.option(
        "--floor-plan",
        "plan_files",
        multiple=True,
        metavar="[FLOOR=]map.yaml",
        callback=files_by_floor,
        help="A map_server map, in place of the survey's own. Repeatable.",
    ),
    click.option(
        "--trajectory", type=EXISTING, metavar="TUM", help="Move the samples onto this corrected path."
    ),
    click.option(
        "--poses-from", type=EXISTING, metavar="BAG", help="Pair a bag's scans with this one's poses."
    ),
    click.option("--scan-topic", default="", metavar="TOPIC", help="In a bag, in place of wifi/scan."),
    click.option(
        "--pose-topic", default="", metavar="TOPIC", help="In a bag, Odometry or poses in place of tf."
    ),
    click.option("--map-frame", default=PairingSettings.map_frame, metavar="FRAME", help="In a bag."),
    click.option("--odom-frame", default=PairingSettings.odom_frame, metavar="FRAME", help="In a bag."),
    click.option(
        "--base-frame", default="", metavar="FRAME", help="In a bag, if not base_footprint or base_link."
    ),
    click.option(
        "--max-gap",
        "max_gap_s",
        type=click.FloatRange(0, min_open=True),
        default=PairingSettings.max_gap_s,
        metavar="SECONDS",
        help="In a bag, the longest gap between poses to interpolate across.",
    ),
]


def survey_options(command: Callable) -> Callable:
    """Adds the options, and passes them on as one argument, `inputs`."""

    @functools.wraps(command)
    def with_inputs(*args: Any, **given: Any) -> Any:
        from indoor_rem.survey.load import Loader

        def taken(*names: str) -> list[Any]:
            return [given.pop(name) for name in names]

        selection = Selection(*taken("runs", "without_runs", "since", "until"))
        pairing = PairingSettings(*taken("map_frame", "odom_frame", "base_frame", "max_gap_s"))
        bags = BagSettings(pairing, *taken("scan_topic", "pose_topic", "poses_from"))
        loader = Loader(given.pop("columns"), selection, given.pop("trajectory"), bags, given["trust_frames"])
        inputs = Inputs(loader, *taken("plan_files", "trust_frames"))
        if output := given.get("output"):
            aps = click.get_current_context().meta.get(APS_FILE)
            refuse_to_overwrite(output, filter(None, [aps, loader.trajectory, *inputs.plan_files.values()]))
        return command(*args, inputs=inputs, **given)

    return functools.reduce(lambda function, option: option(function), reversed(OPTIONS), with_inputs)


def _access_points(context: click.Context, _: click.Parameter, path: Path | None) -> dict[str, AccessPoint]:
    from indoor_rem.survey.tables import read_access_points

    context.meta[APS_FILE] = path
    return read_access_points(path) if path else {}


ap_positions_option = click.option(
    "--ap-positions",
    type=EXISTING,
    metavar="aps.csv",
    callback=_access_points,
    help="A table of APs: id, and any of x, y, floor and name.",
)
