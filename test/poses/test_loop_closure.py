"""A whole simulated drive, recorded by drifting odometry alone and then corrected."""

import math

import numpy as np

from indoor_rem import RadioMap, load
from indoor_rem.core import Pose, Survey
from indoor_rem.sim.radio import Radio
from indoor_rem.sim.sites import office
from indoor_rem.sim.surveys import simulate_survey
from indoor_rem.survey.save import save

KEYFRAME_EVERY = 30  # samples: about a metre of driving


def as_odometry_believed(samples):
    start = samples[0].pose.compose(samples[0].odom.inverse())
    for sample in samples:
        pose = start.compose(sample.odom)
        slip = pose.compose(sample.pose.inverse())
        yield sample._replace(pose=pose, places=tuple(slip.compose(Pose(*at))[:2] for at in sample.places))


def test_a_trajectory_undoes_a_metre_of_drift(cli, tmp_path):
    site = office()
    true = simulate_survey(site, stream="sampler", drift=0.42)
    samples = list(true)
    drifted = Survey.from_samples(as_odometry_believed(samples))
    drift_m = np.linalg.norm(drifted.positions - true.positions, axis=1)
    assert 0.9 < np.sqrt(np.mean(drift_m**2)) < 1.2
    save(Survey(drifted.samples, drifted.readings, true.slam_maps), tmp_path / "drifted.rem")
    keyframes = [
        (scan.stamp, pose.x, pose.y, 0, 0, 0, math.sin(pose.yaw / 2), math.cos(pose.yaw / 2))
        for scan, pose, *_ in [*samples[::KEYFRAME_EVERY], samples[-1]]
    ]
    np.savetxt(tmp_path / "path.tum", keyframes)
    cli("convert", tmp_path / "drifted.rem", "--trajectory", tmp_path / "path.tum", "-o", tmp_path / "a.rem")

    none, before, after = (
        Radio(site).heatmap_error_db(RadioMap(survey).coverage().strongest)
        for survey in (true, load(tmp_path / "drifted.rem"), load(tmp_path / "a.rem"))
    )
    print(f"map error: {none:.2f} dB with no drift, {before:.2f} dB drifted, {after:.2f} dB corrected")
    assert before > 1.3 * none
    assert after < 1.1 * none
