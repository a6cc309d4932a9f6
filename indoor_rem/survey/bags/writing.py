"""A survey as a bag that `ros2 bag play` can feed to rem_builder and rem_localizer."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer

from indoor_rem.core import RemError
from indoor_rem.messages.grids import grid_message
from indoor_rem.messages.scans import sample_message, scan_message
from indoor_rem.survey.bags import cdr
from indoor_rem.survey.bags.settings import MAP, MAP_LABEL, ORIGINAL, SAMPLE, SCAN
from indoor_rem.survey.identity import Versions
from indoor_rem.survey.output import atomically

METADATA_VERSION = 8  # the last whose QoS profiles Humble can read
FOREVER = QosTime(9223372036, 854775807)  # as rosbag2 writes it
LONGEST_PAUSE_S, UNTIMED_STEP_S = 10.0, 0.1
# The depth of each topic, and whether it is latched, as the nodes publish them.
QOS = {SAMPLE: (3000, True), SCAN: (500, False), MAP: (1, True), MAP_LABEL: (1, True), ORIGINAL: (3000, True)}


def write_bag(versions: Versions, path: Path) -> None:
    """A folder with sqlite3 storage, which every ROS 2 plays; or one .mcap or .db3 file."""
    if (np.abs(versions.current.samples["stamp"]) >= 2**31 - 1).any():
        raise RemError("a ROS stamp holds no time past the year 2038; write a survey file or a table")
    with atomically(path) as scratch:
        if path.suffix not in (".mcap", ".db3"):
            _write(versions, scratch, StoragePlugin.SQLITE3)
            return
        with tempfile.TemporaryDirectory(dir=scratch.parent) as folder:
            _write(
                versions, Path(folder, "bag"), StoragePlugin["MCAP" if path.suffix == ".mcap" else "SQLITE3"]
            )
            next(Path(folder, "bag").glob(f"*{path.suffix}")).replace(scratch)


def _write(versions: Versions, folder: Path, plugin: StoragePlugin) -> None:
    with Writer(folder, version=METADATA_VERSION, storage_plugin=plugin) as writer:
        connections = {}
        for topic, time, message in _messages(versions):
            if topic not in connections:
                connections[topic] = writer.add_connection(
                    topic, message.__msgtype__, typestore=cdr.typestore(), offered_qos_profiles=[_qos(topic)]
                )
            writer.write(connections[topic], time, cdr.encode(message))


def _messages(versions: Versions) -> Iterator[tuple[str, int, Any]]:
    survey, moved = versions.current, versions.moved
    originals = iter(versions.original.select(moved))
    unsent = dict(survey.slam_maps)
    for sample, time, was_moved in zip(survey, _record_times(survey.samples["stamp"]), moved, strict=True):
        if plan := unsent.pop((sample.run, sample.floor), None):
            yield MAP, time, grid_message(cdr.make, plan, sample.scan.stamp or 0.0, "map")
            yield MAP_LABEL, time, cdr.make("std_msgs/String", data=json.dumps([sample.run, sample.floor]))
        yield SCAN, time, scan_message(cdr.make, sample.scan, sample.run, sample.floor)
        yield SAMPLE, time, sample_message(cdr.make, sample)
        if was_moved:
            yield ORIGINAL, time, sample_message(cdr.make, next(originals))


def _record_times(stamps: np.ndarray) -> list[int]:
    """Nanoseconds that follow the stamps, but keep the order and skip the nights between drives."""
    steps = np.clip(np.nan_to_num(np.diff(stamps), nan=UNTIMED_STEP_S), 1e-6, LONGEST_PAUSE_S)
    start = max(round(float(np.nan_to_num(stamps[0])) * 1e9), 1)
    return np.cumsum([start, *np.rint(steps * 1e9).astype(np.int64)]).tolist()


def _qos(topic: str) -> Qos:
    depth, latched = QOS[topic]
    durability = QosDurability.TRANSIENT_LOCAL if latched else QosDurability.VOLATILE
    delivery = QosHistory.KEEP_LAST, depth, QosReliability.RELIABLE, durability
    return Qos(*delivery, FOREVER, FOREVER, QosLiveliness.AUTOMATIC, FOREVER, False)
