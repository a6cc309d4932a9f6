"""rem_builder's topics. Layers other than the heatmap are drawn only for a subscriber."""

import time
from typing import Any

import numpy as np

from indoor_rem.core import Grid, Pose
from indoor_rem.core.layer import LEVEL
from indoor_rem.core.text import slug
from indoor_rem.mapping.keepout import keepout_mask
from indoor_rem.mapping.layers import LAYERS
from indoor_rem.mapping.radio_map import Coverage, RadioMap
from indoor_rem.messages.grids import cloud_message, grid_message, to_costmap_scale
from indoor_rem.nodes.base import RemNode, latched, make, message_class
from indoor_rem.nodes.keepout_topic import KeepoutTopic
from indoor_rem.nodes.view.map_view import SAMPLES_Z, LiveView, MapView

__all__ = ["LiveView", "MapTopics"]

GRID = "nav_msgs/OccupancyGrid"
SLOW_PERIOD_S = 1.0  # of everything but the heatmap and what RViz shows
SAMPLES_PER_S = 2_000  # rem/samples is sent whole, so a large one is sent less often
# So is a grid, at a byte a cell: the largest takes 10 s. A small one follows every sample.
CELLS_PER_S, SMALL_GRID_CELLS = 200_000, 150_000
# Each publisher costs every node on the network, so further APs get theirs when someone subscribes.
ADVERTISED_APS = 32
NOT_SURVEYED = Grid(np.full((1, 1), np.nan, np.float32), 1.0, Pose(0.0, 0.0))  # a floor with no samples


class MapTopics:
    def __init__(self, node: RemNode, frame: str) -> None:
        self._node, self._frame = node, frame
        self.rviz = MapView(node, frame)
        self._layers = [
            (layer, layer.scale, self._publisher(GRID, layer.topic)) for layer in LAYERS if layer.scale
        ]
        self._keepout = KeepoutTopic(node, frame)
        self._samples = self._publisher("sensor_msgs/PointCloud2", "rem/samples")
        self._aps: dict[str, Any] = {}
        self._state: tuple[int, LiveView] | None = None
        self._drawn: dict[Any, tuple[int, LiveView] | None] = {}  # the state that each publisher last showed
        self._rests_until: dict[Any, float] = {}
        self._slow_at, self._samples_due = -SLOW_PERIOD_S, 0.0

    def publish(self, radio_map: RadioMap, revision: int, view: LiveView) -> None:
        """Bring the topics up to date with this revision of the map. Call it several times a second."""
        if self._state and self._state[1].floor != view.floor:
            self._slow_at, self._samples_due = -SLOW_PERIOD_S, 0.0
        self._state = revision, view
        now = time.monotonic()
        is_due = now - self._slow_at >= SLOW_PERIOD_S
        heatmap, _, heatmap_topic = self._layers[0]
        is_new = self._is_behind(heatmap_topic)
        coverage = None
        if view.floor in radio_map.floors and (is_due or is_new or self.rviz.is_behind(revision, view)):
            coverage = radio_map.coverage(view.floor, view.network, view.band)
        if (radio_map.floors or self._drawn.get(heatmap_topic)) and self._claim(heatmap_topic):
            self._send(heatmap_topic, _layer(coverage, heatmap.name), LEVEL.span)
        self.rviz.draw(radio_map, coverage, revision, view)
        if is_due:
            self._slow_at = now
            self._publish_the_rest(radio_map, coverage, view)

    def _publish_the_rest(self, radio_map: RadioMap, coverage: Coverage | None, view: LiveView) -> None:
        self._keepout.nudge_costmaps()
        if self._claim(self._keepout):
            mask = keepout_mask(_layer(coverage, "strongest"), view.threshold_dbm, view.drop_dbm)
            self._keepout.publish(mask)
            self._rest(self._keepout, mask)
        if not self._drawn.get(self._layers[0][2]):
            return  # nothing has been mapped, so nothing has to be withdrawn
        for layer, scale, publisher in self._layers[1:]:
            if publisher.get_subscription_count() and self._claim(publisher):
                self._send(publisher, _layer(coverage, layer.name), scale.span)
        if self._slow_at >= self._samples_due and self._claim(self._samples):
            places = radio_map.sample_positions(view.floor) if coverage else np.empty((0, 2))
            self._samples.publish(cloud_message(make, places, SAMPLES_Z, self._frame))
            self._samples_due = self._slow_at + len(places) / SAMPLES_PER_S
        self._advertise(radio_map, radio_map.bssids_of(view.network, view.band))
        for bssid, publisher in self._aps.items():
            if publisher.get_subscription_count() and self._claim(publisher):
                is_mapped = coverage and bssid in radio_map.aps
                self._send(
                    publisher,
                    radio_map.ap_layer(bssid, view.floor) if is_mapped else NOT_SURVEYED,
                    LEVEL.span,
                )

    def _advertise(self, radio_map: RadioMap, chosen: list[str]) -> None:
        prefix = self._node.resolve_topic_name("rem/ap") + "/"
        asked = {name.removeprefix(prefix) for name, _ in self._node.get_topic_names_and_types()}
        for bssid in radio_map.aps.keys() - self._aps.keys():
            name = f"bssid_{slug(bssid)}"
            if name in asked or (len(self._aps) < ADVERTISED_APS and bssid in chosen):
                self._aps[bssid] = self._publisher(GRID, f"rem/ap/{name}")

    def _claim(self, publisher: Any) -> bool:
        """Whether the publisher is behind; the caller then brings it up to date."""
        if behind := self._is_behind(publisher):
            self._drawn[publisher] = self._state
        return behind

    def _is_behind(self, publisher: Any) -> bool:
        """A large grid rests after it was sent, unless the user has chosen another view."""
        shown = self._drawn.get(publisher)
        is_resting = time.monotonic() < self._rests_until.get(publisher, 0.0)
        return shown != self._state and not (
            is_resting and shown and self._state and shown[1] == self._state[1]
        )

    def _rest(self, publisher: Any, sent: Grid) -> None:
        cells = sent.values.size
        self._rests_until[publisher] = time.monotonic() + (
            cells / CELLS_PER_S if cells > SMALL_GRID_CELLS else 0
        )

    def _send(self, publisher: Any, layer: Grid, span: tuple[float, float]) -> None:
        publisher.publish(grid_message(make, to_costmap_scale(layer, span), self._node.now(), self._frame))
        self._rest(publisher, layer)

    def _publisher(self, type_name: str, topic: str) -> Any:
        return self._node.create_publisher(message_class(type_name), topic, latched())


def _layer(coverage: Coverage | None, name: str) -> Grid:
    return coverage.grids[name] if coverage else NOT_SURVEYED
