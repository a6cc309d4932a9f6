"""Runs the real nodes on the simulated robot, and watches them."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from tqdm import tqdm

from indoor_rem.core import RemError
from indoor_rem.messages.common import read_pose, seconds
from indoor_rem.messages.poses import POSE_TYPES
from indoor_rem.nodes.base import RemNode
from indoor_rem.nodes.inbox import Inbox
from indoor_rem.poses.trajectory import Trajectory

PATIENCE_S = 120.0
Nodes = dict[str, dict[str, object]]  # the parameters of each executable


class Watcher(RemNode):
    def __init__(self) -> None:
        super().__init__("rem_demo")
        self._truth = Inbox(self, POSE_TYPES["odometry"], "ground_truth")
        self._estimates = Inbox(self, POSE_TYPES["pose_with_covariance"], "rem/pose")
        # The simulator waits for this subscriber too, so that no part of the true path is missed.
        self._scans = Inbox(self, "diagnostic_msgs/DiagnosticArray", "wifi/scan", 1)

    def drive(self, title: str, nodes: Nodes, duration_s: float, **simulator: object) -> np.ndarray:
        """One drive past these nodes. Returns the error of each estimate that they published, in metres."""
        simulator |= {"duration": duration_s, "subscribers": 2, "tf_rate": 5.0, "start_time": self.now()}
        truth, estimates = [], []
        progress = tqdm(desc=title, total=round(duration_s), bar_format="{l_bar}{bar}| {n}/{total} s driven")
        with progress, ExitStack() as stack:
            processes = stack.enter_context(_running(nodes))
            self._find(nodes, processes)
            processes = processes + stack.enter_context(_running({"rem_simulator": simulator}))
            while _all_alive(processes):
                time.sleep(0.2)
                truth += _stamped(self._truth)
                estimates += _stamped(self._estimates)
                if truth:
                    progress.update(min(round(truth[-1][0] - truth[0][0]), progress.total) - progress.n)
            time.sleep(1.0)
            while late := _stamped(self._estimates):  # on a slow machine the localizer is still at work
                estimates += late
                time.sleep(1.0)
        truth += _stamped(self._truth)
        if not estimates:
            return np.empty(0)
        path, found = np.array(truth), np.array(estimates)
        return np.linalg.norm(
            Trajectory(path[:, 0], path[:, 1:]).at(found[:, 0])[:, :2] - found[:, 1:3], axis=1
        )

    def _find(self, nodes: Nodes, processes: list[subprocess.Popen]) -> None:
        """DDS can take seconds to introduce two nodes, and what is published before then is lost."""
        deadline = time.monotonic() + PATIENCE_S
        while _all_alive(processes) and (missing := nodes.keys() - set(self.get_node_names())):
            if time.monotonic() > deadline:
                raise RemError(f"{min(missing)} was not found; can DDS use the loopback interface?")
            time.sleep(0.1)


def _all_alive(processes: list[subprocess.Popen]) -> bool:
    return all(process.poll() is None for process in processes)


def _stamped(inbox: Inbox) -> list[tuple]:
    return [(seconds(message.header.stamp), *read_pose(message.pose.pose)[:3]) for message in inbox.take()]


@contextmanager
def _running(nodes: Nodes) -> Iterator[list[subprocess.Popen]]:
    """The nodes as processes. They are stopped last first, so that each hands on what it still holds."""
    with tempfile.TemporaryDirectory() as home:
        processes, logs = [], [Path(home, f"{name}.log") for name in nodes]
        try:
            for (name, parameters), log in zip(nodes.items(), logs, strict=True):
                command = [
                    sys.executable,
                    "-c",
                    f"from indoor_rem.nodes.{name} import main; main()",
                    "--ros-args",
                ]
                for key, value in parameters.items():
                    command += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]
                with log.open("w") as stream:
                    environment = os.environ | {"ROS_HOME": home}
                    processes.append(subprocess.Popen(command, stdout=stream, stderr=stream, env=environment))
            yield processes
        finally:
            for process in reversed(processes):
                process.send_signal(signal.SIGINT)
                process.wait()
        for name, process, log in zip(nodes, processes, logs, strict=True):
            if process.returncode:
                raise RemError(f"{name} failed: {' '.join(log.read_text().splitlines()[-1:])}")
