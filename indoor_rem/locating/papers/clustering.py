"""The Bayesian paper's clustering, which shrinks a radio map to fewer reference points."""

from typing import NamedTuple

import numpy as np

from indoor_rem.core import RemError
from indoor_rem.locating.papers.fingerprints import silence_unknown


class ReferencePoints(NamedTuple):
    positions: np.ndarray
    floors: np.ndarray
    levels: np.ndarray  # (n, aps), NaN where not heard


def merge_points(points: ReferencePoints, target: int) -> ReferencePoints:
    """Merge the neighbours on a floor that are closest in Manhattan signal distance, down to `target`."""
    if target < len(set(points.floors)):
        raise RemError(
            f"{target} reference points are fewer than the survey's {len(set(points.floors))} floors"
        )
    order = _tour(points)
    positions, floors, levels = (list(column[order]) for column in points)

    def gap(first: int) -> float:
        if floors[first] != floors[first + 1]:
            return np.inf
        return np.abs(silence_unknown(levels[first]) - silence_unknown(levels[first + 1])).sum()

    gaps = np.array([gap(first) for first in range(len(order) - 1)], float)
    while len(floors) > target:
        first = int(gaps.argmin())
        one, other = levels[first], levels.pop(first + 1)
        levels[first] = (np.fmin(one, other) + np.fmax(one, other)) / 2  # or the only one that was heard
        positions[first] = (positions[first] + positions.pop(first + 1)) / 2
        del floors[first + 1]
        gaps = np.delete(gaps, first)
        for changed in range(max(first - 1, 0), min(first + 1, len(gaps))):
            gaps[changed] = gap(changed)
    return ReferencePoints(np.array(positions), np.array(floors), np.array(levels))


def _tour(points: ReferencePoints) -> list[int]:
    """The paper's neighbours follow each other in its list. A table's rows may be in any order, so
    they are chained floor by floor, each to the nearest that is left."""
    places = points.positions[:, 0] + 1j * points.positions[:, 1]
    order = []
    for floor in np.unique(points.floors):
        left = np.flatnonzero(points.floors == floor)
        nearest = 0
        while len(left):
            order.append(left[nearest])
            left = np.delete(left, nearest)
            nearest = int(np.abs(places[left] - places[order[-1]]).argmin()) if len(left) else 0
    return order
