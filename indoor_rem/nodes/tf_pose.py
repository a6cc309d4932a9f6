"""The robot's present pose from /tf, for as long as it is being renewed."""

import time

from indoor_rem.core import Pose
from indoor_rem.messages.poses import read_transforms
from indoor_rem.nodes.base import RemNode, latched
from indoor_rem.nodes.inbox import Inbox
from indoor_rem.poses.transforms import Edge, Transform, TransformHistory

STALE_S = 2.0  # by the steady clock, so that neither a skewed nor a stopped clock hides it


class TfPose:
    def __init__(self, node: RemNode, map_frame: str, base_frame: str) -> None:
        self._map_frame, self._base_frame = map_frame, base_frame
        self._static = Inbox(node, "tf2_msgs/TFMessage", "/tf_static", latched(100))
        self._moving = Inbox(node, "tf2_msgs/TFMessage", "/tf", 200)
        self._newest = TransformHistory()
        self._renewed_at: dict[str, float] = {}  # by child frame
        self.fault = ""

    def take(self) -> Pose | None:
        """None if there is none to trust; `fault` then says why."""
        now = time.monotonic()
        for inbox in (self._static, self._moving):
            for message in inbox.take():
                for transform in read_transforms(message, static=inbox is self._static):
                    self._keep(transform, now)
        usual = "base_footprint" if "base_footprint" in self._newest.edges else "base_link"
        base = self._base_frame or usual
        if not (chain := self._newest.chain(self._map_frame, base)):
            self.fault = f"there is no pose: no transforms lead from {self._map_frame} to {base}"
            return None
        for edge in chain.up + chain.down:
            (transform,) = edge.transforms
            if transform.stamp is not None and now - self._renewed_at[transform.child] > STALE_S:
                self.fault = f"the pose is lost: {transform.parent} → {transform.child} has stopped"
                return None
        self.fault = ""
        return chain.at([0.0]).poses()[0]

    def _keep(self, transform: Transform, now: float) -> None:
        # A SLAM whose lidar has died repeats its last stamp.
        old = self._newest.edges.get(transform.child)
        if transform.is_valid:
            if not old or old.transforms[0].stamp != transform.stamp:
                self._renewed_at[transform.child] = now
            self._newest.edges[transform.child] = Edge(transform.parent, [transform])
