"""Reading tables and bags: CPU time beside pandas and rosbags, and pairing on a real robot's /tf."""

import math
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from _shared import real_folder
from rosbags.rosbag2 import Reader, StoragePlugin, Writer

from indoor_rem.core import Pose, Scan
from indoor_rem.messages.common import header_message, read_pose, seconds, transform_message
from indoor_rem.messages.grids import grid_message
from indoor_rem.messages.scans import sample_message, scan_message
from indoor_rem.poses.trajectory import Trajectory
from indoor_rem.sim.sites import office, open_room
from indoor_rem.sim.surveys import simulate_survey
from indoor_rem.survey.bags.cdr import encode, make, typestore
from indoor_rem.survey.bags.pairing import Heard, find_odometry, pair
from indoor_rem.survey.bags.recording import Recording
from indoor_rem.survey.bags.settings import AS_RECORDED
from indoor_rem.survey.load import load
from indoor_rem.survey.save import save

HOUR_S, START = 3600, 1_780_000_000.0
TICK_HZ = 50  # map → odom; odometry and wheels come at half of it each, for 100 Hz of /tf
CAMERA_HZ, IMAGE_BYTES, LIDAR_HZ = 10, 30_000, 5


def cpu(work):
    started = time.process_time()
    result = work()
    return time.process_time() - started, result


def command_cpu(*words):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([Path(sys.executable).with_name("indoor-rem"), *words], check=True, stdout=sys.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def hour_of_messages(survey, with_samples):
    """(stamp, topic, message), in order."""
    header = header_message(make, START)
    noise = np.random.default_rng(0).integers(256, size=IMAGE_BYTES, dtype=np.uint8)
    image = make("sensor_msgs/CompressedImage", header=header, format="jpeg", data=noise)
    limits = [
        "angle_min",
        "angle_max",
        "angle_increment",
        "time_increment",
        "scan_time",
        "range_min",
        "range_max",
    ]
    beams = dict.fromkeys(["ranges", "intensities"], np.ones(360, np.float32))
    lidar = make("sensor_msgs/LaserScan", header=header, **dict.fromkeys(limits, 1.0), **beams)
    grid = grid_message(make, survey.floor_plans[0], START, "map")
    path = Trajectory(survey.samples["stamp"], np.column_stack([survey.positions, survey.samples["yaw"]]))
    stamps = START + np.arange((HOUR_S + 1) * TICK_HZ) / TICK_HZ
    waiting, still = list(survey)[::-1], Pose(0.0, 0.0, 0.0)
    for tick, (stamp, pose) in enumerate(zip(stamps.tolist(), path.at(stamps).tolist(), strict=True)):
        wheels = [("base_footprint", side, still) for side in ("wheel_left_link", "wheel_right_link")]
        for edges in (
            [("map", "odom", still)],
            wheels if tick % 2 else [("odom", "base_footprint", Pose(*pose))],
        ):
            transforms = [transform_message(make, stamp, *edge) for edge in edges]
            yield stamp, "/tf", make("tf2_msgs/TFMessage", transforms=transforms)
        for topic, message, rate in (
            ("/camera", image, CAMERA_HZ),
            ("/scan", lidar, LIDAR_HZ),
            ("/map", grid, 1),
        ):
            if tick % (TICK_HZ // rate) == 0:
                yield stamp, topic, message
        while waiting and waiting[-1].scan.stamp <= stamp:
            sample = waiting.pop()
            yield stamp, "/wifi/scan", scan_message(make, sample.scan)
            if with_samples:
                yield stamp, "/wifi/sample", sample_message(make, sample)


def hour_bag(survey, name, with_samples):
    with tempfile.TemporaryDirectory() as folder:
        bag = Path(folder, "bag")
        with Writer(bag, version=9, storage_plugin=StoragePlugin.MCAP) as writer:
            topics = {}
            for stamp, topic, message in hour_of_messages(survey, with_samples):
                if topic not in topics:
                    topics[topic] = writer.add_connection(topic, message.__msgtype__, typestore=typestore())
                writer.write(topics[topic], round(stamp * 1e9), encode(message))
        ours, loaded = cpu(lambda: load(bag))
        print(f"{name}_gb {sum(file.stat().st_size for file in bag.iterdir()) / 1e9:.2f}")
        print(f"{name}_samples_found {len(loaded) / len(survey):.4f}")
        print(f"{name}_load_s {ours:.1f}")
        print(f"{name}_load_vs_rosbags_decoding {ours / cpu(lambda: decode_with_rosbags(bag))[0]:.2f}")
        print(f"{name}_map_command_s {command_cpu('map', bag, '-o', Path(folder, 'report')):.1f}")


def decode_with_rosbags(bag):
    with Reader(bag) as reader:
        wanted = [each for each in reader.connections if each.topic.startswith(("/tf", "/wifi"))]
        for connection, _, data in reader.messages(wanted):
            typestore().deserialize_cdr(data, connection.msgtype)


def conversions(survey):
    with tempfile.TemporaryDirectory() as folder:
        for name in ("hour.rem", "hour.csv", "hour.mcap"):
            path, label = Path(folder, name), name.replace(".", "_")
            print(f"{label}_write_s {cpu(lambda path=path: save(survey, path))[0]:.2f}")
            print(f"{label}_load_s {cpu(lambda path=path: load(path))[0]:.2f}")


def wide_table(path):
    ours, theirs = (
        min(cpu(lambda read=read: read(path))[0] for _ in range(3)) for read in (load, pd.read_csv)
    )
    print(f"uji_load_s {ours:.2f}")
    print(f"uji_load_vs_read_csv {ours / theirs:.2f}")


def real_tf(path):
    """A scan at each /odom stamp and midway between them, paired on /tf alone."""
    bag = Recording(path)
    topic = bag.nearest("", "/odom", "nav_msgs/msg/Odometry")
    odom = list(
        bag.read(topic, lambda message: (seconds(message.header.stamp), read_pose(message.pose.pose)))
    )
    reference = Trajectory(
        np.array([stamp for _, (stamp, _) in odom]), np.array([pose[:3] for _, (_, pose) in odom])
    )
    scans = [(time, Heard(Scan(stamp - back, ()))) for time, (stamp, _) in odom for back in (0.025, 0.0)]
    samples, _ = pair(scans, find_odometry(bag, "", AS_RECORDED))
    expected = reference.at(np.array([sample.scan.stamp for sample in samples]))
    errors = [math.dist(sample.pose[:2], place[:2]) for sample, place in zip(samples, expected, strict=True)]
    print(f"tb3_bag_paired_share {len(samples) / len(scans):.4f}")
    print(f"tb3_bag_max_error_mm {1e3 * max(errors):.3f}")


def main():
    drive = {"seconds": HOUR_S, "stream": "sampler", "run": "hour", "receiver": "tb3", "start": START}
    survey = simulate_survey(office(), **drive)
    conversions(survey)
    hour_bag(survey, "hour_bag_of_scans", with_samples=False)
    hour_bag(survey, "hour_bag_of_samples", with_samples=True)
    hour_bag(simulate_survey(open_room(30, 20, 40), **drive), "busy_hour_bag_of_scans", with_samples=False)
    wide_table(real_folder("uji") / "train.csv")
    real_tf(real_folder("tb3_bag"))


if __name__ == "__main__":
    main()
