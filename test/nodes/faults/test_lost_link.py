"""The robot and the laptop are two network namespaces, joined by a link that the test can cut."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import support
from indoor_rem.sim.sites import office
from indoor_rem.sim.surveys import simulate_survey
from support.ros import node_command
from support.scene import T0, stored

pytestmark = pytest.mark.faults


class Host:
    def __init__(self, ros):
        self.ros = ros
        self.pid = ros.run(["unshare", "--net", "sleep", "3600"]).pid
        ros.wait_for(
            lambda: Path(f"/proc/{self.pid}/ns/net").readlink() != Path("/proc/self/ns/net").readlink()
        )
        self.enter = ["nsenter", f"--net=/proc/{self.pid}/ns/net"]

    def ip(self, words):
        subprocess.run([*self.enter, "ip", *words.split()], check=True)

    def run(self, command):
        apart = {"FASTDDS_BUILTIN_TRANSPORTS": "UDPv4", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
        return self.ros.run([*self.enter, *command], env=os.environ | apart)

    def start(self, executable, **settings):
        return self.run(node_command(executable, **settings))


@pytest.fixture
def network(ros):
    """The robot, the laptop, and the access point between them, whose bridge is the link."""
    robot, laptop, access_point = Host(ros), Host(ros), Host(ros)
    access_point.ip("link add air up type bridge mcast_snooping 0")
    for number, host in enumerate((robot, laptop), 1):
        access_point.ip(f"link add port{number} up master air type veth peer name wlan0 netns {host.pid}")
        for words in ("link set lo up", "link set wlan0 up", f"addr add 192.0.2.{number}/24 dev wlan0"):
            host.ip(words)
        host.ip("route add 224.0.0.0/4 dev wlan0")
    return robot, laptop, lambda up: access_point.ip(f"link set port1 {'master air' if up else 'nomaster'}")


def drive(ros, robot, laptop, seconds, **pose_sync):
    laptop.run([sys.executable, Path(support.__file__).with_name("slam.py")])
    pairing = robot.start("pose_sync", backup=ros.folder / "robot.rem", **pose_sync)
    simulator = robot.start(
        "rem_simulator", slam=False, duration=seconds, subscribers=1, speedup=1.0, start_time=T0
    )
    return pairing, simulator, simulate_survey(office(), seconds=seconds, seed=0, stream="sampler")


def assert_whole_and_in_place(survey, truth, within_m):
    order = np.argsort(survey.samples["seq"])
    assert survey.samples["seq"][order].tolist() == list(range(len(truth)))
    assert np.linalg.norm(survey.positions[order] - truth.positions, axis=1).max() < within_m


def test_a_minute_without_the_link_loses_and_misplaces_nothing(ros, network, tmp_path):
    robot, laptop, set_link = network
    paths = [tmp_path / f"{name}.rem" for name in ("steady", "restarted", "late")]
    _, restarted = (laptop.start("rem_builder", survey=path) for path in paths[:2])
    pairing, simulator, truth = drive(ros, robot, laptop, 110.0)
    ros.wait_for(lambda: min(len(stored(path)) for path in paths[:2]) > 40)

    set_link(False)
    ros.spin(3)
    before = len(stored(paths[0]))
    restarted.kill()
    ros.spin(57)
    assert len(stored(paths[0])) == before
    assert "holding samples until map → odom" in pairing.output
    set_link(True)
    for path in paths[1:]:
        laptop.start("rem_builder", survey=path)

    ros.wait_for(lambda: simulator.poll() == 0)
    ros.wait_for(lambda: all(len(stored(path)) >= len(truth) for path in paths))
    pairing.interrupt()
    for path in [*paths, tmp_path / "robot.rem"]:
        assert_whole_and_in_place(stored(path), truth, within_m=0.3)


def test_what_overruns_the_history_is_reported_and_merged_in_from_the_robot(ros, cli, tmp_path):
    def builder():
        return ros.start("rem_builder", survey=tmp_path / "laptop.rem")

    first = builder()
    pairing = ros.start("pose_sync", backup=tmp_path / "robot.rem", history=50)
    ros.wait_for(lambda: len(ros.statuses) == 2)
    simulator = ros.start("rem_simulator", duration=120.0, subscribers=1, speedup=8.0)
    ros.wait_for(lambda: len(stored(tmp_path / "laptop.rem")))
    first.interrupt()
    truth = simulate_survey(office(), seconds=120, seed=0, stream="sampler")
    ros.wait_for(lambda: simulator.poll() == 0 and len(stored(tmp_path / "robot.rem")) == len(truth))
    second = builder()
    ros.wait_for(lambda: "samples are missing" in second.output)
    pairing.kill()
    second.interrupt()
    assert len(stored(tmp_path / "laptop.rem")) < len(truth)

    merged = cli("convert", tmp_path / "laptop.rem", tmp_path / "robot.rem", "-o", tmp_path / "whole.rem")
    assert merged.exit_code == 0, merged.output
    assert_whole_and_in_place(stored(tmp_path / "whole.rem"), truth, within_m=0.05)
