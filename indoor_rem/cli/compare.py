"""indoor-rem compare"""

import logging
from pathlib import Path
from typing import Any

import click

from indoor_rem.cli.inputs import Inputs, survey_options
from indoor_rem.cli.options import EXISTING, seed_option
from indoor_rem.cli.report_options import CHECK_FAILED, ReportOptions, report_options
from indoor_rem.core import RemError, Survey
from indoor_rem.core.text import printable

log = logging.getLogger(__name__)


@click.command()
@click.argument("before", type=EXISTING)
@click.argument("after", type=EXISTING)
@report_options
@click.option(
    "--check",
    is_flag=True,
    help="Exit with status 3 if a changed AP cost covered ground, or a requirement newly fails.",
)
@survey_options
@seed_option
def command(
    before: Path,
    after: Path,
    output: Path,
    report: ReportOptions,
    check: bool,
    inputs: Inputs,
    **options: Any,
) -> None:
    """Show which APs changed between two surveys, and the ground gained and lost.

    AFTER may be BEFORE with further drives.
    """
    from indoor_rem.report.compare import compare

    old, new, left_out = _two_surveys(before, after, inputs)
    differences = compare(
        old, new, output, left_out=left_out, **report.arguments(old, inputs, before, after), **options
    )
    failed = [each for each in differences if each.fails]
    for each in failed:
        culprits = ", ".join(bssid for bssid, cost in each.cost_m2.items() if cost)
        log.warning(
            printable(f"{each.view.title}: {each.lost_to_changes_m2:.0f} m² lost to a change of {culprits}")
        )
    newly_failing = [
        f"{each.view.title}: {name} newly fails" for each in differences for name in each.newly_failing
    ]
    for sentence in newly_failing:
        log.warning(printable(sentence))
    click.echo(output / "report.html")
    if check and (failed or newly_failing):
        click.get_current_context().exit(CHECK_FAILED)


def _two_surveys(before: Path, after: Path, inputs: Inputs) -> tuple[Survey, Survey, list[str]]:
    """The earlier samples, those that only `after` has, and why any run is in neither."""
    from indoor_rem.alignment.gate import leave_out_unmatched_runs
    from indoor_rem.survey.identity import is_among
    from indoor_rem.survey.merge import merge

    earlier = inputs.recorded(before)
    both = merge([earlier, inputs.recorded(after)], [before, after])
    has_new_samples = len(both) > len(earlier)
    both, left_out = (both, []) if inputs.trust_frames else leave_out_unmatched_runs(both)
    is_old = is_among(both, earlier)
    if not has_new_samples:
        log.warning("%s has no sample that %s lacks", after, before)
        return both, both, left_out
    if is_old.all() or not is_old.any():
        raise RemError(
            f"{before} and {after} are not in one frame; place one with `indoor-rem convert`, "
            "or compare them as recorded with --trust-frames"
        )
    return both.select(is_old), both.select(~is_old), left_out
