"""The options of the commands that write a report."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from indoor_rem.cli.inputs import Inputs, files_by_floor, floors_meant
from indoor_rem.cli.options import EXISTING
from indoor_rem.core import RemError, Survey
from indoor_rem.core.drawing import Anchor
from indoor_rem.core.layer import THRESHOLD_DBM
from indoor_rem.core.limits import MAX_COORDINATE_M
from indoor_rem.core.pieces import Pieces
from indoor_rem.core.requirements import AT_LEAST, AT_MOST, DROP_DBM, Requirements
from indoor_rem.core.scan import BANDS
from indoor_rem.core.text import printable

CHECK_FAILED = 3  # the exit status
FOLDER = click.Path(file_okay=False, path_type=Path)


def _anchors(_context: click.Context, _option: click.Parameter, words: tuple[str, ...]) -> list[Anchor]:
    anchors = []
    for word in words:
        try:
            anchor = Anchor(*map(float, re.split("[,=]", word.replace("−", "-"))))
        except (TypeError, ValueError):
            anchor = None
        if not anchor or not all(abs(number) <= MAX_COORDINATE_M for number in anchor):
            raise RemError(
                f"--anchor is {word!r}; write a pixel and its place in metres, as in 120,80=-3.5,12"
            )
        anchors.append(anchor)
    return anchors


OPTIONS = [
    click.option("-o", "--output", required=True, metavar="DIR", type=FOLDER, help="The folder to write to."),
    click.option(
        "--network",
        "networks",
        multiple=True,
        metavar="SSID",
        help="Repeatable. By default, the one that the robot was connected to; failing that, every AP.",
    ),
    click.option("--band", type=click.Choice(list(BANDS)), help="Only this band, in GHz."),
    click.option(
        "--threshold", "threshold_dbm", default=THRESHOLD_DBM, metavar="DBM", help="What counts as covered."
    ),
    click.option("--drop-dbm", default=DROP_DBM, metavar="DBM", help="Below this, a link is likely to drop."),
    click.option(
        "--require",
        multiple=True,
        metavar="NAME=VALUE",
        help=f"Repeatable. At least: {', '.join(AT_LEAST)}. At most: {', '.join(AT_MOST)}.",
    ),
    click.option("--resolution", type=click.FloatRange(0.01, 4), default=0.1, help="Metres a cell."),
    click.option("--ap-positions", type=EXISTING, metavar="aps.csv", help="The APs' names and places."),
    click.option(
        "--title", default="", show_default=False, help="The site's name, for the report's heading."
    ),
    click.option(
        "--background",
        "background_files",
        multiple=True,
        metavar="[FLOOR=]IMAGE",
        callback=files_by_floor,
        help="A PNG or JPEG drawing to show behind the maps. Repeatable; each takes two --anchor.",
    ),
    click.option(
        "--anchor",
        "anchors",
        multiple=True,
        metavar="PX,PY=X,Y",
        callback=_anchors,
        help="A pixel of the background, from its top left corner, and where that lies in metres.",
    ),
    click.option("--all-names", is_flag=True, help="Show the names of the other networks too."),
]


@dataclass(frozen=True)
class ReportOptions:
    """All of them but the output."""

    requirements: Requirements
    aps_file: Path | None
    background_files: dict[int | None, Path]
    anchors: list[Anchor]
    plain: dict[str, Any]  # those that a report takes as they are

    def arguments(self, survey: Survey | Pieces, inputs: Inputs, *paths: Path | None) -> dict[str, Any]:
        """For `export` and `compare`. `paths` are the command's other input files."""
        from indoor_rem.survey.images import read_drawing
        from indoor_rem.survey.tables import read_access_points

        pairs = dict(
            zip(self.background_files, zip(self.anchors[::2], self.anchors[1::2], strict=True), strict=True)
        )
        files = [*paths, *inputs.plan_files.values(), *self.background_files.values(), self.aps_file]
        return self.plain | {
            "requirements": self.requirements,
            "floor_plans": inputs.given_plans(survey),
            "ap_positions": read_access_points(self.aps_file) if self.aps_file else {},
            "backgrounds": {
                floor: read_drawing(self.background_files[key], pairs[key])
                for floor, key in floors_meant(self.background_files, survey).items()
            },
            "inputs": list(filter(None, files)),
        }


def report_options(command: Callable) -> Callable:
    """Adds the options, and passes them on as `output` and `report`."""

    @functools.wraps(command)
    def with_report(require: tuple[str, ...], threshold_dbm: float, drop_dbm: float, **given: Any) -> Any:
        aps_file, backgrounds, anchors = (
            given.pop(name) for name in ("ap_positions", "background_files", "anchors")
        )
        if len(anchors) != 2 * len(backgrounds):
            raise RemError("each --background needs two --anchor PX,PY=X,Y, given in the same order")
        plain = {name: given.pop(name) for name in ("networks", "resolution", "all_names")}
        plain |= {"band": given.pop("band") or "", "title": printable(given.pop("title"))}
        requirements = Requirements.parse(require, threshold_dbm, drop_dbm)
        return command(report=ReportOptions(requirements, aps_file, backgrounds, anchors, plain), **given)

    decorated: Callable = with_report
    return functools.reduce(lambda function, option: option(function), reversed(OPTIONS), decorated)
