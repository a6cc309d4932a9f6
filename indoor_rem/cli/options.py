"""Arguments and options that several commands share."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

import click

from indoor_rem.core import RemError

EXISTING = click.Path(exists=True, path_type=Path)
WRITABLE = click.Path(path_type=Path)

seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    help="The same input and seed give the same output.",
)

planned_option = click.option(
    "--planned",
    "planned_file",
    type=EXISTING,
    metavar="planned.csv",
    help="Predict the site with these APs added, moved or removed.",
)


def refuse_to_overwrite(output: Path, inputs: Iterable[Path]) -> None:
    for path in inputs:
        if output.exists() and output.samefile(path):
            raise RemError(f"{output} is also an input; choose another output")


def require_ros() -> None:
    if find_spec("rclpy") is None:
        raise RemError("this command needs ROS 2; source its setup.bash, or run `make demo` in a clone")
