"""Keeps floors apart in a bag of scans, which does not say what floor each is of.

A floor changes while the robot stands in a lift or is carried, so the drive is cut where it stood or
fell silent. The parts on either side are of two floors if the APs swapped places in loudness there.
"""

import logging
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from indoor_rem.core import Survey

log = logging.getLogger(__name__)

STOP_S, STOP_M = 8.0, 1.0  # no lift is quicker
AROUND_S = 10.0  # of scans on either side that are compared
SWAP_DB = 8.0  # a floor takes more than this
FEWEST_BLOCKS = 5  # of ground that two parts share, or else they are compared where they meet
BLOCK_M = 2.0
FAINT_DBM = -90.0  # stands for an AP that a part never heard there
SAME_PLACE_M = 3.0


def with_floors_apart(survey: Survey, path: Path) -> Survey:
    """Floors are numbered from 0, as they were visited."""
    samples, floors = survey.samples, np.zeros(len(survey), int)
    cuts = [0, *_cuts(survey), len(survey)]
    if len(cuts) < 3:
        return survey
    heard = _heard(survey)
    for start, stop in pairwise(cuts[1:]):
        part, earlier = heard[heard["row"].between(start, stop - 1)], heard[heard["row"] < start]
        on = floors[earlier["row"]]
        others = {
            floor: _is_other_floor(part, earlier[on == floor]) for floor in [floors[start - 1], *set(on)]
        }
        if others[floors[start - 1]] is None:
            others[floors[start - 1]] = _swapped_at(survey, heard, start)
        floors[start:] = next(
            (floor for floor, is_other in others.items() if is_other is False), floors.max() + 1
        )
    if not floors.any():
        return survey
    log.warning(
        "%s seems to span %d floors, which its scans do not name; they are numbered as visited, from 0",
        path,
        floors.max() + 1,
    )
    samples = samples.copy()
    samples["floor"] = floors
    return Survey(samples, survey.readings)


def _cuts(survey: Survey) -> list[int]:
    """The first row after each stop, silence or change of frame."""
    stamps, runs, places = survey.samples["stamp"].tolist(), survey.samples["run"], survey.positions.tolist()
    cuts, arrived = [], 0
    for row in range(1, len(survey)):
        if abs(complex(*places[row]) - complex(*places[arrived])) > STOP_M or runs[row] != runs[arrived]:
            is_new = runs[row] != runs[arrived] or stamps[row] - stamps[arrived] > STOP_S + STOP_M / 0.2
            cuts += [row] * is_new
            arrived = row
    return cuts


def _heard(survey: Survey) -> pd.DataFrame:
    readings = survey.readings[~survey.is_link[survey.readings["sample"]]]
    column, line = (np.floor(readings[axis] / BLOCK_M).astype(np.int64) for axis in "xy")
    return pd.DataFrame(
        {"row": readings["sample"], "block": (column << 32) + line, "ap": pd.factorize(readings["bssid"])[0]}
        | {"dbm": readings["rssi_dbm"].astype(np.float32)}
    )


def _is_other_floor(part: pd.DataFrame, earlier: pd.DataFrame) -> bool | None:
    """None if they share too little ground to tell."""
    shared = np.intersect1d(part["block"].unique(), earlier["block"].unique())
    if len(shared) < FEWEST_BLOCKS:
        return None
    return _have_swapped(*(each[each["block"].isin(shared)] for each in (part, earlier)))


def _swapped_at(survey: Survey, heard: pd.DataFrame, cut: int) -> bool:
    stamps, gaps = survey.samples["stamp"], np.hypot(*(survey.positions[:cut] - survey.positions[cut]).T)
    if gaps[-1] > SAME_PLACE_M:
        return False
    arrived = np.flatnonzero(gaps > 2 * STOP_M).max(initial=0)
    sides = [
        (stamps >= stamps[cut]) & (stamps < stamps[cut] + AROUND_S),
        abs(stamps - stamps[arrived]) < AROUND_S / 2,
    ]
    return _have_swapped(*(heard[side[heard["row"]]] for side in sides))


def _have_swapped(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Whether nearly every AP is far louder in one of them, and some in each."""
    levels = pd.concat([each.groupby("ap")["dbm"].mean() for each in (one, other)], axis=1).fillna(FAINT_DBM)
    levels = levels[levels.max(axis=1) > FAINT_DBM + 2 * SWAP_DB].to_numpy()
    change = levels[:, 0] - levels[:, 1]
    both_ways = (change > SWAP_DB).any() and (change < -SWAP_DB).any()
    return bool(both_ways and np.mean(np.abs(change) > SWAP_DB) >= 0.7)
