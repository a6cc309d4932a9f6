"""Bags and the real rclpy: each reads the other's bytes, and pairs them alike."""

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from rosbags.rosbag2 import Reader, Writer

from indoor_rem.core import Survey
from indoor_rem.messages.scans import read_sample
from indoor_rem.nodes.base import latched, message_class
from indoor_rem.sim.sites import office
from indoor_rem.sim.surveys import simulate_survey
from indoor_rem.survey.bags import cdr
from indoor_rem.survey.bags.settings import BagSettings
from indoor_rem.survey.load import load
from indoor_rem.survey.save import save
from support.files import START, assert_same


def test_a_written_bag_plays_into_pose_sync_and_its_recording_gives_the_live_samples(ros, tmp_path):
    survey = simulate_survey(office(), seconds=10, stream="sampler", run="day1", receiver="tb3", start=START)
    save(survey, tmp_path / "bag")
    ros.start("pose_sync")
    recorded = []
    ros.node.create_subscription(DiagnosticArray, "wifi/sample", recorded.append, latched(100), raw=True)
    with Reader(tmp_path / "bag") as reader:
        publishers = {}
        for connection in reader.connections:
            (offered,) = connection.ext.offered_qos_profiles
            policies = {
                name: getattr(offered, name).value for name in ("history", "reliability", "durability")
            }
            if connection.topic in ("/tf", "/wifi/scan"):
                kind = message_class(connection.msgtype.replace("/msg/", "/"))
                qos = QoSProfile(depth=offered.depth, **policies)
                publishers[connection.topic] = ros.publisher(kind, connection.topic, qos)
        for connection, _, data in reader.messages():
            if connection.topic in publishers:
                publishers[connection.topic].publish(bytes(data))
    ros.wait_for(lambda: len(recorded) == len(survey))
    live = Survey.from_samples(read_sample(deserialize_message(data, DiagnosticArray)) for data in recorded)

    offline = load(tmp_path / "bag", bags=BagSettings(scan_topic="wifi/scan"))
    for axis in "xy":
        np.testing.assert_allclose(offline.readings[axis], live.readings[axis], atol=1e-9)
    with Writer(tmp_path / "recording", version=9) as writer:
        topic = writer.add_connection("/wifi/sample", cdr.DIAGNOSTICS, typestore=cdr.typestore())
        for time, data in enumerate(recorded):
            writer.write(topic, time, data)
    assert_same(load(tmp_path / "recording"), live)
