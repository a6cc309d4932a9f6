"""indoor-rem demo"""

import os
import secrets
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from indoor_rem.cli.options import WRITABLE, require_ros, seed_option
from indoor_rem.core import RemError, Survey
from indoor_rem.core.text import percent

if TYPE_CHECKING:
    from indoor_rem.analysis.advice.advisor import Advice
    from indoor_rem.sim.site import Site

SECOND_DRIVE_SHARE = 0.3  # of the first one's time


@click.command()
@click.option(
    "-o", "--output", type=WRITABLE, default="demo-output", help="Folder for the survey and report."
)
@click.option("--speedup", type=click.FloatRange(1, 200), default=40.0, help="Times real time.")
@click.option(
    "--seconds", type=click.FloatRange(30), help="Of the mapping drive.  [default: the whole office]"
)
@seed_option
def command(output: Path, speedup: float, seconds: float | None, seed: int) -> None:
    """Map a simulated office with the real nodes, localize in it, and try out the advice for it."""
    require_ros()
    # A simulated robot's tf must never reach a real robot, on this machine or another.
    os.environ.update(ROS_DOMAIN_ID=str(60 + secrets.randbelow(40)), ROS_LOCALHOST_ONLY="1")
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_STATIC_PEERS="", ROS_DISCOVERY_SERVER="")
    if os.environ.get("ROS_DISTRO") != "humble":  # later releases warn of it
        del os.environ["ROS_LOCALHOST_ONLY"]

    import numpy as np
    import rclpy

    from indoor_rem.analysis.advice.advisor import Request
    from indoor_rem.mapping.radio_map import RadioMap
    from indoor_rem.nodes.demo import Watcher
    from indoor_rem.report.export import export
    from indoor_rem.sim.radio import Radio
    from indoor_rem.sim.robot import Robot
    from indoor_rem.sim.sites import office
    from indoor_rem.survey.survey_file import read_survey_file

    site = office()
    seconds = seconds or float(Robot(site.plan(0), seed).lap_seconds())
    output.mkdir(parents=True, exist_ok=True)
    path = output.resolve() / time.strftime("survey-%Y%m%d-%H%M%S.rem")
    rclpy.init(args=[], signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
    watcher = Watcher()
    watcher.drive(
        "mapping",
        {"rem_builder": {"survey": str(path)}, "pose_sync": {}},
        seconds,
        seed=seed,
        speedup=speedup,
    )
    errors = watcher.drive(
        "locating",
        {"rem_localizer": {"survey": str(path), "seed": seed}},
        seconds * SECOND_DRIVE_SHARE,
        seed=seed + 1,
        speedup=speedup / 2,
        slam=False,
    )
    rclpy.shutdown()
    if not len(errors):
        raise RemError("rem_localizer published no pose; can DDS use the loopback interface?")

    survey = read_survey_file(path)
    report, _, advice = export(survey, output, seed=seed, wish=Request())
    assert advice
    map_error = Radio(site).heatmap_error_db(RadioMap(survey).coverage().strongest)
    click.echo(f"Simulated office: {len(survey)} samples in {seconds:.0f} s of driving, stored in {path}")
    click.echo(f"map error           {map_error:.1f} dB RMS against the true field")
    click.echo(
        f"localization error  {errors.mean():.2f} m mean, {np.percentile(errors, 95):.2f} m at 95%, "
        f"over {len(errors)} scans with no initial pose"
    )
    click.echo(f"advice              {advice.verdict}")
    if advice.forecasts:
        _follow(advice, site, survey, output / "with-advice", seed)
    click.echo(f"heatmap             {output / 'heatmap.png'}\nreport              {report}")


def _follow(advice: "Advice", site: "Site", before: Survey, folder: Path, seed: int) -> None:
    """Put the APs where they were advised, survey again (without the nodes, to be quick), and compare."""
    from indoor_rem.core import AccessPoint
    from indoor_rem.report.compare import compare
    from indoor_rem.sim.surveys import simulate_survey

    moved = {each.ap.bssid: each.ap.position for each in advice.planned}
    aps = [ap._replace(position=moved.get(ap.bssid, ap.position)) for ap in site.aps]
    aps += [
        AccessPoint(f"02:ad:00:00:{number:02x}:{radio:02x}", site.network, mhz, step.position)
        for number, step in enumerate(advice.steps)
        for radio, mhz in enumerate(step.frequencies_mhz)
        if not step.bssid
    ]
    start, receiver = before.samples["stamp"].max() + 60, before.samples["receiver"][0]
    after = simulate_survey(
        replace(site, aps=tuple(aps)), seed=seed + 2, run="after", start=start, receiver=receiver
    )
    found, forecast = compare(before, after, folder, seed=seed)[0], advice.forecasts[0]
    was, promised = (percent(view.findings.covered_share or 0) for view in (forecast.before, forecast.after))
    click.echo(
        f"covered             {was} before, {promised} predicted, "
        f"{percent(found.covered_after_m2 / found.compared_m2)} on a new drive with the APs in place"
    )
    click.echo(f"comparison          {folder / 'report.html'}")
