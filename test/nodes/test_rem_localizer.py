import math
import re

import numpy as np
import pandas as pd
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from std_msgs.msg import Int32
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from indoor_rem.core import Pose, Reading, Scan, Survey, wrap_angle
from indoor_rem.locating.methods import methods_of
from indoor_rem.messages.common import header_message, pose_message, read_pose, seconds
from indoor_rem.messages.estimates import covariant_pose_message
from indoor_rem.messages.poses import read_transforms
from indoor_rem.messages.scans import scan_message
from indoor_rem.nodes.base import latched, make
from indoor_rem.poses.reanchor import align
from indoor_rem.sim.sites import office
from indoor_rem.sim.surveys import simulate_survey
from indoor_rem.survey.survey_file import SurveyWriter
from support.ros import node_command
from support.scene import T0, heard_at, room_samples, sample_publisher, stored


def saved(path, survey):
    with SurveyWriter(path) as writer:
        writer.add(survey)
    return path


@pytest.fixture(scope="module")
def surveyed_office(tmp_path_factory):
    return saved(
        tmp_path_factory.mktemp("office") / "a.rem", simulate_survey(office(), seed=0, stream="full")
    )


class Robot:
    def __init__(self, ros, odometry=False):
        self.ros = ros
        self.poses = ros.collect(PoseWithCovarianceStamped, "rem/pose", 1000)
        self.scans = ros.publisher(DiagnosticArray, "wifi/scan")
        self.odom = ros.publisher(Odometry, "odom") if odometry else None
        ros.wait_for(lambda: ros.diagnostics("/rem_localizer"))

    def hears(self, scan, odom=None):
        """Returns the answer."""
        if odom:
            message = Odometry(header=header_message(make, scan.stamp, "odom"))
            message.pose.pose = pose_message(make, odom)
            self.odom.publish(message)
        self.scans.publish(scan_message(make, scan))
        self.ros.wait_for(
            lambda: self.poses and abs(seconds(self.poses[-1].header.stamp) - scan.stamp) < 1e-5
        )
        return self.poses[-1].pose


def test_replay_stores_what_was_recorded_and_locates_as_the_offline_command_does(
    ros, cli, tmp_path, surveyed_office
):
    drives = [
        simulate_survey(office(), seconds=60, seed=seed, stream="full", run=str(seed)) for seed in (1, 2)
    ]
    test = Survey.concatenate(drives)
    ros.start("pose_sync")
    ros.start("rem_builder", survey=tmp_path / "again.rem")
    ros.start("rem_localizer", survey=surveyed_office, use_sim_time=True)
    poses = ros.collect(PoseWithCovarianceStamped, "rem/pose", 1000)
    ros.wait_for(lambda: len(ros.statuses) == 3)
    replay = ros.run([node_command("indoor-rem")[0], "replay", saved(tmp_path / "b.rem", test), "--rate=50"])
    ros.wait_for(lambda: len(poses) == len(test) == len(stored(tmp_path / "again.rem")))
    assert replay.wait(60) == 0
    again = stored(tmp_path / "again.rem")
    assert np.allclose(again.positions, test.positions, atol=1e-3)
    assert np.allclose(again.readings["x"], test.readings["x"], atol=1e-3)

    assert cli("locate", surveyed_office, tmp_path / "b.rem", "-o", tmp_path / "out.csv").exit_code == 0
    live = np.array([read_pose(message.pose.pose)[:2] for message in poses])
    offline = pd.read_csv(tmp_path / "out.csv")[["x", "y"]].to_numpy()
    errors = [np.linalg.norm(found - test.positions, axis=1).mean() for found in (live, offline)]
    assert errors[0] < 1.5
    assert errors[0] == pytest.approx(errors[1], abs=0.1)
    assert np.allclose(live[: len(drives[0])], offline[: len(drives[0])], atol=0.01)


def test_seeds_amcl_only_once_sure_and_broadcasts_when_asked(ros, surveyed_office):
    node = ros.start("rem_localizer", survey=surveyed_office, broadcast_tf=True)
    seeds, tf = ros.collect(PoseWithCovarianceStamped, "initialpose"), ros.collect(TFMessage, "/tf")
    robot = Robot(ros, odometry=True)
    drive = list(simulate_survey(office(), seconds=90, seed=3, stream="full"))
    first = robot.hears(drive[0].scan, drive[0].odom)
    assert first.covariance[35] > 100
    refusal = ros.call(Trigger, "rem/seed_amcl")
    assert not refusal.success
    assert refusal.message
    for sample in drive[1:]:
        robot.hears(sample.scan, sample.odom)
    answer = ros.call(Trigger, "rem/seed_amcl")
    assert answer.success, answer.message
    (seed,) = ros.wait_for(lambda: seeds)
    pose, true = read_pose(seed.pose.pose), drive[-1]
    assert math.dist(pose[:2], true.pose[:2]) < 1.0
    assert abs(wrap_angle(pose.yaw - true.pose.yaw)) < 0.4
    (transform,) = read_transforms(tf[-1])
    correction = Pose(*transform.translation[:2], 2 * math.atan2(*transform.rotation[2:]))
    assert (transform.parent, transform.child) == ("map", "odom")
    assert math.dist(correction.compose(true.odom)[:2], true.pose[:2]) < 1.0
    node.interrupt()


def test_an_initial_pose_is_taken_and_unknown_aps_are_reported(ros, tmp_path):
    ros.start("rem_localizer", survey=saved(tmp_path / "a.rem", Survey.from_samples(room_samples(floor=2))))
    robot, floors = Robot(ros), ros.collect(Int32, "rem/floor", latched())
    given = covariant_pose_message(make, Pose(9.0, 0.5, 1.0), np.eye(3) * 0.01, T0, "map")
    absurd = covariant_pose_message(make, Pose(1e300, 0.5, 1.0), np.eye(3), T0, "map")
    publisher = ros.publisher(PoseWithCovarianceStamped, "initialpose")
    for message in (given, absurd):
        publisher.publish(message)
        ros.spin(0.5)
    answers = [robot.hears(Scan(T0 + t, (Reading("stranger", -40.0),))) for t in range(20)]
    assert math.dist(read_pose(answers[0].pose)[:2], (9.0, 0.5)) < 1.0
    assert answers[-1].covariance[0] > 2 * answers[0].covariance[0]
    ros.wait_for(lambda: "no known AP" in ros.diagnostics("/rem_localizer")["message"])
    assert [message.data for message in floors] == [2]


@pytest.mark.parametrize("source", ["topic", "file"])
def test_follows_a_survey_that_is_still_being_recorded(ros, tmp_path, source):
    if source == "file":
        ros.start("rem_builder", survey=tmp_path / "a.rem")
        ros.wait_for(lambda: ros.diagnostics("/rem_builder"))
    ros.start("rem_localizer", method="snapshot", survey=tmp_path / "a.rem" if source == "file" else "")
    publish, robot, samples = sample_publisher(ros), Robot(ros), room_samples()
    stamps = iter(range(10_000))

    def finds(x, y):
        ros.spin(0.3)
        return math.dist(read_pose(robot.hears(heard_at(x, y, T0 + next(stamps))).pose)[:2], (x, y)) < 0.8

    publish(samples[:66])
    ros.wait_for(lambda: "waiting" not in ros.diagnostics("/rem_localizer")["message"])
    publish(samples[66:])
    ros.wait_for(lambda: finds(4.0, 0.5))


@pytest.mark.parametrize("method", methods_of("paper"))
def test_each_of_the_papers_methods_runs_live(ros, tmp_path, method):
    ros.start(
        "rem_localizer", method=method, survey=saved(tmp_path / "a.rem", Survey.from_samples(room_samples()))
    )
    robot = Robot(ros)
    answers = [robot.hears(heard_at(4.0, 0.0, T0 + t)) for t in range(10)]
    assert math.dist(read_pose(answers[-1].pose)[:2], (4.0, 0.0)) < 1.5
    assert answers[-1].covariance[0] > 0


def test_a_missing_survey_is_one_clear_line(ros):
    node = ros.start("rem_localizer", survey="typo.rem")
    assert node.wait(60) == 1
    assert node.output == "error: the survey typo.rem does not exist\n"


def test_follows_a_loop_closure_without_a_restart(ros, tmp_path):
    true = Survey.from_samples(room_samples())
    path = saved(tmp_path / "a.rem", align(true, Pose(3.0, 0.0, 0.0)))
    ros.start("rem_localizer", method="snapshot", survey=path)
    robot, stamps = Robot(ros), iter(range(10_000))

    def answer():
        ros.spin(0.2)
        return read_pose(robot.hears(heard_at(4.0, 0.0, T0 + next(stamps))).pose)[:2]

    assert math.dist(answer(), (7.0, 0.0)) < 0.8
    with SurveyWriter(path) as writer:
        writer.repose(true)
    ros.wait_for(lambda: math.dist(answer(), (4.0, 0.0)) < 0.8)


def test_odometry_that_has_stopped_is_reported_with_its_age(ros, tmp_path):
    ros.start("rem_localizer", survey=saved(tmp_path / "a.rem", Survey.from_samples(room_samples())))
    Robot(ros, odometry=True).hears(heard_at(4.0, 0.0, T0), Pose(0.0, 0.0, 0.0))
    ros.wait_for(
        lambda: re.match(r"no odometry on /odom for \d+ s", ros.diagnostics("/rem_localizer")["message"])
    )
