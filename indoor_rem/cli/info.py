"""indoor-rem info"""

from pathlib import Path

import click

from indoor_rem.cli.inputs import Inputs, survey_options
from indoor_rem.cli.options import EXISTING
from indoor_rem.core.text import printable


@click.command()
@click.argument("paths", metavar="SURVEY...", nargs=-1, required=True, type=EXISTING)
@survey_options
def command(paths: tuple[Path, ...], inputs: Inputs) -> None:
    """List a survey's runs, floors, networks, gaps, link incidents and changed APs."""
    from indoor_rem.alignment.gate import check_frames
    from indoor_rem.analysis.incident_finder import find_incidents
    from indoor_rem.analysis.incidents import listing
    from indoor_rem.mapping.changes.history import history_of
    from indoor_rem.mapping.changes.travellers import left_out_reason
    from indoor_rem.survey.summary import summarize

    survey = inputs.loader.read(paths)
    frames = check_frames(survey)
    click.echo(summarize(survey, inputs.floor_plans(survey), frames.left_out, frames.warnings.values()))
    # A run whose place is in doubt still had its outages.
    if lines := listing(find_incidents(survey)):
        click.echo("\n".join(map(printable, ["", *lines])))
    history = history_of(survey if inputs.trust_frames else frames.passed(survey))
    ssids = dict(survey.readings[["bssid", "ssid"]][survey.readings["ssid"] != ""].tolist())
    lines = ["Changed APs:" if history.changes else "No AP was seen to change."]
    lines += [f"{c} ({ssids[c.bssid]})" if c.bssid in ssids else str(c) for c in history.changes]
    click.echo("\n".join(map(printable, ["", *lines, *map(left_out_reason, history.travellers)])))
