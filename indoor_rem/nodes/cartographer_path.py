"""Publishes Cartographer's optimized trajectory, onto which rem_builder moves its samples."""

from typing import Any

from nav_msgs.msg import Path

from indoor_rem.core import RemError
from indoor_rem.nodes.base import OK, WARN, RemNode, run


class CartographerPath(RemNode):
    def __init__(self) -> None:
        super().__init__("cartographer_path")
        try:
            from cartographer_ros_msgs.srv import TrajectoryQuery
        except ImportError:
            raise RemError("cartographer_ros_msgs is not installed; it comes with cartographer_ros") from None
        trajectory = self.parameter("trajectory_id", 0, "Cartographer's trajectory", within=(0, 10_000))
        period = self.parameter("period_s", 10.0, "Between queries, seconds", within=(0.1, 3600))
        self.request = TrajectoryQuery.Request(trajectory_id=trajectory)
        self.client = self.create_client(TrajectoryQuery, "trajectory_query")
        self.path = self.create_publisher(Path, "trajectory", 1)
        self.asked: Any = None
        self.every(period, self._ask)

    def _ask(self) -> None:
        if self.asked and not self.asked.done():
            self.client.remove_pending_request(self.asked)
        if not self.client.service_is_ready():
            self.diagnose(WARN, "trajectory_query is not there; is Cartographer running?", {})
            return
        self.asked = self.client.call_async(self.request)
        self.asked.add_done_callback(lambda answered: self._publish(answered.result()))

    def _publish(self, response: Any) -> None:
        poses = response.trajectory
        if response.status.code:
            self.diagnose(WARN, f"Cartographer refused: {response.status.message}", {})
        elif poses:
            self.path.publish(Path(header=poses[-1].header, poses=poses))
            self.diagnose(OK, "publishing", {"poses": len(poses)})


def main() -> None:
    run(CartographerPath)
