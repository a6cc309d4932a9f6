"""Where a receiver may be: a lattice of places on and beside the surveyed ground."""

import math
from collections.abc import Mapping

import numpy as np
from scipy.spatial import cKDTree

from indoor_rem.core import FloorPlan
from indoor_rem.core.grid import FREE

MAX_PLACES = 6_000  # bounds the cost of a scan; larger sites get a wider lattice
FINEST_SPACING_M = 0.2
MARGIN_M = 2.0  # how far beside the surveyed ground there are places
LANE_M = 0.3  # two drives along one route differ by about this much
OFF_ROUTE = 0.02  # the density of receivers off the surveyed ground, as a share of that on it
FLOOR_HEIGHT = 1e8  # keeps floors apart in one search tree


def stack(xy: np.ndarray, floors: np.ndarray | int) -> np.ndarray:
    return np.column_stack([xy, np.broadcast_to(floors, len(xy)) * FLOOR_HEIGHT])


class Ground:
    """Places keep their index as the survey grows, until the lattice is `overgrown`."""

    def __init__(self, surveyed: Mapping[int, np.ndarray], floor_plans: Mapping[int, FloorPlan]) -> None:
        self.floor_plans = floor_plans
        self._set_surveyed(surveyed)
        self.spacing = FINEST_SPACING_M
        while True:
            self._nodes = self._lattice_near(self._surveyed.data)
            if len(self._nodes) <= MAX_PLACES:
                break
            self.spacing *= max(1.1, math.sqrt(len(self._nodes) / MAX_PLACES))
        self._index()

    def __len__(self) -> int:
        return len(self._nodes)

    @property
    def overgrown(self) -> bool:
        return len(self) > 1.5 * MAX_PLACES

    def grow(self, surveyed: Mapping[int, np.ndarray], xy: np.ndarray, floors: np.ndarray) -> None:
        self._set_surveyed(surveyed)
        nodes = self._lattice_near(stack(xy, floors))
        is_new = self._places.query(stack(nodes[:, :2] * self.spacing, nodes[:, 2]))[0] > self.spacing / 2
        self._nodes = np.concatenate([self._nodes, nodes[is_new]])
        self._index()

    def nearest(self, xy: np.ndarray, floors: np.ndarray | int) -> np.ndarray:
        return self._places.query(stack(xy, floors))[1]

    def distance(self, xy: np.ndarray, floors: np.ndarray | int) -> np.ndarray:
        return self._surveyed.query(stack(xy, floors))[0]

    def on_route(self, distance: np.ndarray) -> np.ndarray:
        return np.exp(-0.5 * (distance / self.lane) ** 2)

    def is_blocked(self, xy: np.ndarray, floors: np.ndarray) -> np.ndarray:
        blocked = np.zeros(len(xy), bool)
        for floor, plan in self.floor_plans.items():
            here = floors == floor
            blocked[here] = plan.at(xy[here], FREE) != FREE
        return blocked

    def _set_surveyed(self, surveyed: Mapping[int, np.ndarray]) -> None:
        points = np.concatenate([stack(xy, floor) for floor, xy in surveyed.items()])
        self._surveyed = cKDTree(points)
        gaps = self._surveyed.query(points[:: len(points) // 500 + 1], k=[3])[0]
        gaps = gaps[gaps < FLOOR_HEIGHT]
        self.gap = float(np.median(gaps)) if len(gaps) else 0.0
        self.lane = max(LANE_M, self.gap / 2)

    def _lattice_near(self, points: np.ndarray) -> np.ndarray:
        nodes = np.unique(np.rint(points / (self.spacing, self.spacing, FLOOR_HEIGHT)).astype(int), axis=0)
        reach = round(MARGIN_M / self.spacing)
        steps = np.mgrid[-reach : reach + 1, -reach : reach + 1, :1].reshape(3, -1).T
        steps = steps[np.hypot(steps[:, 0], steps[:, 1]) <= reach + 0.5]
        nodes = (nodes[:, None] + steps).reshape(-1, 3)
        low = nodes.min(axis=0)
        shape = np.ptp(nodes, axis=0) + 1
        keys = np.unique(np.ravel_multi_index((nodes - low).T, shape))
        return np.column_stack(np.unravel_index(keys, shape)) + low

    def _index(self) -> None:
        self.xy = self._nodes[:, :2] * self.spacing
        self.floors = self._nodes[:, 2]
        self._places = cKDTree(stack(self.xy, self.floors))
        self.distances = self.distance(self.xy, self.floors)
        prior = self.on_route(np.maximum(self.distances - self.spacing / 4, 0)) + OFF_ROUTE
        prior[self.is_blocked(self.xy, self.floors)] *= 0.05
        self.log_prior = np.log(prior / prior.sum())
