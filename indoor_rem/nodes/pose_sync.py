"""Pairs scans with poses, and publishes the samples. It runs on the robot."""

import os
import secrets
import time
from pathlib import Path

from rclpy.duration import Duration

from indoor_rem.core import RemError, Sample, limits
from indoor_rem.core.runs import is_adrift
from indoor_rem.live.backup import Backup
from indoor_rem.messages.poses import (
    OWN_TF_TOPIC,
    POSE_TYPES,
    read_pose_transform,
    read_spread,
    read_transforms,
)
from indoor_rem.messages.scans import read_labels, read_scan, sample_message
from indoor_rem.nodes.base import ERROR, OK, WARN, RemNode, latched, make, message_class, run
from indoor_rem.nodes.inbox import Inbox
from indoor_rem.poses.corrections import OUTAGE_S
from indoor_rem.poses.pairing import EXPLANATIONS, Pairer, PairingSettings

TICK_S = 0.1
RETRY_S = 10.0
QUIET_S = 15.0  # longer than any scan takes
LOST = (
    "SLAM has lost its way, so new samples are kept out of the map. Stop driving, and go on under AMCL or "
    "with a new SLAM (docs/reliability.md). If its pose is right and odometry is poor, raise drift_scale"
)


class PoseSync(RemNode):
    def __init__(self) -> None:
        super().__init__("pose_sync")
        # The date alone is no name: a Pi has no clock battery, and often boots into the same second.
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"
        self.pairer = Pairer(self._settings(), name)
        floors = (-limits.MAX_FLOOR, limits.MAX_FLOOR)
        self.parameter("floor", 0, "The floor that the robot is on", within=floors, live=True)
        self.parameter("paused", False, "Record nothing, as while the robot is carried", live=True)
        pose_topic = self.parameter("pose_topic", "", "Take the robot's pose from this topic; empty for /tf")
        pose_type = self.parameter(
            "pose_type", "odometry", "The type of pose_topic", choices=list(POSE_TYPES)
        )
        depth = self.parameter("history", 3000, "Samples kept for a builder that is away", within=(1, 10_000))
        backup = self.parameter("backup", "", "The robot's own survey file; empty for a new one in ROS_HOME")
        home = Path(os.environ.get("ROS_HOME", "~/.ros"), "indoor_rem")
        self.backup = Backup(Path(backup or home / f"robot-{name}.rem").expanduser())
        self.get_logger().info(f"run {name}; the robot's copy is {self.backup.path}")

        self.samples = self.create_publisher(
            message_class("diagnostic_msgs/DiagnosticArray"), "wifi/sample", latched(depth)
        )
        self.amcl = Inbox(self, POSE_TYPES["pose_with_covariance"], "amcl_pose", latched())
        self.static_tf = Inbox(self, "tf2_msgs/TFMessage", "/tf_static", latched(100))
        self.tf = Inbox(self, "tf2_msgs/TFMessage", "/tf")
        self.poses = Inbox(self, POSE_TYPES[pose_type], pose_topic) if pose_topic else None
        self.scans = Inbox(self, "diagnostic_msgs/DiagnosticArray", "wifi/scan")
        self.unsaved: list[Sample] = []
        self.most_unsaved = depth
        self.backup_fault, self.backup_due = "", 0.0
        self.published = 0
        self.last_scan_at = time.monotonic()
        self.last_drop = ("", -QUIET_S)  # its explanation, and when
        self.malformed = ""
        self.reported_drops = self.pairer.dropped.copy()
        self.every(TICK_S, self._pair)
        self.every(1.0, self._save)
        self.every(1.0, self._report)

    def _settings(self) -> PairingSettings:
        default = PairingSettings()

        def number(name: str, description: str, low: float, high: float) -> float:
            return self.parameter(name, getattr(default, name), description, within=(low, high))

        return PairingSettings(
            self.parameter("map_frame", default.map_frame, "The frame that samples are placed in"),
            self.parameter("odom_frame", default.odom_frame, "The odometry frame"),
            self.parameter("base_frame", default.base_frame, "Empty for base_footprint, or else base_link"),
            number("max_gap_s", "Longest gap in odometry to interpolate across, seconds", 0.01, 10),
            number("max_wait_s", "How long a scan waits for odometry, seconds", 0.1, 600),
            number("max_skew_s", "Largest lasting lag between scans and odometry, seconds", 0.5, 120),
            number("max_hold_s", "How long a sample waits for SLAM's correction, seconds", 1, 86_400),
            number("max_reckoning_m", "How far odometry alone is trusted, metres", 0, 1000),
            number("amcl_spread_m", "AMCL has converged below this standard deviation, metres", 0.01, 100),
            number("drift_scale", "Widens how far SLAM may part from odometry", 0.1, 1000),
        )

    def _pair(self) -> None:
        pairer, now = self.pairer, time.monotonic()
        pairer.floor, pairer.paused = self.setting("floor"), self.setting("paused")
        scans = self.scans.take()  # first, so that the poses sent before them are among those taken next
        self._take_poses()
        for message in scans:
            self.last_scan_at = now
            try:
                pairer.add_scan(read_scan(message), now, read_labels(message)[1])
            except RemError as error:
                pairer.dropped["malformed"] += 1
                self.malformed = str(error)
        self._publish(pairer.drain(now))

    def _take_poses(self) -> None:
        pairer = self.pairer
        if pairer.amcl_converged is None and self.amcl.has_publisher:
            pairer.amcl_converged = False
        for message in self.amcl.take():
            pairer.add_amcl_spread(read_spread(message))
        pairer.own_corrections = self.count_publishers(OWN_TF_TOPIC) > 0
        for inbox in (self.static_tf, self.tf):
            for message in inbox.take():
                for transform in read_transforms(message, static=inbox is self.static_tf):
                    pairer.add_transform(transform)
        for message in self.poses.take() if self.poses else ():
            pairer.add_pose(read_pose_transform(message, pairer.base_frame))

    def _publish(self, samples: list[Sample]) -> None:
        for sample in samples:
            self.samples.publish(sample_message(make, sample, self.pairer.settings.map_frame))
        self.published += len(samples)
        self.unsaved += samples

    def _report(self) -> None:
        pairer = self.pairer
        if pairer.amcl_converged is not None and not self.amcl.has_publisher:
            pairer.amcl_converged = None
        values = {
            "run": pairer.placer.corrections.run,
            "published": self.published,
            "waiting_for_odometry": len(pairer.waiting),
            "waiting_for_slam": len(pairer.placer.held),
            "adrift": pairer.placer.adrift,
            "bad_poses": pairer.bad_poses,
            "last_scan_age_s": round(time.monotonic() - self.last_scan_at, 1),
            **{f"dropped_{reason}": count for reason, count in pairer.dropped.items()},
            "last_malformed": self.malformed or None,
            # For rem_surveyor, since any other trouble would hide these in the message.
            "do_not_drive": "recording is paused" if pairer.paused else self._doubt_of_pose() or None,
        }
        if self.backup_fault:  # the builder still gets everything
            self.diagnose(ERROR, f"the robot keeps no copy: {self.backup_fault}", values)
        elif trouble := self._trouble():
            self.diagnose(WARN, trouble, values)
        else:
            self.diagnose(OK, "paused" if pairer.paused else "pairing", values)

    def _save(self) -> None:
        if time.monotonic() < self.backup_due:
            return
        self.unsaved += self.pairer.placer.unfinished()
        try:
            self.backup.store(list(self.unsaved), self.pairer.placer.withdrawn)
        except RemError as error:
            self.backup_fault, self.backup_due = str(error), time.monotonic() + RETRY_S
            del self.unsaved[: -self.most_unsaved]
        else:
            self.backup_fault = ""
            self.unsaved.clear()
            self.pairer.placer.withdrawn.clear()

    def _trouble(self) -> str:
        pairer, now = self.pairer, time.monotonic()
        for reason in pairer.dropped - self.reported_drops:
            if reason not in ("paused", "early"):
                self.last_drop = (EXPLANATIONS[reason], now)
        self.reported_drops = pairer.dropped.copy()
        if now - self.last_scan_at > QUIET_S:
            return f"no scans on {self.scans.topic}; is rssi_sampler running?"
        if now - self.last_drop[1] < QUIET_S:
            return f"dropping scans: {self.last_drop[0]}"
        if reason := pairer.delay(OUTAGE_S):
            return (
                f"scans are waiting: {EXPLANATIONS[reason]} (frames: {' '.join(pairer.history.frames[:12])})"
            )
        if (doubt := self._doubt_of_pose()) or not pairer.placer.in_outage:
            return doubt
        if pairer.amcl_converged is False:
            return "holding samples until AMCL has converged; give it an initial pose, and drive a little"
        frames = f"{pairer.settings.map_frame} → {pairer.settings.odom_frame}"
        return f"holding samples until {frames} arrives; is SLAM or AMCL running, and its clock set?"

    def _doubt_of_pose(self) -> str:
        pairer = self.pairer
        if is_adrift(pairer.placer.corrections.run):
            return LOST
        if not pairer.placer.in_outage:
            return ""
        if pairer.contested_frame:
            return "holding samples: two nodes publish the map frame; stop one SLAM or AMCL"
        if pairer.placer.corrections.in_doubt:
            return "holding samples: SLAM's pose has parted from odometry; stop, and check it in RViz"
        if pairer.own_corrections:
            return "holding samples: rem_localizer broadcasts the map frame, and its guess is no truth"
        return ""

    def close(self) -> None:
        self._pair()
        self._publish(self.pairer.flush())
        try:
            self.backup.store(list(self.unsaved), self.pairer.placer.withdrawn)
        finally:
            self.backup.close()
            self.samples.wait_for_all_acked(Duration(seconds=2))
        dropped = "".join(f"; {n} dropped: {EXPLANATIONS[why]}" for why, n in self.pairer.dropped.items())
        self.get_logger().info(f"{self.published} samples published{dropped}")
        if self.backup.adrift_path.exists():
            self.get_logger().warning(f"samples that SLAM never placed are in {self.backup.adrift_path}")


def main() -> None:
    run(PoseSync)
