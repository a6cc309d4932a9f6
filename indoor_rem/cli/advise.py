"""indoor-rem advise"""

from pathlib import Path

import click

from indoor_rem.cli.inputs import Inputs, survey_options
from indoor_rem.cli.options import EXISTING, seed_option
from indoor_rem.cli.report_options import ReportOptions, report_options
from indoor_rem.core.text import printable


@click.command()
@click.argument("paths", metavar="SURVEY...", nargs=-1, required=True, type=EXISTING)
@click.option(
    "--add", type=click.IntRange(0, 200), metavar="N", help="Place exactly N new APs, and move none."
)
@click.option(
    "--mounts", type=EXISTING, metavar="mounts.csv", help="The only places for an AP: x, y and floor."
)
@click.option(
    "--channels",
    metavar="1,6,11",
    help="The only channels to use; 6g37 is at 6 GHz. By default, none that needs radar detection.",
)
@report_options
@survey_options
@seed_option
def command(
    paths: tuple[Path, ...],
    output: Path,
    add: int | None,
    mounts: Path | None,
    channels: str | None,
    report: ReportOptions,
    inputs: Inputs,
    seed: int,
) -> None:
    """Say where to add or move APs, and which channels to use: the report, with advice.csv."""
    from indoor_rem.analysis.advice.advisor import Request
    from indoor_rem.analysis.advice.allowed_channels import parse_channels
    from indoor_rem.report.export import export

    request = Request(
        add, inputs.points(mounts) if mounts else None, None if channels is None else parse_channels(channels)
    )
    with inputs.pieces(*paths) as (survey, left_out):
        arguments = report.arguments(survey, inputs, *paths, mounts)
        written = export(survey, output, left_out=left_out, seed=seed, wish=request, **arguments)
    assert written.advice
    click.echo("\n".join(map(printable, written.advice.summary)), err=True)
    click.echo(written.page)
