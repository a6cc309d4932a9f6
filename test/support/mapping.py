"""Small hand-made surveys, for tests that must know exactly what the map was told."""

import numpy as np

from indoor_rem.core import Pose, Reading, Sample, Scan, Survey


def lattice(width, height, step=0.5):
    return [(x, y) for y in np.arange(0, height + 1e-9, step) for x in np.arange(0, width + 1e-9, step)]


def survey_of(places, hear, floor=0, **scan):
    """A scan at each place, with the readings that `hear(x, y)` lists."""
    return Survey.from_samples(
        Sample.at(Scan(None, tuple(hear(x, y)), **scan), Pose(x, y), floor=floor) for x, y in places
    )


def steady(dbm, bssid="a", ssid="", mhz=0):
    return lambda x, y: [Reading(bssid, dbm, ssid, mhz)]


def at(grid, x, y):
    return grid.at(np.array([[x, y]]), -1 if grid.values.dtype.kind == "i" else np.nan)[0]


def batches(survey, size):
    number = np.arange(len(survey)) // size
    return [survey.select(number == batch) for batch in range(number[-1] + 1)]
