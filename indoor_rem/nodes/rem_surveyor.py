"""Surveys a floor by itself, through Nav2. docs/surveyor.md has the rules."""

import math
import time
from typing import Any

import numpy as np
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger

from indoor_rem.core import RemError
from indoor_rem.core.layer import THRESHOLD_DBM
from indoor_rem.core.requirements import DROP_DBM
from indoor_rem.messages.scans import read_scan
from indoor_rem.nodes.base import OK, WARN, RemNode, run
from indoor_rem.nodes.inbox import Inbox
from indoor_rem.nodes.nav2_client import ACTION, Nav2Client
from indoor_rem.nodes.robot_health import RobotHealth
from indoor_rem.nodes.survey_topics import SurveyTopics
from indoor_rem.nodes.tf_pose import TfPose
from indoor_rem.nodes.view.survey_view import SurveyView
from indoor_rem.planning.area import Area
from indoor_rem.planning.goals import Goals
from indoor_rem.planning.progress import describe, figures
from indoor_rem.planning.surveyor import OFF_THE_MAP, Surveyor

TICK_S = 0.1
DISCOVERY_S = 4.0  # in which the other nodes are found, and have reported
PREVIEW_SHARE, PREVIEW_PERIOD_S = 0.1, 2.0  # of the time, at most, goes into the plan that is shown at rest
NO_SCANS_S, NO_LINK_S = 60.0, 10.0
CATCH_UP_S = 8.0  # for a builder that was out of reach to get the samples that it missed
LOW_BATTERY = "the battery is low"


class RemSurveyor(RemNode):
    def __init__(self) -> None:
        super().__init__("rem_surveyor")
        self._patrol = self.parameter("patrol", False, "Keep revisiting the stalest ground")
        self._is_on_robot = self.parameter("nav2_on_robot", False, "Nav2 and this node need no link to drive")
        self._drop_dbm = self.parameter(
            "drop_dbm", DROP_DBM, "It turns back before its link falls to this, dBm", within=(-99, -30)
        )
        threshold_dbm = self.parameter(
            "threshold_dbm", THRESHOLD_DBM, "Ground near this level gets a closer look", within=(-100, -30)
        )
        self._low_battery_pct = self.parameter(
            "low_battery_pct", 20.0, "It goes home below this charge, percent", within=(0, 100)
        )
        frame = self.parameter("map_frame", "map", "The frame of the map and the goals")
        base_frame = self.parameter("base_frame", "", "Empty for base_footprint, or else base_link")
        self._area = self._declare_area()
        self._is_simulated = self.setting("use_sim_time")

        self._nav2 = Nav2Client(self, frame)
        self._tf, self._health = TfPose(self, frame, base_frame), RobotHealth(self)
        self._maps, self._view = SurveyTopics(self, frame, threshold_dbm), SurveyView(self, frame)
        self._scans = Inbox(self, "diagnostic_msgs/DiagnosticArray", "wifi/scan")
        self._export = self.create_client(Trigger, "rem/export")
        self._born_at = time.monotonic()
        self._scan_at = self._preview_at = self._builder_away_at = -math.inf
        self._obstacle = "it is starting"
        self._starts_itself = self._is_simulated
        self._start_request: tuple[Future, float] | None = None  # and until when it may wait
        self._floor: str | None = None
        self._report = self._logged = ""
        self._begin_anew()
        self.create_service(
            Trigger, "rem/survey/start", self._on_start, callback_group=MutuallyExclusiveCallbackGroup()
        )
        self.create_service(Trigger, "rem/survey/pause", self._on_pause)
        self.every(TICK_S, self._tick)
        self.every(1.0, self._tell)

    def _declare_area(self) -> Area | None:
        words = "The x and y of a polygon's corners, to stay within; empty is the whole map"
        given = self.declare_parameter(
            "area", "", ParameterDescriptor(description=words, dynamic_typing=True)
        )
        self.add_on_set_parameters_callback(self._on_parameters)
        return Area.parse(given.value)

    def _on_parameters(self, changes: list) -> SetParametersResult:
        for change in changes:
            if change.name == "area":
                try:
                    self._area = Area.parse(change.value)
                except RemError as error:
                    return SetParametersResult(successful=False, reason=str(error))
                self._starts_itself |= self._is_simulated and self._surveyor.is_active
                self._surveyor.confine_to(self._area)
                self._preview_at = -math.inf
        return SetParametersResult(successful=True)

    def _begin_anew(self) -> None:
        goals = Goals(None if self._is_on_robot else self._drop_dbm)
        goals.area = self._area
        self._surveyor = Surveyor(self._nav2, goals, self._patrol)
        self._reports_asked, self._preview_at = 0, -math.inf

    async def _on_start(self, _request: Any, response: Any) -> Any:
        if self._surveyor.state == "finished":
            self._begin_anew()
        self._start_request = Future(executor=self.executor), time.monotonic() + DISCOVERY_S
        refusal = await self._start_request[0]
        response.success, response.message = not refusal, refusal or describe(self._surveyor)
        return response

    def _on_pause(self, _request: Any, response: Any) -> Any:
        self._starts_itself = False
        self._answer_start("it was paused")
        self._surveyor.pause()
        response.success, response.message = True, describe(self._surveyor)
        return response

    def _answer_start(self, refusal: str) -> None:
        if self._start_request:
            self._start_request[0].set_result(refusal)
            self._start_request = None

    def _tick(self) -> None:
        if self.finished:
            return
        has_pose = self._take_news()
        surveyor = self._surveyor
        if has_pose and self._maps.plan and not surveyor.is_active:
            self._preview()
        self._obstacle = self._find_obstacle()
        is_battery_low = self._health.battery_pct < self._low_battery_pct
        if self._start_request or self._starts_itself:
            self._try_to_start(self._obstacle or self._find_refusal(is_battery_low))
        if is_battery_low:
            surveyor.go_home(LOW_BATTERY)
        surveyor.step(self._seconds(), self._obstacle)
        self._ask_for_report()
        self._view.show(surveyor.outlook, surveyor.goals, surveyor.goal, self._words())

    def _take_news(self) -> bool:
        """Says whether the pose is known."""
        self._health.take()
        self._maps.take()
        floor, self._floor = self._floor, self._health.builders_floor
        if floor not in (None, self._floor) and not self._surveyor.is_active:
            self._begin_anew()
        surveyor = self._surveyor
        surveyor.goals.plan, surveyor.goals.known = self._maps.plan, self._maps.known
        if pose := self._tf.take():
            surveyor.move_to(pose)
        for message in self._scans.take():
            try:
                scan = read_scan(message)
            except RemError:
                continue  # pose_sync reports it
            self._scan_at = self._seconds()
            if pose:
                surveyor.hear(scan, self._seconds())
        return pose is not None

    def _preview(self) -> None:
        if (started := time.monotonic()) >= self._preview_at:
            self._surveyor.look_ahead()
            self._preview_at = started + max((time.monotonic() - started) / PREVIEW_SHARE, PREVIEW_PERIOD_S)

    def _find_obstacle(self) -> str:
        """What forbids driving just now."""
        surveyor, now = self._surveyor, self._seconds()
        if not self._maps.plan:
            return self._maps.fault or "there is no map; is SLAM or a map server running?"
        if self._tf.fault:
            return self._tf.fault
        if not now:
            return "use_sim_time is set, but nothing publishes /clock"
        has_frontier = bool(surveyor.outlook and surveyor.outlook.has_frontier)
        surveyor.goals.exploring = self._maps.is_under_slam(has_frontier)
        if surveyor.goals.exploring and not (self._area or self._is_simulated):
            return "under SLAM it needs an `area`, since a lidar takes a stairwell for open floor"
        if not self._nav2.is_ready:
            return f"Nav2 is not running: nothing serves {ACTION}"
        if not self._is_on_robot and self._health.guard_fault:
            return self._health.guard_fault
        if now - self._scan_at > NO_SCANS_S or not self.count_publishers("wifi/sample"):
            return "nothing is being recorded; is robot.launch.xml running on the robot?"
        if not self._is_on_robot and now - surveyor.link.heard_at > NO_LINK_S:
            return "the scans give no level for the robot's own link, so it cannot turn back in time"
        return self._health.recording_fault

    def _find_refusal(self, is_battery_low: bool) -> str:
        """What forbids setting off, besides."""
        surveyor = self._surveyor
        if surveyor.is_active:
            return ""
        if is_battery_low and not surveyor.home:
            return LOW_BATTERY
        if self._area and not self._area.contains(np.array([surveyor.pose[:2]]))[0]:
            return "the robot is outside the area; drive it in, or widen the area"
        is_builder_late = self._maps.has_builder or time.monotonic() < self._born_at + DISCOVERY_S
        if self._floor is None and is_builder_late:
            return "rem_builder has not yet drawn what is surveyed already"
        return "" if surveyor.outlook else OFF_THE_MAP

    def _try_to_start(self, refusal: str) -> None:
        self._obstacle = refusal
        if not refusal:
            self._starts_itself = False
            self._surveyor.start()
        if not refusal or (self._start_request and time.monotonic() > self._start_request[1]):
            self._answer_start(refusal)

    def _ask_for_report(self) -> None:
        if not self._export.service_is_ready():
            self._builder_away_at = time.monotonic()
        has_caught_up = time.monotonic() > self._builder_away_at + CATCH_UP_S
        if self._reports_asked < self._surveyor.reports_due and has_caught_up:
            self._reports_asked, self._report = self._surveyor.reports_due, "being written"
            self._export.call_async(Trigger.Request()).add_done_callback(self._on_report)

    def _on_report(self, call: Any) -> None:
        answer = call.result()
        self._report = answer.message if answer.success else f"failed: {answer.message}"
        self.get_logger().info(f"report: {self._report}")

    def _seconds(self) -> float:
        """A Pi's date jumps, so a real robot keeps time by the steady clock."""
        return self.now() if self._is_simulated else time.monotonic()

    def _words(self) -> str:
        return describe(self._surveyor, self._obstacle)

    def _tell(self) -> None:
        surveyor = self._surveyor
        is_report_late = self._reports_asked < surveyor.reports_due
        values = figures(surveyor) | {"report": "waiting for rem_builder" if is_report_late else self._report}
        trouble = surveyor.reason or ("" if surveyor.state == "finished" else self._obstacle)
        is_early = time.monotonic() < self._born_at + DISCOVERY_S
        if trouble and not is_early:
            self.diagnose(WARN, f"{surveyor.state}: {trouble}", values)
        else:
            self.diagnose(OK, self._words(), values)
        if surveyor.state != self._logged:
            self._logged = surveyor.state
            left = f"; unreachable: {values['unreachable']}" if values["unreachable"] else ""
            self.get_logger().info(describe(surveyor) + left)

    def close(self) -> None:
        self.finished = True
        self._answer_start("it is exiting")
        self._nav2.close()


def main() -> None:
    run(RemSurveyor)
