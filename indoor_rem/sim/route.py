"""A route that passes near all the free ground of a floor plan."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from indoor_rem.core import FloorPlan, Grid, RemError
from indoor_rem.planning.drivable import drivable_regions

CLEARANCE_M = 0.3  # from the robot's centre; a TurtleBot3 Waffle sweeps 0.22 m
SPACING_M = 1.5
CELL_M = 0.1


class Route(Iterator[np.ndarray]):
    """An endless iterator of corners, from `start` or from a random place. Each lap is different."""

    def __init__(
        self,
        plan: FloorPlan,
        seed: int = 0,
        start: tuple[float, float] | None = None,
        spacing: float = SPACING_M,
    ) -> None:
        self._random = np.random.default_rng(seed)
        self._spacing = spacing
        self._drivable = _drivable(plan, start)
        self._points = self._drivable.centres()[self._drivable.values.ravel()]
        self._tree = cKDTree(self._points)
        reach = 1.5 * self._drivable.resolution  # to the eight neighbours
        self._graph = self._tree.sparse_distance_matrix(self._tree, reach, output_type="coo_matrix").tocsr()
        self._here = self._tree.query(start)[1] if start else self._random.integers(len(self._points))
        self.start: np.ndarray = self._points[self._here]
        self.laps = 0  # finished, by the time that the newest corner was asked for
        self._ahead = self._plan_laps()

    def __next__(self) -> np.ndarray:
        return next(self._ahead)

    def between(self, start: tuple[float, float], end: tuple[float, float]) -> list[np.ndarray] | None:
        """The corners of the shortest way, apart from the laps. None if the robot does not fit at `end`."""
        (_, gap), (self._here, last) = self._tree.query([start, end])
        if gap > CLEARANCE_M:
            return None
        return list(self._corners(self._points[self._path_to_nearest(np.array([last]))]))

    def _plan_laps(self) -> Iterator[np.ndarray]:
        while True:
            goals = self._goals()
            while len(goals := goals[goals != self._here]):
                path = self._path_to_nearest(goals)
                self._here = path[-1]
                yield from self._corners(self._points[path])
            self.laps += 1

    def _goals(self) -> np.ndarray:
        """The drivable cells nearest to a lattice that is laid at random."""
        low, high = self._points.min(axis=0), self._points.max(axis=0)
        first = low - self._random.uniform(0, self._spacing, 2)
        xs, ys = (np.arange(a, b + self._spacing, self._spacing) for a, b in zip(first, high, strict=True))
        distance, cells = self._tree.query(np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2))
        goals = np.unique(cells[distance <= self._spacing / 2])
        # A floor smaller than the lattice is crossed from end to end.
        return goals if len(goals) > 1 else np.array([0, len(self._points) - 1])

    def _path_to_nearest(self, goals: np.ndarray) -> list[int]:
        limit = 1.5 * self._spacing
        while True:
            distance, previous = dijkstra(
                self._graph, indices=self._here, return_predecessors=True, limit=limit
            )
            if np.isfinite(distance[goals]).any():
                break
            limit *= 4
        path = [goals[distance[goals].argmin()]]
        while path[-1] != self._here:
            path.append(previous[path[-1]])
        return path[::-1]

    def _corners(self, path: np.ndarray) -> Iterator[np.ndarray]:
        """The path pulled straight wherever the robot fits."""
        while len(path) > 1:
            reach = len(path) - 1
            while reach > 1 and not self._is_clear(path[0], path[reach]):
                reach = reach * 4 // 5
            path = path[reach:]
            yield path[0]

    def _is_clear(self, start: np.ndarray, end: np.ndarray) -> bool:
        steps = math.ceil(2 * math.dist(start, end) / self._drivable.resolution)
        return bool(self._drivable.at(np.linspace(start, end, steps + 1), False).all())


def _drivable(plan: FloorPlan, start: tuple[float, float] | None) -> Grid:
    """Where the robot fits, and can get to: from `start`, or else within the largest such region."""
    regions = drivable_regions(plan, CLEARANCE_M, CELL_M)
    fits = regions.values > 0
    labels = regions.values[fits]
    if start and len(labels):
        distances = np.hypot(*(regions.centres()[fits.ravel()] - start).T)
        if distances.min() > 2 * CLEARANCE_M:
            raise RemError(f"the robot, at ({start[0]:.2f}, {start[1]:.2f}), is not on the map's free ground")
        labels = labels[[distances.argmin()]]
    reachable = fits & (regions.values == np.bincount(labels, minlength=1).argmax())
    if reachable.sum() < 2:
        raise RemError(f"the floor plan has no free ground that is {CLEARANCE_M:g} m clear of walls")
    return Grid(reachable, regions.resolution, regions.origin)
