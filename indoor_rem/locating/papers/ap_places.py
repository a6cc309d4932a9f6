"""A place for every AP, which the papers take as given."""

from collections.abc import Mapping

import numpy as np

from indoor_rem.core import AccessPoint
from indoor_rem.locating.papers.fingerprints import Fingerprints


def place_aps(prints: Fingerprints, given: Mapping[str, AccessPoint]) -> tuple[np.ndarray, np.ndarray]:
    """Positions (aps, 2) and floors: the given ones, else where the AP was heard best."""
    places, floors, levels = prints.pooled(prints.measured, 0.5)
    power = np.nan_to_num(10 ** (levels / 10)) + 1e-30
    ap_floors = floors[power.argmax(axis=0)]
    power *= floors[:, None] == ap_floors
    positions = power.T @ places / power.sum(axis=0)[:, None]
    for column, bssid in enumerate(prints.bssids):
        if bssid in given and given[bssid].position is not None:
            positions[column], ap_floors[column] = given[bssid].position, given[bssid].floor
    return positions, ap_floors
