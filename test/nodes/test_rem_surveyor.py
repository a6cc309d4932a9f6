"""rem_surveyor against an action server of our own. test/stack has it under the real Nav2."""

import math
import subprocess
import sys

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import OccupancyGrid
from rclpy.duration import Duration
from sensor_msgs.msg import BatteryState, PointCloud2
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from indoor_rem import RadioMap
from indoor_rem.core import Pose
from indoor_rem.core.grid import FREE
from indoor_rem.nodes.base import latched
from indoor_rem.sim.sites import open_room
from support.nav2_robot import Nav2Robot
from support.scene import stored

START = Pose(1.0, 1.0, 0.0)


@pytest.fixture
def robot(ros):
    made = []
    yield lambda site, **options: made.append(Nav2Robot(ros, site, START, **options)) or made[-1]
    for each in made:
        each.close()


def status(ros, key):
    return ros.diagnostics("/rem_surveyor").get(key, "")


def test_a_simulated_robot_surveys_comes_home_and_asks_for_the_report(ros, robot, tmp_path):
    site = open_room(8, 5, 2)
    navigator = robot(site, speed=0.5, speedup=10).navigator
    ros.start("pose_sync", use_sim_time=True)
    # A real report takes longer than all the rest, and has tests of its own.
    ros.start("rem_builder", survey=tmp_path / "a.rem", use_sim_time=True, remap=["rem/export:=unused"])
    exported_at = []

    def export(_request, _response):
        exported_at.append(navigator.pose)
        return Trigger.Response(success=True, message="report.html")

    ros.node.create_service(Trigger, "rem/export", export)
    ros.start("rem_surveyor", use_sim_time=True, nav2_on_robot=True)
    drawings = ros.collect(MarkerArray, "rem/view/survey", latched(100))
    ros.wait_for(lambda: status(ros, "state") == "finished" and status(ros, "report").endswith(".html"))

    (pose,) = exported_at
    assert math.dist(pose[:2], START[:2]) < 0.1
    plan = site.plan(0)
    heatmap = RadioMap(stored(tmp_path / "a.rem")).coverage().strongest
    assert np.isfinite(heatmap.at(plan.centres_of(plan.values == FREE), np.nan)).mean() > 0.97
    markers = [marker for drawing in drawings for marker in drawing.markers]
    assert {"to cover", "tour", "goal"} <= {marker.ns for marker in markers}
    assert any("min left" in marker.text for marker in markers)


def test_a_real_robot_moves_only_when_that_is_asked_for_and_safe(ros, robot):
    bot = robot(open_room(30, 8, 6), speed=0.1, map_source="slam_toolbox")
    ros.start("pose_sync")
    surveyor = ros.start("rem_surveyor")

    def start():
        return ros.call(Trigger, "rem/survey/start")

    def cancels(act):
        ros.wait_for(lambda: bot.server.is_busy)
        before = bot.server.cancelled
        act()
        ros.wait_for(lambda: bot.server.cancelled > before, seconds=10)

    ros.wait_for(lambda: "needs an `area`" in status(ros, "message"))
    assert "corners" in ros.set_parameter("/rem_surveyor", "area", [0.0, 0.0, 1.0]).reason
    assert ros.set_parameter("/rem_surveyor", "area", [0, 0, 12, 0, 12, 8, 0, 8]).successful
    refused = start()
    assert not refused.success and "cmd_vel_guard is not running" in refused.message

    ros.start("cmd_vel_guard")
    for kind, topic in [(OccupancyGrid, "map"), (OccupancyGrid, "rem/heatmap"), (PointCloud2, "rem/samples")]:
        odd = ros.publisher(kind, topic, latched())
        odd.publish(kind())
        ros.wait_for(lambda odd=odd: odd.wait_for_all_acked(Duration(seconds=1)))
        ros.node.destroy_publisher(odd)
    ros.publisher(DiagnosticArray, "wifi/scan").publish(DiagnosticArray(status=[DiagnosticStatus()]))
    ros.wait_for(lambda: "min left" in status(ros, "message"))
    assert status(ros, "state") == "paused" and not bot.navigator.goals

    assert start().success
    cancels(lambda: ros.call(Trigger, "rem/survey/pause"))
    assert start().success
    cancels(lambda: setattr(bot, "has_pose", False))
    bot.has_pose = True
    cancels(lambda: ros.set_parameter("/pose_sync", "paused", True))
    ros.set_parameter("/pose_sync", "paused", False)
    battery = ros.publisher(BatteryState, "battery_state")
    bot.navigator.pose = Pose(6.0, 4.0, 0.0)
    cancels(lambda: battery.publish(BatteryState(percentage=12.0, present=True)))
    ros.wait_for(lambda: bot.server.is_busy)
    assert math.dist(bot.navigator.goals[-1][:2], START[:2]) < 0.1
    cancels(surveyor.interrupt)
    assert all(goal.x < 12 for goal in bot.navigator.goals)


def test_a_bad_area_is_one_error(ros):
    surveyor = ros.start("rem_surveyor", area="0,0 5,five 0,5")
    assert surveyor.wait(60) == 1
    assert surveyor.output.startswith("error: area is") and surveyor.output.count("\n") == 1


def test_it_is_light_enough_for_the_robot():
    code = "import sys, indoor_rem.nodes.rem_surveyor; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "pandas", "matplotlib"} & set(loaded)
