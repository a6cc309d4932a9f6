"""Nav2's NavigateToPose, one goal at a time. Only a goal's status is read, as Humble has no error codes."""

import math
import time
from typing import Any

import rclpy
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient

from indoor_rem.core import Pose, RemError
from indoor_rem.messages.common import header_message, pose_message
from indoor_rem.nodes.base import RemNode, make
from indoor_rem.planning.surveyor import Outcome

ACTION = "navigate_to_pose"
CANCEL_S = 3.0  # how long Nav2 is given to end a cancelled goal


class Nav2Client:
    def __init__(self, node: RemNode, frame: str) -> None:
        try:
            from nav2_msgs.action import NavigateToPose
        except ImportError:
            raise RemError("nav2_msgs is missing; install ros-$ROS_DISTRO-nav2-msgs") from None
        self.outcome: Outcome = "arrived"
        self._node, self._frame, self._action = node, frame, NavigateToPose
        self._client = ActionClient(node, NavigateToPose, ACTION)
        self._next: Pose | None = None
        self._wanted: Any = None  # the request of the goal whose outcome counts
        self._open: dict[
            Any, Any
        ] = {}  # the requests that have not ended, each with its handle once accepted
        self._cancelled_at = -math.inf
        node.every(CANCEL_S / 3, self._send)

    @property
    def is_ready(self) -> bool:
        return self._client.server_is_ready()

    def go(self, goal: Pose) -> None:
        self.outcome, self._next = "driving", goal
        self._send()

    def cancel(self) -> None:
        if handle := self._open.get(self._wanted):
            handle.cancel_goal_async()
        self._next = self._wanted = None
        self._cancelled_at = time.monotonic()

    def close(self) -> None:
        """Cancel, and wait until Nav2 has taken that in."""
        self.cancel()
        executor = self._node.executor or rclpy.get_global_executor()
        while self._open and time.monotonic() < self._cancelled_at + CANCEL_S:
            executor.spin_once(timeout_sec=0.05)

    def _send(self) -> None:
        # Nav2 ends a new goal together with an old one that it is still cancelling.
        if not self._next or (self._open and time.monotonic() < self._cancelled_at + CANCEL_S):
            return
        # With no stamp, Nav2 takes its newest transforms.
        header, pose = header_message(make, 0.0, self._frame), pose_message(make, self._next)
        goal = self._action.Goal(pose=make("geometry_msgs/PoseStamped", header=header, pose=pose))
        self._next, self._wanted = None, self._client.send_goal_async(goal)
        self._open = {self._wanted: None}
        self._wanted.add_done_callback(self._on_answer)

    def _on_answer(self, request: Any) -> None:
        handle = request.result()
        if not handle.accepted:
            self._end(request, "refused")
            return
        self._open[request] = handle
        if request is not self._wanted:
            handle.cancel_goal_async()
        handle.get_result_async().add_done_callback(
            lambda ended: self._end(
                request, "arrived" if ended.result().status == GoalStatus.STATUS_SUCCEEDED else "failed"
            )
        )

    def _end(self, request: Any, outcome: Outcome) -> None:
        self._open.pop(request, None)
        if request is self._wanted:
            self.outcome = outcome
        self._send()
