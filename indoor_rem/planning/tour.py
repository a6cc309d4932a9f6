"""Where to drive next: the stops that are worth the most for the distance, in a good order.

Taking the best stop each time leaves scraps all over a floor, and fetching those doubles the drive. So a
whole tour of the ground around the robot is planned, with what it hears between the stops.
"""

import math
from collections.abc import Sequence
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse

from indoor_rem.planning.ground import Ground
from indoor_rem.planning.needs import FAR_M, NEAR_M, Needs
from indoor_rem.planning.ordering import shortened
from indoor_rem.planning.ways import Ways

WINDOW_NODES = 2_000  # 500 m² are planned at a time
REFINED_STOPS = 16  # the later ones are refined as their turn nears
NEW_STOP_M = 3.0  # the worth that earns a stop before its detour is known
SURE_M = 10.0  # and the worth that earns one whatever its detour
SLACK_M = 3.0  # how much longer a refinement may make the way
STOP_M = 0.3  # what stopping costs
HOME_WEIGHT = 0.01  # of a metre on the way home: the floor comes first, as a battery may not last
LEAST_WORTH_M = 0.005  # of a cell


class Tour(NamedTuple):
    stops: list[int]  # nodes of the ground; none if the floor is settled
    path: list[int]  # every node on the way


def plan_tour(
    ground: Ground,
    needs: Needs,
    ways: Ways,
    may_stop: np.ndarray,
    home: tuple[float, float],
    earlier: Sequence[int] = (),
) -> Tour:
    """From the start of `ways`. `may_stop` is a mask of the nodes, and `earlier` the last tour's stops."""
    reachable = np.flatnonzero(np.isfinite(ways.metres))
    by_distance = reachable[np.argsort(ways.metres[reachable], kind="stable")]
    nodes = by_distance[:WINDOW_NODES]
    window = _Window(ground, needs, nodes, may_stop[nodes])
    local = {node: number for number, node in enumerate(nodes.tolist())}
    end = int(np.hypot(*(ground.places[nodes] - home).T).argmin())
    stops = [0, *(local[node] for node in earlier if node in local and may_stop[node]), end]
    for _ in range(1 if earlier else 2):
        stops = window.refined(window.ordered(window.completed(stops)))
    if len(stops) > 2:
        path = [node for leg in pairwise(stops[:-1]) for node in window.path(*leg)]
        return Tour(nodes[stops[1:-1]].tolist(), nodes[path].tolist())
    far_stop = _first_worth_any_way(ground, needs, by_distance[may_stop[by_distance]])
    return Tour([], []) if far_stop is None else Tour([far_stop], ways.to(far_stop))


def _hearing(ground: Ground, needs: Needs, nodes: np.ndarray) -> tuple[sparse.csr_matrix, np.ndarray]:
    """Which needs each of the nodes meets, as (nodes, needs), and the worth of those needs."""
    tables, worths = [], []
    for worth, reach_m in ((needs.far.ravel(), FAR_M), (needs.near.ravel(), NEAR_M)):
        around, is_met = ground.sight(ground.cell_of_node[nodes], reach_m)
        is_met &= worth[around] > LEAST_WORTH_M
        met = around[is_met]
        is_used = np.zeros(len(worth), bool)
        is_used[met] = True
        starts = np.append(0, np.cumsum(is_met.sum(axis=1)))
        entries = np.ones(len(met), np.float32), (np.cumsum(is_used) - 1)[met], starts
        tables.append(sparse.csr_matrix(entries, (len(nodes), np.count_nonzero(is_used))))
        worths.append(worth[is_used])
    return sparse.hstack(tables, format="csr"), np.concatenate(worths).astype(np.float32)


def _first_worth_any_way(ground: Ground, needs: Needs, nodes: np.ndarray) -> int | None:
    side = 2 * math.ceil(FAR_M / ground.floor.resolution) + 1
    at_most = ndimage.uniform_filter(needs.far + needs.near, side, mode="constant") * side**2
    nodes = nodes[at_most.ravel()[ground.cell_of_node[nodes]] >= SURE_M]
    for first in range(0, len(nodes), WINDOW_NODES):
        some = nodes[first : first + WINDOW_NODES]
        hears, worth = _hearing(ground, needs, some)
        if len(worthy := some[hears @ worth >= SURE_M]):
            return int(worthy[0])
    return None


class _Window:
    """The nodes near the robot, numbered from 0. A list of stops begins at the robot and ends toward home.

    What would be heard on that last leg is not counted on, so the floor is settled before it.
    """

    def __init__(self, ground: Ground, needs: Needs, nodes: np.ndarray, may_stop: np.ndarray) -> None:
        self._may_stop = may_stop
        self._ways = cache(partial(Ways, ground.graph[nodes][:, nodes]))
        self._sparse_hears, self._worth = _hearing(ground, needs, nodes)
        self._hears = self._sparse_hears.astype(bool).toarray()
        self._legs: dict[tuple[int, int], np.ndarray] = {}

    def path(self, start: int, end: int) -> list[int]:
        return self._ways(start).to(end)

    def completed(self, stops: list[int]) -> list[int]:
        """With further stops for what these leave, each in the leg that it lengthens least."""
        stops, left = stops.copy(), self._worth * (self._times_heard(stops) == 0)
        while (gains := self._sparse_hears @ left * self._may_stop).max() >= NEW_STOP_M:
            best = int(gains.argmax())
            left[self._hears[best]] = 0
            metres = self._ways(best).metres[stops]
            legs = [self._ways(start).metres[end] for start, end in pairwise(stops)]
            stops.insert(1 + int(np.argmin(metres[:-1] + metres[1:] - legs)), best)
        return stops

    def ordered(self, stops: list[int]) -> list[int]:
        metres = np.array([self._ways(stop).metres[stops] for stop in stops])
        metres[-1] *= HOME_WEIGHT
        metres[:, -1] *= HOME_WEIGHT
        return [stops[number] for number in shortened(metres, list(range(len(stops))))]

    def refined(self, stops: list[int]) -> list[int]:
        """Each stop is moved to where it pays best, or dropped; then each leg gets one if that pays."""
        stops = stops.copy()
        heard = self._times_heard(stops)
        for replaced in (1, 0, 1):
            at = 1
            while at < min(len(stops) - replaced, REFINED_STOPS):
                old = stops[at - 1 : at + replaced + 1]
                is_last = at + replaced == len(stops) - 1
                heard -= self._times_heard(old, is_last)
                via = self._best_via(old, heard == 0, is_last)
                stops[at : at + replaced] = via
                heard += self._times_heard([old[0], *via, old[-1]], is_last)
                at += len(via) + 1 - replaced
        return stops

    def _times_heard(self, stops: list[int], is_last: bool = True) -> np.ndarray:
        """For each need, the number of legs that meet it."""
        count = np.zeros(len(self._worth), np.int16)
        for leg in pairwise(stops[:-1] if is_last else stops):
            if leg not in self._legs:
                self._legs[leg] = self._hears[self.path(*leg)].any(axis=0)
            count += self._legs[leg]
        return count

    def _best_via(self, old: list[int], is_open: np.ndarray, is_last: bool) -> list[int]:
        """The stop that pays best between the ends of `old`, or none."""
        outward, inward = self._ways(old[0]), self._ways(old[-1])
        lengths = outward.metres + inward.metres
        nodes = np.flatnonzero(lengths <= lengths[old].max() + SLACK_M)
        needs = np.flatnonzero(is_open)
        hears = self._hears[nodes][:, needs]
        in_reach = hears.any(axis=0)
        hears, worth = hears[:, in_reach], self._worth[needs[in_reach]]
        on_the_way = _along(outward, nodes, hears)
        direct = 0.0 if is_last else on_the_way[np.searchsorted(nodes, old[-1])] @ worth
        gains = (on_the_way if is_last else on_the_way | _along(inward, nodes, hears)) @ worth - direct
        if is_last:
            lengths = outward.metres + HOME_WEIGHT * inward.metres
        detours = lengths[nodes] - lengths[old[0]] + STOP_M
        profits = np.where(
            self._may_stop[nodes] & (gains > np.minimum(detours, SURE_M)), gains - detours, -np.inf
        )
        return [int(nodes[profits.argmax()])] if np.isfinite(profits.max()) else []


def _along(ways: Ways, nodes: np.ndarray, hears: np.ndarray) -> np.ndarray:
    """What is heard on the whole way to each of the sorted nodes, which hold those ways."""
    number = np.full(len(ways.metres), np.searchsorted(nodes, ways.start))
    number[nodes] = np.arange(len(nodes))
    back = number[np.where(nodes == ways.start, ways.start, ways.previous[nodes])]
    while True:  # each round looks twice as far back
        hears = hears | hears[back]
        if (back == back[back]).all():
            return hears
        back = back[back]
