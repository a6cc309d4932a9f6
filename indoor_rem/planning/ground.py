"""A floor plan as the planner sees it: cells of floor to survey, and a graph of places to drive between."""

import math
from functools import cache

import numpy as np
from scipy import ndimage, sparse
from scipy.spatial import cKDTree

from indoor_rem.core import FloorPlan, Grid, Pose
from indoor_rem.core.grid import FREE, OCCUPIED, UNKNOWN
from indoor_rem.planning.area import Area
from indoor_rem.planning.drivable import CLEARANCE_M, block_maxima, pooled, room_m
from indoor_rem.planning.venture import ventured

PIXEL_M, CELL_M = 0.1, 0.3
NODE_M = 0.5  # no more than a wall with the clearance on both its sides, so that no node spans a wall
GOAL_ROOM_M, AMPLE_ROOM_M = 0.3, 0.45
FARTHEST_SIGHT_M = 2.0
BESIDE_M = 0.9  # floor that is farther from where the robot fits is out of its reach
SQUARE = np.ones((3, 3), bool)


class Ground:
    """Ground outside `area` counts as wall. `driven` is for a robot that explores: where it has been."""

    def __init__(self, plan: FloorPlan, area: Area | None = None, driven: np.ndarray | None = None) -> None:
        pixels = _tidied(pooled(plan, round(PIXEL_M / plan.resolution)), area)
        frontier = _frontier(pixels)
        if driven is not None:
            unknown, pixels = pixels.values == UNKNOWN, ventured(pixels, driven)
            # An island of unknown ground has no edge left, so what is ventured onto counts too.
            guessed = ndimage.binary_opening(unknown & (pixels.values == FREE), SQUARE, iterations=2)
            frontier = _frontier(pixels) | guessed
        room = room_m(pixels)
        self.drivable = Grid(room >= CLEARANCE_M, pixels.resolution, pixels.origin)

        step = max(1, round(CELL_M / pixels.resolution))
        side = step * pixels.resolution
        rim = math.ceil(FARTHEST_SIGHT_M / side)  # so that no line of sight leaves the grid
        origin = pixels.origin.compose(Pose(-rim * side, -rim * side, 0.0))
        self.floor = Grid(np.pad(block_maxima(pixels.values, step, UNKNOWN) == FREE, rim), side, origin)
        self.centres = self.floor.centres_of(self.floor.values)
        self.frontier = np.pad(block_maxima(frontier, step, False), rim) & self.floor.values
        self.cell_m2, self._rim = side**2, rim

        self.places, node_room, self.graph = _nodes(self.drivable, room)
        self.has_room = node_room >= GOAL_ROOM_M  # for the robot to stop and turn
        self.cell_of_node = self.cells_at(self.places)
        self._tree = cKDTree(self.places)

    def node_near(self, place: tuple[float, float], within_m: float) -> int | None:
        distance, node = self._tree.query(place)
        return int(node) if distance <= within_m else None

    def nodes_around(self, discs: list[tuple[float, float, float]]) -> np.ndarray:
        """A mask of the nodes, from the x, y and radius of each disc."""
        mask = np.zeros(len(self.places), bool)
        if discs and len(mask):
            table = np.array(discs)
            mask[np.concatenate(self._tree.query_ball_point(table[:, :2], table[:, 2])).astype(int)] = True
        return mask

    def cells_at(self, places: np.ndarray) -> np.ndarray:
        """Flat indexes into `floor`. A place beyond the plan gets the nearest cell that is on it."""
        height, width = self.floor.values.shape
        cells = np.floor(self.floor.origin.inverse().apply(places) / self.floor.resolution)
        columns, rows = np.clip(cells, self._rim, np.subtract((width, height), self._rim + 1)).astype(int).T
        return rows * width + columns

    def sight(self, cells: np.ndarray, reach_m: float) -> tuple[np.ndarray, np.ndarray]:
        """Each (cells, n): the cells around these, and whether they are floor with no wall in between."""
        steps, rings = _rays(reach_m / self.floor.resolution)
        around = cells[:, None] + steps @ (self.floor.values.shape[1], 1)
        is_seen = self.floor.values.ravel()[around]
        for ring, inward in rings:
            is_seen[:, ring] &= is_seen[:, inward]
        return around, is_seen

    def seen_from(self, places: np.ndarray, reach_m: float) -> np.ndarray:
        """A mask laid out as `floor`."""
        on_plan = places[self.floor.at(places, False) | self.drivable.at(places, False)]
        around, is_seen = self.sight(np.unique(self.cells_at(on_plan)), reach_m)
        return self._mask(around[is_seen])

    def floor_beside(self, nodes: np.ndarray) -> np.ndarray:
        """A mask laid out as `floor`, from a mask of the nodes."""
        steps = max(1, round(BESIDE_M / self.floor.resolution))
        under = self._mask(self.cell_of_node[nodes]) & self.floor.values
        return ndimage.binary_dilation(under, iterations=steps, mask=self.floor.values)

    def on_floor(self, layer: Grid | None) -> np.ndarray:
        """The layer's values, laid out as `floor`; NaN where it has none."""
        values = np.full(self.floor.values.shape, np.nan, np.float32)
        if layer:
            values[self.floor.values] = layer.at(self.centres, np.nan)
        return values

    def _mask(self, cells: np.ndarray) -> np.ndarray:
        mask = np.zeros(self.floor.values.shape, bool)
        mask.ravel()[cells] = True
        return mask


def _tidied(plan: FloorPlan, area: Area | None) -> FloorPlan:
    """The slivers of unknown ground between a lidar's rays become free."""
    values = plan.values.copy()
    values[(values == UNKNOWN) & ndimage.binary_closing(values == FREE, SQUARE)] = FREE
    if area:
        values[~area.contains(plan.centres()).reshape(values.shape)] = OCCUPIED
    return FloorPlan(values, plan.resolution, plan.origin)


def _frontier(plan: FloorPlan) -> np.ndarray:
    """Free ground that borders on the unknown, or on the plan's edge. Pinholes in walls do not count."""
    beside_unknown = ndimage.binary_dilation(plan.values == UNKNOWN, border_value=True)
    return (plan.values == FREE) & beside_unknown & ~ndimage.binary_dilation(plan.values == OCCUPIED, SQUARE)


def _nodes(drivable: Grid, room: np.ndarray) -> tuple[np.ndarray, np.ndarray, sparse.csr_matrix]:
    """One in each square that has drivable ground: their places, their room, and the metres between them."""
    step = max(1, int(NODE_M / drivable.resolution + 1e-6))
    rows, columns = np.nonzero(drivable.values)
    square = rows // step * room.shape[1] + columns // step
    off_centre = np.hypot(rows % step - (step - 1) / 2, columns % step - (step - 1) / 2) / step
    demerit = 0.01 * off_centre - np.minimum(room[rows, columns], AMPLE_ROOM_M)
    order = np.argsort(square + demerit, kind="stable")
    is_best = np.diff(square[order], prepend=-1) > 0
    node_of = np.full(room.shape, -1, np.int32)
    node_of[rows[order], columns[order]] = np.cumsum(is_best) - 1
    rows, columns = rows[order[is_best]], columns[order[is_best]]
    places = drivable.origin.apply((np.column_stack([columns, rows]) + 0.5) * drivable.resolution)

    pairs = []
    for one, other in (
        (node_of[1:], node_of[:-1]),
        (node_of[:, 1:], node_of[:, :-1]),
        (node_of[1:, 1:], node_of[:-1, :-1]),
        (node_of[1:, :-1], node_of[:-1, 1:]),
    ):
        touch = (one != other) & (one >= 0) & (other >= 0)
        pairs.append(np.stack([one[touch], other[touch]]))
    ends, shape = np.hstack(pairs), (len(places), len(places))
    touching = sparse.csr_matrix((np.ones(ends.shape[1], bool), tuple(ends)), shape)
    touching = touching + touching.T
    # Two steps make one edge, which keeps paths nearly straight; but only in the open, not round a corner.
    in_the_open = sparse.diags((room[rows, columns] >= AMPLE_ROOM_M).astype(float), shape=shape)
    edges = (touching + touching @ in_the_open @ touching).tocoo()
    metres = np.hypot(*(places[edges.row] - places[edges.col]).T)
    keep = metres > 0
    graph = sparse.csr_matrix((metres[keep], (edges.row[keep], edges.col[keep])), shape)
    return places, room[rows, columns], graph


@cache
def _rays(radius: float) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
    """The row and column steps to the cells of a disc; and ring by ring, each with the next one inward."""
    span = range(-int(radius), int(radius) + 1)
    steps = np.array([(row, column) for row in span for column in span if math.hypot(row, column) <= radius])
    index = {step: number for number, step in enumerate(map(tuple, steps.tolist()))}
    distance = np.abs(steps).max(axis=1)
    rings = []
    for number in range(2, int(radius) + 1):
        ring = np.flatnonzero(distance == number)
        inward = np.rint(steps[ring] * (number - 1) / number).astype(int)
        rings.append((ring, np.array([index[tuple(step)] for step in inward.tolist()])))
    return steps, rings
