"""Grids as nav_msgs/OccupancyGrid."""

from typing import Any

import numpy as np

from indoor_rem.core import FloorPlan, Grid, RemError
from indoor_rem.core.grid import FREE, OCCUPIED, UNKNOWN
from indoor_rem.messages.common import Make, header_message, pose_message, read_pose

OCCUPIED_FROM = 65  # map_server's default threshold, in percent
FLOAT32 = 7  # as sensor_msgs/PointField numbers it


def to_costmap_scale(layer: Grid, span: tuple[float, float]) -> Grid:
    """1 to 98 across `span`, which RViz's costmap scheme draws blue to red; 0, transparent, for NaN."""
    steps = np.clip(np.rint(1 + 97 * (layer.values - span[0]) / (span[1] - span[0])), 1, 98)
    return Grid(np.nan_to_num(steps).astype(np.int8), layer.resolution, layer.origin)


def from_costmap_scale(grid: Grid, span: tuple[float, float]) -> Grid:
    """The layer that `to_costmap_scale` was given, to the nearest step."""
    values = span[0] + (grid.values.astype(np.float32) - 1) * (span[1] - span[0]) / 97
    return Grid(np.where(grid.values > 0, values, np.float32(np.nan)), grid.resolution, grid.origin)


def grid_message(make: Make, grid: Grid, stamp: float, frame: str) -> Any:
    header = header_message(make, stamp, frame)
    height, width = grid.values.shape
    info = make(
        "nav_msgs/MapMetaData",
        map_load_time=header.stamp,
        resolution=float(grid.resolution),
        width=width,
        height=height,
        origin=pose_message(make, grid.origin),
    )
    return make("nav_msgs/OccupancyGrid", header=header, info=info, data=grid.values.astype(np.int8).ravel())


def cloud_message(make: Make, places: np.ndarray, z: float, frame: str) -> Any:
    """A sensor_msgs/PointCloud2 of (n, 2) places. It has no stamp, so RViz draws it whatever tf has."""
    points = np.column_stack([places, np.full(len(places), z)]).astype("<f4")
    return make(
        "sensor_msgs/PointCloud2",
        header=header_message(make, 0.0, frame),
        height=1,
        width=len(points),
        fields=[
            make("sensor_msgs/PointField", name=name, offset=4 * number, datatype=FLOAT32, count=1)
            for number, name in enumerate("xyz")
        ],
        is_bigendian=False,
        point_step=12,
        row_step=points.nbytes,
        data=points.view(np.uint8).ravel(),
        is_dense=True,
    )


def read_cloud(message: Any) -> np.ndarray:
    """The (n, 2) places of a `cloud_message`."""
    if message.point_step != 12 or len(message.data) % 12:
        raise RemError("its points are not of x, y and z alone")
    places = np.frombuffer(bytes(message.data), "<f4").reshape(-1, 3)[:, :2].astype(float)
    return places[np.isfinite(places).all(axis=1)]


def read_grid(message: Any) -> Grid:
    info, values = message.info, np.asarray(message.data, np.int8)
    if values.size != info.width * info.height or not values.size or not info.resolution > 0:
        raise RemError(f"a {info.width}×{info.height} grid has {values.size} cells of {info.resolution} m")
    # The message holds a float32, in which 0.05 is 0.05000000075.
    resolution = float(f"{info.resolution:.7g}")
    return Grid(values.reshape(info.height, info.width), resolution, read_pose(info.origin))


def read_floor_plan(message: Any) -> FloorPlan:
    """Cartographer publishes probabilities, where other SLAMs publish three values."""
    grid = read_grid(message)
    cells = np.select([grid.values < 0, grid.values >= OCCUPIED_FROM], [UNKNOWN, OCCUPIED], FREE)
    # ROS's map saver has written a yaw of NaN, which map_server passes on.
    origin = grid.origin._replace(yaw=float(np.nan_to_num(grid.origin.yaw or 0.0)))
    return FloorPlan(cells.astype(np.int8), grid.resolution, origin).checked()
