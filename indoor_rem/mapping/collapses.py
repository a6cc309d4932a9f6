"""Keeps off the level map what a driver reads while its link has collapsed under a strong signal.

A driver that gets no frames lets its level decay to about -99 dBm, wherever the robot is. In a true fade the
level falls first, and the traffic fails after it.
"""

import math
from collections import defaultdict

import numpy as np

from indoor_rem.core import Survey

STRONG_DBM = -70.0
STEP_DB, FALL_DB, FALLEN_DBM = 12.0, 20.0, -75.0  # from one reading to the next, and from those before
UNPROBED_FALL_DB = 25.0  # with no traffic to tell by
READINGS_BEFORE, RECENT_S = 5, 10.0
LONGEST_S = 90.0  # by then the robot may well be in a true dead zone
KEPT_ROWS = 60
ROW = np.dtype([("stamp", float), ("dbm", float), ("loss_pct", float), ("connected", object)])


class Collapses:
    def __init__(self) -> None:
        self._streams: defaultdict[str, _Stream] = defaultdict(_Stream)  # by receiver
        self._collapsed: set[tuple[str, float]] = set()  # receivers and stamps

    def are_levels(self, survey: Survey) -> np.ndarray:
        """For each of these further samples, whether it says something of the signal at its place."""
        samples, links, dbm = survey.samples, survey.is_link, survey.link_levels()
        links = links & ~np.isnan(samples["stamp"])
        keep = _has_level(survey, dbm)
        for receiver in set(samples["receiver"][links]):
            own = np.flatnonzero(links & (samples["receiver"] == receiver))
            rows = np.empty(len(own), ROW)
            rows["dbm"] = dbm[own]
            for name in ("stamp", "loss_pct", "connected"):
                rows[name] = samples[name][own]
            collapsed = own[self._streams[receiver].are_collapsed(rows)]
            self._collapsed.update(samples[["receiver", "stamp"]][collapsed].tolist())
            keep[collapsed] = False
        return keep

    def were_levels(self, survey: Survey) -> np.ndarray:
        """The same, of samples that it has seen before."""
        collapsed = [key in self._collapsed for key in survey.samples[["receiver", "stamp"]].tolist()]
        return _has_level(survey, survey.link_levels()) & ~(survey.is_link & collapsed)


def _has_level(survey: Survey, link_dbm: np.ndarray) -> np.ndarray:
    """False for a link that was held, but read no frame."""
    return ~(survey.is_link & np.isnan(link_dbm) & (survey.samples["connected"] != ""))


class _Stream:
    def __init__(self) -> None:
        self._recent = np.empty(0, ROW)
        self._collapse: np.void | None = None  # the last row before one that is under way

    def are_collapsed(self, new: np.ndarray) -> np.ndarray:
        rows, first = np.concatenate([self._recent, new]), len(self._recent)
        self._recent, collapsed = rows[-KEPT_ROWS:], np.zeros(len(rows), bool)
        end = self._follow(rows, first, collapsed)
        levels = np.where(np.isnan(rows["dbm"]) & (rows["connected"] == ""), -999, rows["dbm"])
        told = np.flatnonzero(~np.isnan(levels))
        for start in told[1:][np.diff(levels[told]) <= -STEP_DB]:
            if start >= end:
                self._collapse = _before_collapse(rows[max(start - KEPT_ROWS, 0) : start + 1])
                end = self._follow(rows, start, collapsed)
        return collapsed[first:]

    def _follow(self, rows: np.ndarray, row: int, collapsed: np.ndarray) -> int:
        """Mark the collapse that is under way, if one is. Returns the first row after it."""
        while (before := self._collapse) is not None and row < len(rows):
            stamp, dbm, loss_pct, connected = rows[row].item()
            is_back = dbm > FALLEN_DBM or loss_pct < 100 or connected not in ("", before["connected"])
            if is_back or not 0 <= stamp - before["stamp"] <= LONGEST_S:
                self._collapse = None
            else:
                collapsed[row] = True
                row += 1
        return row


def _before_collapse(rows: np.ndarray) -> np.void | None:
    """The last sound row, if the newest of these begins a collapse."""
    now = rows[-1]
    rows = rows[np.abs(rows["stamp"] - now["stamp"]) <= RECENT_S]
    before = rows[:-1][~np.isnan(rows["dbm"][:-1])][-READINGS_BEFORE:]
    if not len(before) or (usual := np.median(before["dbm"])) < STRONG_DBM:
        return None
    losses = rows["loss_pct"][~np.isnan(rows["loss_pct"])]
    if math.isnan(now["dbm"]):
        is_sudden = len(losses) > 0 and before["dbm"][-1] >= STRONG_DBM
    else:
        is_sudden = now["dbm"] <= min(usual - (FALL_DB if len(losses) else UNPROBED_FALL_DB), FALLEN_DBM)
    return before[-1] if is_sudden and (losses[-1:] == 100).all() else None
