"""indoor-rem replay"""

from pathlib import Path

import click

from indoor_rem.cli.inputs import Inputs, survey_options
from indoor_rem.cli.options import EXISTING, require_ros


@click.command()
@click.argument("path", metavar="SURVEY", type=EXISTING)
@click.option("--rate", type=click.FloatRange(0, min_open=True), default=1.0, help="Times real time.")
@click.option("--namespace", default="/", help="Of the nodes that it is sent to.")
@survey_options
def command(path: Path, rate: float, namespace: str, inputs: Inputs) -> None:
    """Publish a survey to running nodes, as separate scans, tf and /clock."""
    require_ros()
    from tqdm import tqdm

    from indoor_rem.nodes.base import run
    from indoor_rem.nodes.replayer import Replayer

    survey = inputs.survey(path)
    plans = inputs.floor_plans(survey)
    with tqdm(total=len(survey), unit="scan", disable=None) as progress:
        run(
            lambda: Replayer(survey, plans, rate, progress.update),
            ["--ros-args", "-r", f"__ns:=/{namespace.strip('/')}"],
        )
