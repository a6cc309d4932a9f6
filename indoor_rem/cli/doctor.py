"""indoor-rem doctor"""

import re
import sys
from collections.abc import Iterable
from importlib.util import find_spec
from itertools import chain
from typing import TYPE_CHECKING

import click

from indoor_rem.core import RemError
from indoor_rem.core.text import printable
from indoor_rem.poses.settings import PairingSettings
from indoor_rem.wifi.radio import BACKENDS

if TYPE_CHECKING:
    from indoor_rem.wifi.checks import Finding

COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


def _topic(_context: click.Context, _option: click.Parameter, name: str) -> str:
    if name and not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
        raise click.BadParameter(f"{name!r} is not a topic name")
    return name


@click.command()
@click.option("--interface", default="", help="The Wi-Fi interface.  [default: the connected one]")
@click.option("--backend", type=click.Choice(BACKENDS), default=BACKENDS[0], help="How to ask the radio.")
@click.option("--map-frame", default=PairingSettings.map_frame)
@click.option("--odom-frame", default=PairingSettings.odom_frame)
@click.option("--base-frame", default="", help="[default: base_footprint, or else base_link]")
@click.option("--tf-topic", default="/tf", callback=_topic, help="For a robot whose tf is in a namespace.")
@click.option("--pose-topic", default="", callback=_topic, help="Take the pose from this topic, not from tf.")
@click.option("--wait", type=click.IntRange(1, 600), default=8, help="Seconds to wait for poses.")
def command(interface: str, backend: str, tf_topic: str, pose_topic: str, wait: int, **frames: str) -> None:
    """Check that this machine can scan and gets the robot's pose.

    Run it on the robot, as the user who runs ROS. It gives the cure for each fault, changes nothing,
    and exits with status 1 if a check fails.
    """
    if sys.platform != "linux":
        raise RemError("doctor checks a robot's Wi-Fi, and runs only on Linux")
    from indoor_rem.wifi.checks import check_radio

    settings = PairingSettings(frames["map_frame"], frames["odom_frame"], frames["base_frame"])
    failed = False
    for finding in chain(
        check_radio(backend, interface), _check_pose(settings, tf_topic or "/tf", pose_topic, wait)
    ):
        verdict = click.style(f"{finding.verdict:10}", fg=COLOURS.get(finding.verdict))
        click.echo(f"{verdict}{finding.check:14}{printable(finding.text)}")
        if finding.cure:
            click.echo(f"{'':10}{'  cure:':14}{printable(finding.cure)}")
        failed |= finding.verdict == "FAIL"
    sys.exit(int(failed))


def _check_pose(settings: PairingSettings, tf_topic: str, pose_topic: str, wait: int) -> Iterable["Finding"]:
    from indoor_rem.wifi.checks import Finding

    if find_spec("rclpy") is None:
        yield Finding("pose", "unchecked", "ROS 2 is not sourced", "run `source /opt/ros/*/setup.bash`")
        yield Finding("clock", "unchecked", "ROS 2 is not sourced")
        return
    from indoor_rem.nodes.pose_probe import check_pose

    yield from check_pose(settings, tf_topic, pose_topic, wait)
