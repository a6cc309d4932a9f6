import math

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import OccupancyGrid, Odometry
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from indoor_rem.core import Pose
from indoor_rem.messages.common import read_pose, seconds
from indoor_rem.messages.grids import read_floor_plan
from indoor_rem.messages.scans import read_scan
from indoor_rem.nodes.base import latched, make
from indoor_rem.sim.radio import Radio
from indoor_rem.sim.sites import office, open_room
from indoor_rem.sim.surveys import simulate_survey
from indoor_rem.survey.floor_plans import write_map_server
from support.ros import PATIENCE_S
from support.sim import odometry


def transforms(messages, parent):
    """{stamp: pose}"""
    found = [stamped for message in messages for stamped in message.transforms]
    return {
        round(seconds(t.header.stamp), 3): read_pose(
            make("geometry_msgs/Pose", orientation=t.transform.rotation)
        )._replace(x=t.transform.translation.x, y=t.transform.translation.y)
        for t in found
        if t.header.frame_id == parent
    }


def test_a_fast_drive_delivers_what_the_library_simulates_and_exits(ros):
    clocks, tf = ros.collect(Clock, "/clock"), ros.collect(TFMessage, "/tf", 1000)
    truth, wheels = ros.collect(Odometry, "/a/ground_truth", 1000), ros.collect(Odometry, "/a/odom", 1000)
    drive = {"seed": 3, "receiver": "pi", "offset_db": -4.0, "drift": 10.0}
    timing = {"speedup": 40.0, "duration": 60.0, "start_time": 1000.0, "tf_rate": 5.0}
    simulator = ros.start("rem_simulator", namespace="/a", subscribers=1, **drive, **timing)
    ros.wait_for(lambda: "waiting for 1" in ros.diagnostics("/a/rem_simulator").get("message", ""))
    assert not tf
    maps, static = (
        ros.collect(OccupancyGrid, "/a/map", latched()),
        ros.collect(TFMessage, "/tf_static", latched()),
    )
    ros.wait_for(lambda: maps and static)
    scans = ros.collect(DiagnosticArray, "/a/wifi/scan", 1000)
    assert simulator.wait(PATIENCE_S) == 0, simulator.output

    expected = simulate_survey(office(), seconds=60, stream="sampler", start=1000, **drive)
    ros.wait_for(lambda: len(scans) == len(expected) and len(truth) == len(wheels) == 62 * 5 + 1)
    ros.wait_for(lambda: seconds(clocks[-1].clock) == 1061 and 1061 in transforms(tf, "odom"))
    for message, sample in zip(scans, expected, strict=True):
        assert read_scan(message) == sample.scan._replace(stamp=pytest.approx(sample.scan.stamp))
    np.testing.assert_array_equal(read_floor_plan(maps[0]).values, office().plan(0).values)
    assert "base_link" in [mount.child_frame_id for mount in static[0].transforms]

    corrections, odoms = transforms(tf, "map"), transforms(tf, "odom")
    assert max(corrections) == max(odoms) + 0.2
    for true, wheel in zip(truth, wheels, strict=True):
        stamp = round(seconds(true.header.stamp), 3)
        assert odoms[stamp] == pytest.approx(read_pose(wheel.pose.pose))
        slam = corrections[round(stamp + 0.2, 3)].compose(odoms[stamp])
        assert math.dist(slam[:2], read_pose(true.pose.pose)[:2]) < 0.2
    uncorrected = corrections[min(corrections)].compose(odoms[1060])
    assert math.dist(uncorrected[:2], expected.positions[-1]) > 0.3


def test_without_slam_there_is_no_map_and_stamps_are_the_date(ros, tmp_path):
    write_map_server(open_room(4, 3).plan(0), tmp_path / "room.yaml")
    (tmp_path / "aps.csv").write_text("id,x,y\nkitchen,1,1\nhall,30,2\n")
    tf, scans = ros.collect(TFMessage, "/tf"), ros.collect(DiagnosticArray, "/wifi/scan")
    own = {"floor_plan": "room.yaml", "aps": "aps.csv", "stream": "full", "scan_rate": 4.0}
    simulator = ros.start("rem_simulator", slam=False, odom_frame="tb/odom", **own)
    began = ros.node.get_clock().now().nanoseconds / 1e9
    ros.wait_for(lambda: scans and tf)
    scan = read_scan(scans[0])
    assert began < scan.stamp < ros.node.get_clock().now().nanoseconds / 1e9
    assert [reading.bssid for reading in scan.readings] == ["kitchen", "hall"]
    assert scan.readings[0].rssi_dbm > scan.readings[1].rssi_dbm + 15
    assert {t.header.frame_id for message in tf for t in message.transforms} == {"tb/odom"}
    assert ros.node.count_publishers("/map") == ros.node.count_publishers("/clock") == 0
    simulator.interrupt()


def test_the_radio_follows_another_robot_through_an_offset_and_a_reset(ros):
    scans, tf = ros.collect(DiagnosticArray, "/wifi/scan"), ros.collect(TFMessage, "/tf")
    offset = {"map_x": -2.0, "map_y": -0.5, "map_yaw": 1.0}
    simulator = ros.start("rem_simulator", truth_topic="truth", stream="full", noise_db=0.0, **offset)
    truth, wheels = ros.publisher(Odometry, "/truth"), ros.publisher(Odometry, "/odom")
    odom, site = Pose(5.0, 1.0, 0.3), office()

    def stand(place, stamp):
        first, corrections = len(scans), len(tf)
        while len(scans) < first + 3 or len(tf) < corrections + 2:
            stamp += 0.25
            assert stamp % 1000 < 400, simulator.output
            truth.publish(odometry(stamp, Pose(*offset.values()).compose(place)))
            truth.publish(odometry(stamp, Pose(math.nan, 0.0)))
            wheels.publish(odometry(stamp, odom))
            ros.spin(0.05)
        scan = read_scan(scans[-1])
        assert stamp - 100 < scan.stamp <= stamp
        field = dict(zip(site.bssids, Radio(site).mean_dbm(np.array([place[:2]]))[0], strict=True))
        assert {r.bssid: r.rssi_dbm for r in scan.readings} == {
            bssid: round(dbm) for bssid, dbm in field.items() if round(dbm) >= -90
        }
        [correction] = transforms(tf[-1:], "map").values()
        assert correction.compose(odom) == pytest.approx(place)

    stand(Pose(2.0, 4.0, 0.5), 5000.0)
    stand(Pose(13.0, 2.0, -2.0), 0.0)
    assert not transforms(tf, "odom")
    simulator.interrupt()


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"floor": 2}, "no floor 2"),
        ({"floor_plan": "absent.yaml"}, "absent.yaml"),
        ({"speed": -1.0}, "speed"),
    ],
)
def test_a_bad_parameter_ends_it_with_its_cause(ros, parameters, cause):
    simulator = ros.start("rem_simulator", **parameters)
    assert simulator.wait(PATIENCE_S) == 1
    assert cause in simulator.output
    assert "Traceback" not in simulator.output
