"""Stores every sample, and publishes the map as it grows. Callbacks store; a second thread fits and draws."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from indoor_rem.analysis.incidents import summarize
from indoor_rem.core import RemError, Sample, limits
from indoor_rem.core.grid import SILENT_DBM
from indoor_rem.core.layer import THRESHOLD_DBM
from indoor_rem.core.requirements import DROP_DBM, Requirements
from indoor_rem.core.scan import BANDS
from indoor_rem.live.live_map import LiveMap
from indoor_rem.live.recorder import Move, Recorder
from indoor_rem.messages.grids import read_floor_plan
from indoor_rem.messages.poses import read_trajectory
from indoor_rem.messages.scans import read_sample
from indoor_rem.nodes.base import OK, WARN, RemNode, latched, run
from indoor_rem.nodes.exporter import offer_export
from indoor_rem.nodes.inbox import DEEP, Inbox
from indoor_rem.nodes.map_topics import LiveView, MapTopics

TICK_S = 0.05
IDLE_S = 0.12  # of the drawing thread; RViz's tiles wait no longer for their turn
BATCH = 500  # samples of one robot in a transaction
TRAJECTORY_SHARE = 0.2  # of the drawing thread's time, at most, goes into loop closures
SAMPLES = "/wifi/sample"


class RobotTopics:
    """The topics of one namespace."""

    def __init__(self, node: RemNode, prefix: str) -> None:
        self.samples = Inbox(node, "diagnostic_msgs/DiagnosticArray", f"{prefix}wifi/sample", latched(DEEP))
        self.plans = Inbox(node, "nav_msgs/OccupancyGrid", f"{prefix}map", latched())
        self.trajectories = Inbox(node, "nav_msgs/Path", f"{prefix}trajectory", 1)


class RemBuilder(RemNode):
    def __init__(self) -> None:
        super().__init__("rem_builder")
        named = self.parameter("survey", "", "The survey file to make or resume; empty for a new, dated one")
        self.frame = self.parameter("map_frame", "map", "The frame of the published maps")
        self.resolution = self.parameter("resolution", 0.1, "Size of a map cell, metres", within=(0.02, 2))
        self.parameter("network", "", "The SSID to show; empty for the one the robot is on", live=True)
        self.parameter("band", "", "The band to show, GHz; empty for all", choices=["", *BANDS], live=True)
        self.parameter(
            "threshold_dbm", THRESHOLD_DBM, "Coverage is weak below this, dBm", within=(-100, -30), live=True
        )
        self.parameter("drop_dbm", DROP_DBM, "Nav2 keeps out below this, dBm", within=(-99, -30), live=True)
        self.parameter("follow_floor", True, "Show the floor of the newest sample", live=True)
        floors = (-limits.MAX_FLOOR, limits.MAX_FLOOR)
        self.parameter("floor", 0, "The floor to show when follow_floor is off", within=floors, live=True)
        export = self.parameter("export_folder", "", "Where rem/export writes; empty for beside the survey")

        drift_scale = self.parameter(
            "drift_scale", 1.0, "Widens how far a trajectory may part from odometry", within=(0.1, 1000)
        )
        path = Path(named).expanduser().resolve() if named else _new_path()
        self.recorder = Recorder(path, drift_scale)
        self.get_logger().info(f"recording to {path}")
        self.topics = MapTopics(self, self.frame)
        self.robots = {"": RobotTopics(self, "")}
        self.malformed, self.last_malformed = 0, ""
        self.map_values: dict[str, Any] = {}
        self.map_trouble = self.change_warning = self.trajectory_fault = ""
        folder = Path(export).expanduser().resolve() if export else path.with_name(f"{path.stem}-report")
        offer_export(self, folder, self._export_arguments)
        self.stored = threading.Event()
        self.drawing = ThreadPoolExecutor(1).submit(self._draw)
        self.every(TICK_S, self._record)
        self.every(1.0, self._find_robots_and_report)

    def _record(self) -> int:
        if self.drawing.done() and not self.finished:
            self.drawing.result()  # raises what ended it
        samples: dict[str, list[Sample]] = {}
        for name, robot in self.robots.items():
            for plan in self._read(robot.plans.take(), read_floor_plan):
                self.recorder.set_plan(name, plan)
                self.topics.rviz.slam_map = plan
            if batch := self._read(robot.samples.take(BATCH), read_sample):
                samples[name] = batch
            for message in robot.trajectories.take():
                try:
                    if len(message.poses) > 1:
                        self.recorder.set_trajectory(name, read_trajectory(message, self.frame))
                except RemError as error:
                    self.trajectory_fault = str(error)
        if samples:
            self.recorder.add(samples)
            self.topics.rviz.note_robots(samples)
        if self.recorder.store_plans() or samples:
            self.stored.set()
        return len(samples)

    def _read(self, messages: list, reader: Any) -> list:
        read = []
        for message in messages:
            try:
                read.append(reader(message))
            except RemError as error:
                self.malformed, self.last_malformed = self.malformed + 1, str(error)
        return read

    def _draw(self) -> None:
        live, revision, next_closure = self._live_map(), 0, 0.0
        while not self.finished:
            self.stored.clear()
            started = time.monotonic()
            is_due = started > next_closure and self.recorder.has_unapplied_trajectory
            revision += live.refresh(self._close_loops() if is_due else ())
            if live.is_outdated:
                live.close()
                del live  # before the next is made, or both would be held
                live, revision = self._live_map(), revision + 1
            if is_due:
                next_closure = started + (time.monotonic() - started) / TRAJECTORY_SHARE

            view = self._view(live)
            self.topics.publish(live.radio_map, revision, view)
            live.incidents.update(self._requirements())
            self.topics.rviz.incidents = incidents = live.incidents.incidents
            self.map_values = {
                "mapped": live.mapped,
                "missing": live.missing,
                "aps": len(live.radio_map.reading_counts),
            }
            self.map_values |= {"passers_by": live.radio_map.passers_by or None}
            self.map_values |= {"held": live.feed.gate.held, "floor": view.floor, "network": view.network}
            self.map_values |= {
                f"offset_db {k}": round(v, 1) for k, v in live.radio_map.receiver_offsets.items()
            }
            self.map_values |= live.change_values | {"incidents": summarize(incidents) or None}
            self.map_trouble, self.change_warning = _trouble(live, view), live.change_warning(view.network)
            self.stored.wait(IDLE_S)
        live.close()

    def _live_map(self) -> LiveMap:
        return LiveMap(self.recorder.path, self.resolution, self._requirements())

    def _requirements(self) -> Requirements:
        return Requirements({"signal_dbm": max(self.setting("threshold_dbm"), SILENT_DBM + 1)})

    def _close_loops(self) -> list[Move]:
        try:
            moves, self.trajectory_fault = self.recorder.apply_trajectories(), ""
        except RemError as error:
            moves, self.trajectory_fault = [], str(error)
        return moves

    def _view(self, live: LiveMap) -> LiveView:
        floor = live.latest_floor if self.setting("follow_floor") else self.setting("floor")
        network = self.setting("network") or live.radio_map.default_network
        return LiveView(
            floor, network, self.setting("band"), self.setting("threshold_dbm"), self.setting("drop_dbm")
        )

    def _export_arguments(self) -> list[str]:
        self.recorder.store_plans(at_once=True)
        options = {
            "network": "network",
            "band": "band",
            "threshold": "threshold_dbm",
            "drop-dbm": "drop_dbm",
            "resolution": "resolution",
        }
        chosen = [
            f"--{option}={self.setting(name)}" for option, name in options.items() if self.setting(name)
        ]
        return [*chosen, str(self.recorder.path)]

    def _find_robots_and_report(self) -> None:
        own = self.get_namespace().rstrip("/") + "/"
        known = {robot.samples.topic for robot in self.robots.values()}
        for topic, _ in self.get_topic_names_and_types():
            if topic.startswith(own) and topic.endswith(SAMPLES) and topic not in known:
                prefix = topic.removesuffix(SAMPLES) + "/"
                self.robots[prefix] = RobotTopics(self, prefix)
        values = {
            "survey": self.recorder.path,
            "stored": self.recorder.stored,
            "repeated": self.recorder.repeated,
            "malformed": self.malformed,
            "last_malformed": self.last_malformed or None,
        }
        state = "mapping" if self.recorder.stored else "waiting for samples from pose_sync"
        trouble = self.map_trouble or (
            self.trajectory_fault and f"the trajectory is not used: {self.trajectory_fault}"
        )
        trouble = "; ".join(filter(None, [trouble, self.change_warning]))
        self.diagnose(WARN if trouble else OK, trouble or state, values | self.map_values)

    def close(self) -> None:
        self.finished = True
        self.stored.set()
        try:
            while self._record():
                pass
            self.recorder.store_plans(at_once=True)
            self.drawing.exception()  # waits for it
            self._close_loops()
        finally:
            self.recorder.writer.close(remove_if_empty=True)
        self.get_logger().info(f"{self.recorder.stored} new samples in {self.recorder.path}")


def _new_path() -> Path:
    stem = time.strftime("survey-%Y%m%d-%H%M%S")
    names = (f"{stem}{f'-{number}' if number > 1 else ''}.rem" for number in range(1, 1000))
    return next(path for name in names if not (path := Path(name).resolve()).exists())


def _trouble(live: LiveMap, view: LiveView) -> str:
    if warnings := live.feed.gate.warnings:
        return "; ".join(warnings.values())
    if live.missing:
        return "samples are missing; `indoor-rem convert` merges them in from the robot's own survey file"
    if live.mapped and not live.radio_map.bssids_of(view.network, view.band):
        return "no AP of the chosen network and band has been heard; check `network` and `band`"
    return ""


def main() -> None:
    run(RemBuilder)
