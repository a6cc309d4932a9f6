import math
import time

import pytest
from diagnostic_msgs.msg import DiagnosticArray

from indoor_rem.core import Pose, Reading, Scan
from indoor_rem.messages.scans import read_sample, scan_message
from indoor_rem.nodes.base import latched, make
from support.scene import LAB, T0, RobotTopics

pytestmark = pytest.mark.faults
SPEED = 0.5


class Drive:
    """Straight along x, in real time. Each scan's SSID says where it was really heard."""

    def __init__(self, ros):
        self.ros, self.node = ros, ros.start("pose_sync", max_wait_s=6.0)
        self.robot = RobotTopics(ros)
        self.messages = ros.collect(DiagnosticArray, "wifi/sample", latched(1000))
        self.tick = self.scans = 0
        self.robot.move(T0, "odom", "base_footprint", Pose(0.0, 0.0, 0.0))

    def go(self, seconds, clock=0.0, scan_clock=0.0, tf_every=1, tf=True):
        """With `tf_every`, transforms come that many at a time, newest first."""
        started, unsent = time.monotonic(), []
        for step in range(round(seconds * 10)):
            self.tick += 1
            t = self.tick / 10
            heard = Reading(LAB, -50.0, ssid=str(SPEED * (t - 0.05)))
            self.robot.hear(Scan(T0 + t - 0.05 + clock + scan_clock, (heard,)))
            self.scans += 1
            unsent += [t] if tf else []
            while unsent and (step + 1) % tf_every == 0:
                moment = unsent.pop()
                self.robot.move(T0 + moment + clock, "odom", "base_footprint", Pose(SPEED * moment, 0.0, 0.0))
                self.robot.move(T0 + moment + clock + 0.2, "map", "odom", Pose(0.0, 3.0, 0.0))
            self.ros.spin(started + (step + 1) / 10 - time.monotonic())
        return self

    def dropped(self):
        report = self.ros.diagnostics("/pose_sync")
        return {key[8:]: int(value) for key, value in report.items() if key.startswith("dropped_")}

    def check(self):
        """Each scan is in its right place, or counted as dropped. Returns the drops."""
        self.ros.wait_for(lambda: len(self.messages) + sum(self.dropped().values()) == self.scans)
        for sample in map(read_sample, self.messages):
            assert sample.pose[:2] == pytest.approx((float(sample.scan.readings[0].ssid), 3.0), abs=0.01)
        self.node.interrupt()
        return self.dropped()


def test_time_jumping_either_way(ros):
    drive = Drive(ros).go(4).go(3, clock=-2.5).go(3, clock=86_400).go(3, clock=-86_400)
    assert sum(drive.check().values()) < 15


def test_a_looping_bag(ros):
    drive = Drive(ros)
    for _ in range(3):
        drive.tick = 0
        drive.go(4)
    assert sum(drive.check().values()) < 10


def test_tf_that_is_late_and_out_of_order_costs_nothing_and_a_stop_only_its_own_scans(ros):
    dropped = Drive(ros).go(1).go(3, tf_every=15).go(1).go(3, tf=False).go(1).check()
    assert dropped == {"odometry_gap": 31}


@pytest.mark.parametrize("skew", [5.0, -5.0])
def test_a_skewed_clock(ros, skew):
    drive = Drive(ros).go(6).go(9, scan_clock=skew)
    assert drive.check() == {"clock_skew": 90}
    assert "chrony" in drive.node.output


def test_malformed_scans_nan_poses_and_absurd_levels_are_counted(ros):
    drive = Drive(ros).go(1)
    for level in (math.nan, 55.0, -256.0):
        drive.robot.scans.publish(scan_message(make, Scan(T0 + 0.5, (Reading(LAB, level),))))
        drive.scans += 1
    drive.robot.move(T0 + 1.05, "odom", "base_footprint", Pose(math.nan, math.inf, 0.0))
    assert drive.go(1).check() == {"malformed": 3}
    assert ros.diagnostics("/pose_sync")["bad_poses"] == "1"
