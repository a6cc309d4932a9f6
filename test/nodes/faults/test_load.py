from pathlib import Path

import numpy as np
import pytest

from indoor_rem.sim.radio import Radio
from indoor_rem.sim.sites import office
from support.scene import Layer, stored

pytestmark = pytest.mark.faults


def count(ros, node, key):
    return float(ros.diagnostics(node).get(key, 0))


def resident_mb(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096 / 1e6


def test_ten_robots_feed_one_builder(ros, tmp_path):
    offsets = {f"tb{number}": offset for number, offset in enumerate([-6.0, 6, -4, 4, -2, 2, -1, 1, 0, 0])}
    ros.start("rem_builder", survey=tmp_path / "a.rem")
    simulators = []
    for seed, (name, offset) in enumerate(offsets.items()):
        frames = {
            "namespace": f"/{name}",
            "odom_frame": f"{name}/odom",
            "base_frame": f"{name}/base_footprint",
        }
        ros.start("pose_sync", **frames)
        ros.wait_for(lambda name=name: ros.diagnostics(f"/{name}/pose_sync"))
        radio = {"stream": "full", "scan_rate": 5.0, "receiver": name, "offset_db": float(offset)}
        drive = {"seed": seed, "speed": 1.0, "tf_rate": 5.0, "duration": 90.0, "subscribers": 1}
        simulators.append(ros.start("rem_simulator", **frames, **radio, **drive))
    ros.wait_for(lambda: all(simulator.poll() == 0 for simulator in simulators), 300)
    sent = sum(int(simulator.output.split("published ")[1].split()[0]) for simulator in simulators)
    assert sent > 4400
    ros.wait_for(lambda: count(ros, "/rem_builder", "mapped") == sent)
    assert len(set(stored(tmp_path / "a.rem").samples[["receiver", "seq"]].tolist())) == sent

    found = np.array([count(ros, "/rem_builder", f"offset_db {name}") for name in offsets])
    assert found - found.mean() == pytest.approx(list(offsets.values()), abs=1.0)
    heatmap = Layer(ros, "rem/heatmap")
    ros.wait_for(lambda: heatmap.messages)
    points = stored(tmp_path / "a.rem").positions[::50]
    true = Radio(office()).coverage_dbm(points) - found.mean()
    assert (
        np.mean([heatmap.shows(*point, dbm, within=3) for point, dbm in zip(points, true, strict=True)]) > 0.8
    )


def test_eight_hours_leave_every_nodes_memory_flat(ros, tmp_path):
    names = ["rem_builder", "rem_localizer", "pose_sync"]
    nodes = [ros.start(names[0], survey=tmp_path / "a.rem"), *map(ros.start, names[1:])]
    ros.wait_for(lambda: len(ros.statuses) == 3)
    # In a few minutes, so at a fifth of the usual rate of link readings.
    nodes.append(ros.start("rem_simulator", scan_rate=1.0, tf_rate=2.5, speedup=80.0, subscribers=2))
    memory, located = [], []
    for hours in np.arange(2, 8.01, 0.25):
        ros.wait_for(lambda hours=hours: count(ros, "/rem_simulator", "simulated_s") >= hours * 3600, 400)
        memory.append([resident_mb(node) for node in nodes])
        located.append(count(ros, "/rem_localizer", "located"))
    growth = np.median(memory[-8:], axis=0) - np.median(memory[:8], axis=0)
    assert growth.max() < 10, dict(zip([*names, "rem_simulator"], growth, strict=True))
    assert np.diff(located[::4]).all()  # at work in every hour; how much it skips depends on the machine
    for node in reversed(nodes):
        node.interrupt()
    assert len(stored(tmp_path / "a.rem")) > 0.99 * count(ros, "/rem_simulator", "scans")
