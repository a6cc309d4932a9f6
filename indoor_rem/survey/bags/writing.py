"""A survey as a bag that `ros2 bag play` can feed to rem_builder and rem_localizer."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final

import numpy as np
from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer

from indoor_rem.core import RemError, Survey
from indoor_rem.messages.common import transform_message
from indoor_rem.messages.grids import grid_message
from indoor_rem.messages.scans import sample_message, scan_message
from indoor_rem.poses.timeline import MAP as MAP_FRAME
from indoor_rem.poses.timeline import timeline
from indoor_rem.survey.bags import cdr
from indoor_rem.survey.bags.settings import MAP, MAP_LABEL, ORIGINAL, SAMPLE, SCAN
from indoor_rem.survey.output import atomically

METADATA_VERSION: Final = 8  # the last whose QoS profiles Humble can read
FOREVER = QosTime(9223372036, 854775807)  # as rosbag2 writes it
LONGEST_PAUSE_S = 10.0  # a player would wait out the nights between drives
LATCHED_DEPTHS = {SAMPLE: 3000, ORIGINAL: 3000, MAP: 1, MAP_LABEL: 1}
OTHER_DEPTH = 500


def write_bag(survey: Survey, path: Path) -> None:
    """A folder with sqlite3 storage, which every ROS 2 plays; or one .mcap or .db3 file."""
    if (np.abs(survey.samples["stamp"]) >= 2**31 - 1).any():
        raise RemError(
            "a ROS stamp holds no time outside the years 1901 to 2038; write a survey file or a table"
        )
    with atomically(path) as scratch:
        if path.suffix not in (".mcap", ".db3"):
            _write(survey, scratch, StoragePlugin.SQLITE3)
            return
        with tempfile.TemporaryDirectory(dir=scratch.parent) as folder:
            _write(
                survey, Path(folder, "bag"), StoragePlugin["MCAP" if path.suffix == ".mcap" else "SQLITE3"]
            )
            next(Path(folder, "bag").glob(f"*{path.suffix}")).replace(scratch)


def _write(survey: Survey, folder: Path, plugin: StoragePlugin) -> None:
    with Writer(folder, version=METADATA_VERSION, storage_plugin=plugin) as writer:
        connections = {}
        for topic, time, message in _messages(survey):
            is_packed = isinstance(message, bytes)
            if topic not in connections:
                connections[topic] = writer.add_connection(
                    topic,
                    cdr.DIAGNOSTICS if is_packed else message.__msgtype__,
                    typestore=cdr.typestore(),
                    offered_qos_profiles=[_qos(topic)],
                )
            writer.write(connections[topic], time, message if is_packed else cdr.encode(message))


def _messages(survey: Survey) -> Iterator[tuple[str, int, Any]]:
    """The samples, exactly; and beside them the scans and tf that pose_sync would pair into the same."""
    samples = zip(survey, survey.is_moved, strict=True)
    originals = iter(survey.select(survey.is_moved).as_recorded())
    unsent, sent = dict(survey.slam_maps), None
    time, last = 0, None
    for moment in timeline(survey):
        step = moment.stamp if last is None else min(moment.stamp - last, LONGEST_PAUSE_S)
        time, last = time + max(round(step * 1e9), 1), moment.stamp
        transforms = [transform_message(cdr.make, moment.stamp, *edge) for edge in moment.edges()]
        yield "/tf", time, cdr.make("tf2_msgs/TFMessage", transforms=transforms)
        if heard := moment.sample:
            sample, was_moved = next(samples)
            if plan := unsent.pop((sample.run, sample.floor), None):
                label = json.dumps([sample.run, sample.floor])
                if plan is not sent:
                    yield MAP, time, grid_message(cdr.make, sent := plan, moment.stamp, MAP_FRAME)
                yield MAP_LABEL, time, cdr.make("std_msgs/String", data=label)
            yield SCAN, time, scan_message(cdr.pack, heard.scan, heard.run, heard.floor)
            yield SAMPLE, time, sample_message(cdr.pack, sample)
            if was_moved:
                yield ORIGINAL, time, sample_message(cdr.pack, next(originals))


def _qos(topic: str) -> Qos:
    depth = LATCHED_DEPTHS.get(topic, OTHER_DEPTH)
    durability = QosDurability.TRANSIENT_LOCAL if topic in LATCHED_DEPTHS else QosDurability.VOLATILE
    delivery = QosHistory.KEEP_LAST, depth, QosReliability.RELIABLE, durability
    return Qos(*delivery, FOREVER, FOREVER, QosLiveliness.AUTOMATIC, FOREVER, False)
