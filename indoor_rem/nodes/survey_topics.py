"""The maps that rem_surveyor plans on: the floor plan, and what rem_builder has made of the survey."""

import re
from collections.abc import Callable
from typing import Any

from indoor_rem.core import FloorPlan, RemError
from indoor_rem.mapping.layers import strongest, uncertainty
from indoor_rem.messages.grids import from_costmap_scale, read_cloud, read_floor_plan, read_grid
from indoor_rem.nodes.base import RemNode, latched
from indoor_rem.nodes.inbox import Inbox
from indoor_rem.planning.needs import Known

GRID = "nav_msgs/OccupancyGrid"
SLAM_NAMES = re.compile("slam|cartographer|rtabmap|gmapping")


class SurveyTopics:
    """What came last is kept, so the robot drives on while the builder is out of reach."""

    def __init__(self, node: RemNode, frame: str, threshold_dbm: float) -> None:
        self.plan: FloorPlan | None = None
        self.known = Known(threshold_dbm=threshold_dbm)
        self.fault = ""  # of the last message that was of no use
        self._node, self._frame = node, frame
        self._has_changed = False
        self._plans = Inbox(node, GRID, "map", latched())
        self._levels = Inbox(node, GRID, strongest.LAYER.topic, latched())
        self._deviations = Inbox(node, GRID, uncertainty.LAYER.topic, latched())
        self._samples = Inbox(node, "sensor_msgs/PointCloud2", "rem/samples", latched())

    @property
    def has_builder(self) -> bool:
        return self._levels.has_publisher

    def is_under_slam(self, has_frontier: bool) -> bool:
        """A map of unknown source that is open at an edge may be a SLAM's, and so counts as one."""
        names = [each.node_name for each in self._node.get_publishers_info_by_topic(self._plans.topic)]
        if names and all("map_server" in name for name in names):
            return False
        return self._has_changed or has_frontier or any(map(SLAM_NAMES.search, names))

    def take(self) -> None:
        if (plan := self._newest(self._plans, read_floor_plan)) and not (
            self.plan and plan.is_copy_of(self.plan)
        ):
            self.plan, self._has_changed = plan, self.plan is not None
        for name, inbox, scale in (
            ("level", self._levels, strongest.LAYER.scale),
            ("deviation", self._deviations, uncertainty.LAYER.scale),
        ):
            if scale and (grid := self._newest(inbox, read_grid)):
                layer: dict[str, Any] = {name: from_costmap_scale(grid, scale.span)}
                self.known = self.known._replace(**layer)
        if (places := self._newest(self._samples, read_cloud)) is not None:
            self.known = self.known._replace(measured=places)

    def _newest(self, inbox: Inbox, read: Callable[[Any], Any]) -> Any:
        for message in inbox.take()[-1:]:
            try:
                if message.header.frame_id.lstrip("/") not in ("", self._frame):
                    raise RemError(f"it is not in the frame {self._frame}")
                return read(message)
            except RemError as error:
                self.fault = f"{inbox.topic}: {error}"
        return None
