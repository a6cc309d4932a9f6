"""A place for every AP, which the papers take as given."""

import statistics
from collections.abc import Mapping

import numpy as np

from indoor_rem.core import AccessPoint
from indoor_rem.locating.papers.fingerprints import Fingerprints
from indoor_rem.mapping import path_loss

POOL_M = 0.5
LOUDEST_PLACES = 5  # they vote on an AP's floor


def place_aps(prints: Fingerprints, given: Mapping[str, AccessPoint]) -> tuple[np.ndarray, np.ndarray]:
    """Positions (aps, 2) and floors: the given ones, else by a path-loss fit on the loudest floor."""
    places, floors, levels = prints.pooled(prints.measured, POOL_M)
    ap_positions, ap_floors = (
        np.tile(places[0], (len(prints.bssids), 1)),
        np.repeat(floors[0], len(prints.bssids)),
    )
    for ap, (bssid, dbm) in enumerate(zip(prints.bssids, levels.T, strict=True)):
        heard = np.flatnonzero(~np.isnan(dbm))
        if bssid in given and given[bssid].position is not None:
            ap_positions[ap], ap_floors[ap] = given[bssid].position, given[bssid].floor
        elif len(heard):
            loudest = floors[heard[dbm[heard].argsort()[-LOUDEST_PLACES:]]]
            ap_floors[ap] = statistics.mode(loudest[::-1])
            heard = heard[floors[heard] == ap_floors[ap]]
            ap_positions[ap] = path_loss.fit(places[heard], dbm[heard], np.ones(len(heard)), None)[:2]
    return ap_positions, ap_floors
