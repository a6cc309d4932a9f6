"""Small surveys whose levels follow a known law, so that a method's answer can be checked."""

import numpy as np

from indoor_rem.core import AccessPoint, Pose, Reading, Sample, Scan, Survey

SIZE_M = np.array([12.0, 8.0])
CORNERS = [(0.5, 0.5), (11.5, 1.0), (11.0, 7.5), (1.0, 7.0)]
FLOOR_LOSS_DB = 15.0


def corner_aps(floors=(0,)):
    aps = [
        AccessPoint(f"ap{floor}_{n}", "lab", (2412, 2437)[n % 2], position, floor)
        for floor in floors
        for n, position in enumerate(CORNERS)
    ]
    return {ap.bssid: ap for ap in aps}


def scan_at(xy, floor, aps, random, noise_db=1.0, stamp=None):
    readings = []
    for ap in aps.values():
        loss = 12 * np.log1p(np.hypot(*np.subtract(xy, ap.position))) + FLOOR_LOSS_DB * (floor != ap.floor)
        readings.append(Reading(ap.bssid, -35 - loss + random.normal(0, noise_db), ap.ssid, ap.frequency_mhz))
    return Scan(stamp, tuple(readings))


def scattered(count, aps, seed=0, floors=(0,), noise_db=1.0, origin=(0.0, 0.0)):
    """`count` independent scans on each floor."""
    random = np.random.default_rng(seed)
    places = [(xy, floor) for floor in floors for xy in random.random((count, 2)) * SIZE_M]
    return Survey.from_samples(
        Sample.at(scan_at(xy, floor, aps, random, noise_db), Pose(*(xy + origin)), seq=seq, floor=floor)
        for seq, (xy, floor) in enumerate(places)
    )


def drive(count, aps, seed=0, run="", start=0.0):
    """A stamped sweep of floor 0, a scan a second."""
    random = np.random.default_rng(seed)
    turns = np.linspace(0, 2 * np.pi, count)
    path = (0.5 + 0.45 * np.column_stack([np.sin(3 * turns + seed), np.sin(4 * turns)])) * SIZE_M
    return Survey.from_samples(
        Sample.at(scan_at(xy, 0, aps, random, stamp=start + seq), Pose(*xy), run, seq)
        for seq, xy in enumerate(path)
    )
