"""Pairing undone: a survey as the separate poses and scans that a robot would have sent."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from indoor_rem.core import Pose, Sample, Survey
from indoor_rem.poses.trajectory import Trajectory

DISTINCT_S = 1e-4  # one robot cannot be in two places at one stamp, so equal stamps are moved this far apart
BETWEEN_RUNS_S = 10.0
CLOCK_JUMP_S = 3600.0
MAP, ODOM, BASE = "map", "odom", "base_footprint"


class Moment(NamedTuple):
    stamp: float
    pose: Pose
    odom: Pose | None
    sample: Sample | None  # None where only a reading was heard

    def edges(self) -> list[tuple[str, str, Pose]]:
        """Its transforms, as parent, child and pose."""
        if self.odom is None:
            return [(MAP, BASE, self.pose)]
        correction = self.pose._replace(yaw=self.pose.yaw or 0.0).compose(self.odom.inverse())
        return [(MAP, ODOM, correction), (ODOM, BASE, self.odom)]


def timeline(survey: Survey) -> Iterator[Moment]:
    """In order of time. Stamps are kept, unless a run would overlap the one before it."""
    end = -math.inf
    for run in dict.fromkeys(survey.samples["run"]):
        samples = _timed(list(survey.select(survey.samples["run"] == run)), end)
        stamps = np.array([sample.scan.stamp for sample in samples])
        odometry = None
        if all(sample.odom and sample.odom.yaw is not None for sample in samples):
            odometry = Trajectory(stamps, np.array([sample.odom[:3] for sample in samples if sample.odom]))
        moments = {}
        for stamp, sample in zip(stamps.tolist(), samples, strict=True):
            ages = (reading.age_s for reading in sample.scan.readings)
            for age_s, place in dict(zip(ages, sample.places, strict=True)).items():
                heard = stamp - age_s
                moments[round(heard, 6)] = Moment(heard, Pose(*place, *sample.pose[2:]), None, None)
        for stamp, sample in zip(stamps.tolist(), samples, strict=True):
            moments[round(stamp, 6)] = Moment(stamp, sample.pose, None, sample)
        ordered = [moments[key] for key in sorted(moments)]
        if odometry:
            poses = odometry.at(np.array([moment.stamp for moment in ordered])).tolist()
            ordered = [moment._replace(odom=Pose(*pose)) for moment, pose in zip(ordered, poses, strict=True)]
            ordered = list(_with_headings(ordered))
        yield from ordered
        end = stamps[-1]


def _with_headings(moments: list[Moment]) -> Iterator[Moment]:
    """A reading has no heading of its own. Odometry's keeps the correction steady while the robot turns."""
    turns = np.unwrap([(m.pose.yaw or 0.0) - (m.odom.yaw or 0.0) for m in moments if m.sample and m.odom])
    stamps = np.array([moment.stamp for moment in moments])
    turns = np.interp(stamps, stamps[[moment.sample is not None for moment in moments]], turns)
    for moment, turn in zip(moments, turns.tolist(), strict=True):
        yaw = (moment.odom.yaw or 0.0) + turn if moment.odom and not moment.sample else moment.pose.yaw
        yield moment._replace(pose=moment.pose._replace(yaw=yaw))


def _timed(samples: list[Sample], after: float) -> list[Sample]:
    """The samples with rising stamps, all later than `after`."""
    timed: list[Sample] = []
    last, shift = after, 0.0
    for sample in samples:
        scan = sample.scan
        if scan.stamp is None:  # independent scans: each becomes a drive of its own
            stamp = max(last, 0.0) + 1.0
            sample = sample._replace(run=f"{sample.run}/{len(timed)}")
        else:
            oldest = max((reading.age_s for reading in scan.readings), default=0.0)
            overlap = last - (scan.stamp + shift - (0.0 if timed else oldest))
            # A clock that was set right again must not take its shift along, decades into the future.
            if overlap > (1.0 if timed else 0.0) or (shift and overlap < -CLOCK_JUMP_S):
                shift = max(shift + overlap + oldest + BETWEEN_RUNS_S, 0.0)
            stamp = max(scan.stamp + shift, last + DISTINCT_S)
        timed.append(sample._replace(scan=scan._replace(stamp=stamp)))
        last = stamp
    return timed
