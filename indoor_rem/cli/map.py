"""indoor-rem map"""

from pathlib import Path
from typing import Any

import click

from indoor_rem.cli.inputs import Inputs, survey_options
from indoor_rem.cli.options import EXISTING, planned_option, seed_option
from indoor_rem.cli.report_options import CHECK_FAILED, ReportOptions, report_options
from indoor_rem.core.text import printable


@click.command("map")
@click.argument("paths", metavar="SURVEY...", nargs=-1, required=True, type=EXISTING)
@report_options
@click.option("--ap", "aps", multiple=True, metavar="BSSID", help="Also draw this AP alone. Repeatable.")
@click.option(
    "--antenna-height",
    "antenna_height_m",
    type=click.FloatRange(0.01, 20),
    metavar="METRES",
    help="To state in the report, in place of the height that the poses give.",
)
@click.option("--check", is_flag=True, help="Exit with status 3 if a requirement is not met.")
@planned_option
@survey_options
@seed_option
def command(
    paths: tuple[Path, ...],
    output: Path,
    report: ReportOptions,
    check: bool,
    planned_file: Path | None,
    inputs: Inputs,
    **options: Any,
) -> None:
    """Write report.html, heatmaps, grids and a Nav2 keepout mask."""
    from indoor_rem.report.export import export
    from indoor_rem.survey.tables import read_planned

    options["wish"] = read_planned(planned_file) if planned_file else None
    with inputs.pieces(*paths) as (survey, left_out):
        written = export(
            survey,
            output,
            left_out=left_out,
            **report.arguments(survey, inputs, *paths, planned_file),
            **options,
        )
    click.echo(written.page)
    if check and written.failures:
        click.echo("\n".join(map(printable, written.failures)), err=True)
        click.get_current_context().exit(CHECK_FAILED)
