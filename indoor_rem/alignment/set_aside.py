"""Keeps out of the maps the samples whose poses pose_sync did not believe, until something places them."""

import numpy as np

from indoor_rem.alignment.verdict import cure
from indoor_rem.core import Pose, Survey
from indoor_rem.core.pieces import Key
from indoor_rem.core.runs import corrects, drive_of, is_adrift
from indoor_rem.core.text import printable


class SetAside:
    def __init__(self) -> None:
        self.reasons: dict[Key, str] = {}
        self.revisions = 0  # counts the runs that were let through, and then proved wrong
        self._origins: dict[Key, Pose | None] = {}  # of odometry, by each run's latest sample
        self._doubted: dict[Key, str] = {}
        self._passed: set[Key] = set()

    def admit(self, new: Survey) -> Survey:
        """Those of these further samples that may be mapped."""
        rows_of = new.rows_by_run()
        for key, rows in rows_of.items():
            if key not in self._origins:
                self._meet(key, _origin(new.samples[rows[0]]))
            self._origins[key] = _origin(new.samples[rows[-1]])
        for key in rows_of.keys() & self._doubted.keys():
            if not new.is_moved[rows_of[key]].all():
                self.reasons[key] = self._doubted[key]
        self._passed.update(rows_of.keys() - self._doubted.keys())
        return self.placed(new)

    def placed(self, survey: Survey) -> Survey:
        """Without the samples of doubted runs that nothing has placed."""
        keep = np.ones(len(survey), bool)
        for key, rows in survey.rows_by_run().items() if self._doubted else ():
            if key in self._doubted:
                keep[rows] = survey.is_moved[rows]
        return survey if keep.all() else survey.select(keep)

    def _meet(self, key: Key, origin: Pose | None) -> None:
        run, floor = key
        earlier = [
            other for other in self._origins if other[1] == floor and drive_of(other[0]) == drive_of(run)
        ]
        if is_adrift(run):
            believed = [self._origins[other] for other in earlier if other not in self._doubted]
            cause = "SLAM had lost its way, or was silent for too long"
            self._doubted[key] = _reason(key, cause, origin, believed[-1] if believed else None)
        for wrong in (other for other in earlier if corrects(run, other[0]) and not is_adrift(other[0])):
            self._doubted[wrong] = _reason(wrong, "its pose proved wrong", self._origins[wrong], origin)
            if wrong in self._passed:
                self.reasons[wrong] = self._doubted[wrong]
                self.revisions += 1


def _origin(sample: np.void) -> Pose | None:
    pose, odom = (
        Pose(*(float(sample[prefix + name]) for name in ("x", "y", "yaw"))) for prefix in ("", "odom_")
    )
    return pose.compose(odom.inverse()) if np.isfinite(np.array([pose, odom])).all() else None


def _reason(key: Key, cause: str, wrong: Pose | None, right: Pose | None) -> str:
    move = right.compose(wrong.inverse()) if right and wrong else None
    return (
        f"run {printable(key[0])} on floor {key[1]} is left out, as {cause}; place it with "
        f"`convert --trajectory`, or with {cure(move)}"
    )
