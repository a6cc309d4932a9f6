"""The indoor-rem command."""

import logging
from importlib import import_module
from typing import Any

import click

from indoor_rem.core import RemError
from indoor_rem.core.text import printable

COMMANDS = [
    "demo",
    "map",
    "advise",
    "compare",
    "predict",
    "locate",
    "evaluate",
    "info",
    "convert",
    "replay",
    "doctor",
]


class Commands(click.Group):
    """Each subcommand is `command` in the module of its name, imported only when it is called."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"indoor_rem.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe leaves
        except (RemError, OSError) as error:
            raise click.ClickException(printable(str(error))) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="indoor_rem")
def main() -> None:
    """Map Wi-Fi coverage from a robot's survey, and locate the robot from its scans.

    A SURVEY is a survey file, a table or a bag.
    """
    logging.basicConfig(format="%(message)s", force=True)
    logging.getLogger("indoor_rem").setLevel(logging.INFO)
