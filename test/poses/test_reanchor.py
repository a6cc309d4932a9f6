import math

import numpy as np
import pytest

from indoor_rem.core import FloorPlan, Pose, Reading, RemError, Sample, Scan, Survey
from indoor_rem.poses.reanchor import align, reanchor
from indoor_rem.poses.trajectory import Trajectory


def truth(t):
    return Pose(3 * math.sin(t / 10), 3 - 3 * math.cos(t / 10), t / 10)


def drifted_run(name="a", with_odometry=True):
    samples = []
    for t in range(61):
        believed = Pose(0.015 * t, 0.0, 0.002 * t).compose(truth(t))
        scan = Scan(float(t), (Reading("ap", -50.0, age_s=1.0),))
        behind = believed.compose(Pose(-0.3, 0.0))[:2]
        samples.append(Sample(scan, believed, (behind,), name, t, 0, believed if with_odometry else None))
    return Survey.from_samples(samples)


def keyframes(stamps):
    return Trajectory(np.array(stamps, float), np.array([truth(t)[:3] for t in stamps]))


@pytest.mark.parametrize("with_odometry", [True, False])
def test_samples_between_sparse_keyframes_keep_the_curve_that_was_driven(with_odometry):
    moved = reanchor(drifted_run(with_odometry=with_odometry), keyframes(range(0, 61, 10)))
    for sample in moved:
        true = truth(sample.scan.stamp)
        assert math.dist(sample.pose[:2], true[:2]) < 0.03  # a straight line would be 0.37 m off
        assert math.dist(sample.places[0], true.compose(Pose(-0.3, 0.0))[:2]) < 0.03


def test_samples_outside_the_trajectory_stay_and_applying_it_twice_changes_nothing():
    survey, trajectory = drifted_run(), keyframes(range(0, 31, 5))
    once = reanchor(survey, trajectory)
    assert list(once)[31:] == list(survey)[31:]
    assert np.allclose(reanchor(once, trajectory).readings["x"], once.readings["x"])


def test_one_trajectory_cannot_serve_two_robots():
    with pytest.raises(RemError, match="overlap in time"):
        reanchor(Survey.concatenate([drifted_run("a"), drifted_run("b")]), keyframes([0, 60]))


def test_aligning_moves_samples_readings_and_slam_maps_together():
    run, origin = drifted_run(), Pose(4.0, -1.0, 2.0)
    plan = FloorPlan(np.zeros((2, 2), np.int8), 1.0, Pose(1.0, 0.0, 0.0))
    moved = align(Survey(run.samples, run.readings, {("a", 0): plan}), origin)
    for before, after in zip(run, moved, strict=True):
        assert after.pose == pytest.approx(origin.compose(before.pose))
        assert after.places[0] == pytest.approx(origin.compose(Pose(*before.places[0]))[:2])
    assert moved.floor_plans[0].origin == pytest.approx(origin.compose(plan.origin))
