"""Bags as a robot records them, written by rosbags, and a comparison of surveys."""

import math

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from indoor_rem.core import FloorPlan, Pose, Reading, Scan
from indoor_rem.messages.common import header_message, pose_message, transform_message
from indoor_rem.messages.scans import scan_message
from indoor_rem.survey.bags.cdr import encode, make, typestore

START = 1_780_000_000.0
CORRECTION = Pose(2.0, -1.0, 0.5)  # map → odom
PLAN = FloorPlan(np.array([[0, 100, -1], [0, 0, 100]], np.int8), 0.05, Pose(-1.0, 2.0, 0.0))


def odometry(stamp):
    """Round a circle of 3 m, at 0.3 m/s."""
    angle = 0.1 * (stamp - START)
    return Pose(3 * math.sin(angle), 3 - 3 * math.cos(angle), angle)


def truth(stamps, correction=CORRECTION):
    return np.array([correction.compose(odometry(stamp))[:2] for stamp in stamps])


def tf(stamp, *edges):
    return make("tf2_msgs/TFMessage", transforms=[transform_message(make, stamp, *edge) for edge in edges])


def pose_stamped(stamp, frame, pose):
    header = header_message(make, stamp, frame)
    return make("geometry_msgs/PoseStamped", header=header, pose=pose_message(make, pose))


def ticks(seconds, rate):
    return (START + np.arange(round(seconds * rate) + 1) / rate).tolist()


def scans(seconds=20, namespace="", receiver="robot"):
    """Events (time, topic, message): a scan a second, one of whose readings is half a second old."""
    events = []
    for number, stamp in enumerate(START + np.arange(1.03, seconds - 1)):
        readings = (
            Reading("aa:00:00:00:00:01", -40.0 - number % 50, "lab", 2412),
            Reading("ap2", -70.0, age_s=0.5),
        )
        events.append((stamp, f"{namespace}/wifi/scan", scan_message(make, Scan(stamp, readings, receiver))))
    return events


def transforms(seconds=20, topic="/tf", prefix="", correction=CORRECTION, wheels=True):
    odom, base = f"{prefix}odom", f"{prefix}base_footprint"
    events = [(t, topic, tf(t, (odom, base, odometry(t)))) for t in ticks(seconds, 10) if wheels]
    return events + [(t, topic, tf(t, ("map", odom, correction))) for t in ticks(seconds, 2) if correction]


def write_bag(path, events, storage="MCAP", compression="NONE", in_order=False):
    writer = Writer(path, version=9, storage_plugin=StoragePlugin[storage])
    writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for time, topic, message in events if in_order else sorted(events, key=lambda event: event[0]):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=typestore())
            writer.write(connections[topic], round(time * 1e9), encode(message))
    return path


def assert_same(found, expected):
    for table in ("samples", "readings"):
        for name in getattr(expected, table).dtype.names:
            np.testing.assert_array_equal(getattr(found, table)[name], getattr(expected, table)[name], name)
    assert list(found.slam_maps) == list(expected.slam_maps)
    for key, plan in expected.slam_maps.items():
        np.testing.assert_array_equal(found.slam_maps[key].values, plan.values)
        np.testing.assert_allclose(found.slam_maps[key].origin, plan.origin, atol=1e-12)
        assert found.slam_maps[key].resolution == plan.resolution
