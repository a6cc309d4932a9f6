"""A survey's fingerprints as they would be heard now, after its APs' changes."""

import numpy as np
from scipy.spatial import cKDTree

from indoor_rem.core import Survey
from indoor_rem.core.pieces import rows_in_time
from indoor_rem.locating.fingerprints import Fingerprints
from indoor_rem.mapping.changes.history import history_of
from indoor_rem.mapping.tile import REACH_M


def current_fingerprints(survey: Survey) -> Fingerprints:
    """Without the APs that are gone or that travel. An older sample gets a changed AP from a newer nearby."""
    history = history_of(survey)
    if absent := history.absent:
        survey = survey.of_aps(set(survey.bssids) - absent)
    prints = Fingerprints.of(survey)
    numbers = np.argsort(rows_in_time(survey.samples["stamp"]))
    for column, bssid in enumerate(prints.bssids):
        if first := history.first_current_sample(bssid):
            _renew(prints, column, numbers < first)
    return prints


def _renew(prints: Fingerprints, column: int, is_old: np.ndarray) -> None:
    levels = prints.levels[:, column]
    places = np.column_stack([prints.positions, 2 * REACH_M * prints.floors])  # other floors are out of reach
    is_newer = ~is_old & ~np.isnan(levels)
    nearest = cKDTree(places[is_newer]).query(places[is_old], distance_upper_bound=REACH_M)[1]
    levels[is_old] = np.append(levels[is_newer], levels.dtype.type(np.nan))[nearest]
    prints.fresh[is_old, column] = False
