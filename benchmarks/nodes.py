"""The installed nodes as processes, in real time. Run it under tools/isolated, on a quiet machine."""

import os
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from _halls import Hall
from _processes import cpu_seconds, peak_mb
from _shared import TESTS, real_trial, run_parts, show
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TwistStamped
from map_speed import FLOOR
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from indoor_rem.core import Pose
from indoor_rem.nodes.base import latched
from indoor_rem.survey.save import save
from support.ros import Ros, node_command
from support.scene import RobotTopics, sample_publisher

SECONDS = 60


@contextmanager
def session():
    with tempfile.TemporaryDirectory() as folder, closing(Ros(Path(folder))) as ros:
        yield ros


@contextmanager
def load_of(name, *processes):
    before, started = sum(cpu_seconds(each.pid) for each in processes), time.monotonic()
    yield
    used = sum(cpu_seconds(each.pid) for each in processes) - before
    share, peak = used / (time.monotonic() - started), sum(peak_mb(each.pid) for each in processes)
    show(name, {"core_percent": 100 * share, "peak_mb": peak})


def on_the_robot():
    """rssi_sampler among 100 scripted APs, its guard with cmd_vel at 20 Hz, and pose_sync, /tf at 100 Hz."""
    with session() as ros:
        command = [sys.executable, "-m", "support.scripted_kernel", *node_command("rssi_sampler")[1:]]
        path = os.pathsep.join([str(TESTS), *sys.path])
        nodes = ros.run(command, env=os.environ | {"PYTHONPATH": path}), ros.start("pose_sync")
        robot, samples = RobotTopics(ros), ros.collect(DiagnosticArray, "wifi/sample", latched(1000))
        ros.collect(TwistStamped, "cmd_vel")  # as the base
        driver = ros.publisher(TwistStamped, "cmd_vel", subscribers=2)
        ros.wait_for(lambda: len(ros.statuses) == 3)
        started = time.time()
        with load_of("nodes.robot", *nodes):
            for tick in range(SECONDS * 100):
                ros.spin(started + tick / 100 - time.time())
                edge = ("map", "odom") if tick % 2 else ("odom", "base_footprint")
                robot.move(time.time(), *edge, Pose(tick / 1000, 0.0, 0.0))
                if tick % 5 == 0:
                    driver.publish(TwistStamped())
        show("nodes.robot", {"samples_a_second": len(samples) / SECONDS})


def building(name, survey, rate_hz):
    """rem_builder resumes all but the survey's last minute, and is then sent that minute."""
    with session() as ros:
        live = np.arange(len(survey)) >= len(survey) - SECONDS * rate_hz
        save(survey.select(~live), ros.folder / "a.rem")
        heatmaps = ros.collect(OccupancyGrid, "rem/heatmap", latched())
        started, builder = time.monotonic(), ros.start("rem_builder", survey=ros.folder / "a.rem")
        ros.wait_for(lambda: heatmaps)
        show(name, {"first_heatmap_s": time.monotonic() - started})
        publish, delays = sample_publisher(ros), []
        ros.spin(2)
        with load_of(name, builder):
            for sample in survey.select(live):
                heatmaps.clear()
                sent = time.monotonic()
                publish([sample])
                ros.wait_for(lambda: heatmaps)
                delays.append(time.monotonic() - sent)
                ros.spin(sent + 1 / rate_hz - time.monotonic())
        show(name, {"delay_p95_ms": 1000 * np.percentile(delays, 95), "delay_worst_ms": 1000 * max(delays)})


def watched(name, hall):
    """The builder resumes a hall, with the topics that our RViz shows, and is sent scans of new ground."""
    with session() as ros:
        survey, sizes, tiles = hall.lap(with_plan=True), Counter(), []
        live = np.arange(len(survey)) >= len(survey) - SECONDS
        save(survey.select(~live), ros.folder / "a.rem")

        def listen(kind, topic):
            ros.node.create_subscription(
                kind, topic, lambda data: sizes.update({topic: len(data)}), latched(100), raw=True
            )

        for topic in ("view/strongest", "view/floor_plan", "view/incidents", "view/robots", "markers"):
            listen(MarkerArray, f"rem/{topic}")
        listen(PointCloud2, "rem/samples")
        listen(OccupancyGrid, "rem/heatmap")
        ros.node.create_subscription(
            MarkerArray, "rem/view/strongest", lambda m: tiles.extend(m.markers), latched(100)
        )
        builder = ros.start("rem_builder", survey=ros.folder / "a.rem")
        ros.wait_for(lambda: sizes["rem/heatmap"])
        publish, delays = sample_publisher(ros), []
        ros.spin(5)
        sizes.clear()

        def shows(x, y):
            firsts = (tile.points[0] for tile in tiles if tile.ns == "colours" and tile.points)
            return any(max(abs(point.x - x), abs(point.y - y)) < 8 for point in firsts)

        started = time.monotonic()
        with load_of(name, builder):
            for sample in survey.select(live):
                tiles.clear()
                sent = time.monotonic()
                publish([sample])
                ros.wait_for(partial(shows, *sample.pose[:2]))
                delays.append(time.monotonic() - sent)
                ros.spin(sent + 1 - time.monotonic())
        heatmap, to_mbps = sizes.pop("rem/heatmap", 0), 8e-6 / (time.monotonic() - started)
        figures = {"rviz_mbps": sum(sizes.values()) * to_mbps, "heatmap_mbps": heatmap * to_mbps}
        show(name, figures | {"tile_delay_p95_ms": 1000 * np.percentile(delays, 95)})


if __name__ == "__main__":
    run_parts(
        {
            "robot": on_the_robot,
            "floor": lambda: building("nodes.floor", FLOOR.drive(), 5),
            "small_hall": lambda: watched("nodes.small_hall", Hall(45, 40, 4)),
            "hall": lambda: watched("nodes.hall", Hall(135, 135, 20)),
            "tokyo_b3": lambda: building("nodes.tokyo_b3", real_trial("tokyo_b3").train, 1),
        }
    )
