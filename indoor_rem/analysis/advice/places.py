"""Where an AP can go."""

import math

import numpy as np
from scipy.spatial import cKDTree

from indoor_rem.analysis.advice.ground import Ground
from indoor_rem.core.grid import cell_keys

PLACES, FINEST_M = 500, 0.7  # about so many are tried, on all floors together
NEAR_NEED_M = 12.0
CLEARANCE_M = 0.3  # from a wall, so that it is plain which side is meant
ON_PATH_M = 1.0


def open_places(ground: Ground, is_needy: np.ndarray) -> np.ndarray:
    """Rows of floor, x and y, near the needy nodes: on a plan's free floor, or else on driven ground."""
    radio_map, usable = ground.model.radio_map, np.zeros(len(ground.points), bool)
    around = CLEARANCE_M * np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)])
    places = ground.points.copy()
    for floor in set(ground.floors[is_needy].tolist()):
        own = ground.floors == floor
        driven, plan = radio_map.sample_positions(floor), radio_map.floor_plans.get(floor)
        if plan is None:
            gaps, nearest = cKDTree(driven).query(places[own])
            places[own], is_open = driven[nearest], gaps <= ON_PATH_M
        else:
            is_open = np.all([plan.is_free(places[own] + offset) for offset in around], axis=0)
        is_near = cKDTree(ground.points[own & is_needy]).query(places[own])[0] <= NEAR_NEED_M
        usable[own] = is_near & is_open if (is_near & is_open).any() else is_near
    step_m = max(math.sqrt(ground.areas[usable].sum() / PLACES), FINEST_M)
    rows = np.column_stack([ground.floors, places.round(2)])[usable]
    rows = rows[np.argsort(np.abs(rows[:, 1:] / step_m % 1 - 0.5).sum(axis=1), kind="stable")]
    squares = np.column_stack([rows[:, 0].astype(int), cell_keys(rows[:, 1:], step_m)])
    return rows[np.unique(squares, axis=0, return_index=True)[1]]
