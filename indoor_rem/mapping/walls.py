"""The walls of a floor's plan, followed as SLAM redraws it, and the detours that they cause."""

import math

import numpy as np
from scipy.spatial import cKDTree

from indoor_rem.core.arrays import run_starts
from indoor_rem.core.grid import OCCUPIED, FloorPlan, cell_keys, cells_near, one_in_each_cell
from indoor_rem.mapping.detours import BLOCK_PIXELS, MARGIN_PIXELS, PIXEL_M, Detours, without_small_objects

BLOCK_M, MARGIN_M = BLOCK_PIXELS * PIXEL_M, MARGIN_PIXELS * PIXEL_M
SPECKLE_M = 0.3  # a smaller object is a leg or noise, however many of them stand together
JITTER_M = 0.15  # a wall that SLAM moves by no more than this has not changed
MAX_PLAN_CELL_M = 1.0  # a coarser plan shows no doors, so its walls are not used
KEPT_BLOCKS = 1024  # of about 50 kB each


class Walls:
    def __init__(self) -> None:
        self._plan: FloorPlan | None = None
        self._obstacles = cKDTree(np.empty((0, 2)))  # the centres of their pixels
        self._settled = np.empty((0, 2))  # the same, without the jitter since
        self._changed: set[tuple[int, int]] = set()
        self._blocks: dict[tuple[int, int], Detours | None] = {}  # the least recently used first

    def follow(self, plan: FloorPlan | None) -> None:
        """Take the floor's latest plan. What was worked out for ground that it leaves alone is kept."""
        if plan is None or plan is self._plan:
            return
        obstacles = _obstacles(plan)
        self._plan, self._obstacles = plan, cKDTree(obstacles, balanced_tree=False)
        is_gone = _is_far(self._settled, self._obstacles)
        is_new = _is_far(obstacles, cKDTree(self._settled, balanced_tree=False))
        changed = np.concatenate([self._settled[is_gone], obstacles[is_new]])
        self._settled = np.concatenate([self._settled[~is_gone], obstacles[is_new]])
        for block in cells_near(changed, MARGIN_M, BLOCK_M):
            self._blocks.pop(block, None)
            self._changed.add(block)

    def take_changes(self) -> np.ndarray:
        """(n, 2): the centres of the blocks whose detours have changed since the last call."""
        changed, self._changed = self._changed, set()
        return (np.reshape(list(changed), (-1, 2)) + 0.5) * BLOCK_M

    def detours(self, points: np.ndarray, others: np.ndarray) -> np.ndarray | None:
        """(points, others): the metres that walls add to the straight way. None if there is no wall near."""
        if not self._obstacles.n or not len(points):
            return None
        keys = cell_keys(points, BLOCK_M)
        order, metres = np.argsort(keys, kind="stable"), None
        for rows in np.split(order, run_starts(keys[order])[1:]):
            if block := self._block_at(points[rows[0]]):
                if metres is None:
                    metres = np.zeros((len(points), len(others)), np.float32)
                metres[rows] = block.between(points[rows], others)
        return metres

    def _block_at(self, point: np.ndarray) -> Detours | None:
        key = math.floor(point[0] / BLOCK_M), math.floor(point[1] / BLOCK_M)
        self._blocks[key] = self._blocks.pop(key) if key in self._blocks else self._work_out(np.array(key))
        if len(self._blocks) > KEPT_BLOCKS:
            del self._blocks[next(iter(self._blocks))]
        return self._blocks[key]

    def _work_out(self, block: np.ndarray) -> Detours | None:
        origin, half = block * BLOCK_M - MARGIN_M, BLOCK_M / 2 + MARGIN_M
        near = self._obstacles.data[self._obstacles.query_ball_point(origin + half, half, p=np.inf)]
        return Detours.among(origin, ((near - origin) / PIXEL_M).astype(int)) if len(near) else None


def _obstacles(plan: FloorPlan) -> np.ndarray:
    """(n, 2): the centres of the pixels that hold something larger than speckle."""
    if plan.resolution > MAX_PLAN_CELL_M:
        return np.empty((0, 2))
    points = plan.centres_of(without_small_objects(plan.values == OCCUPIED, SPECKLE_M / plan.resolution))
    across = math.ceil(plan.resolution / (2 * PIXEL_M))  # a coarse plan's cell needs several points
    offsets = (np.indices((across, across)).reshape(2, -1).T - (across - 1) / 2) * plan.resolution / across
    points = (points[:, None] + offsets).reshape(-1, 2)
    return (np.floor(one_in_each_cell(points, PIXEL_M) / PIXEL_M) + 0.5) * PIXEL_M


def _is_far(points: np.ndarray, others: cKDTree) -> np.ndarray:
    return np.isinf(others.query(points, distance_upper_bound=JITTER_M)[0])
