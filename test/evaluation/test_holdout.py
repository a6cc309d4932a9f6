import numpy as np
import pytest

from indoor_rem.core import RemError, Survey
from indoor_rem.evaluation.holdout import held_out, split
from indoor_rem.evaluation.metrics import map_error
from support.papers import corner_aps, drive, scattered

APS = corner_aps()


def test_a_drive_whose_ground_others_cover_is_held_out_whole():
    train, test = split(Survey.concatenate([drive(100, APS, seed, run=str(seed)) for seed in range(3)]))
    assert (len(train), len(test)) == (200, 100)
    assert not set(train.samples["run"]) & set(test.samples["run"])


def test_a_floors_only_drive_is_never_held_out_whole():
    upstairs = drive(100, APS, run="up")
    upstairs.samples["floor"] = 1
    survey = Survey.concatenate([drive(100, APS), upstairs])
    mask, how = held_out(survey)
    assert how == "blocks"
    assert set(survey.samples["floor"][~mask]) == {0, 1}


def test_one_drive_is_cut_into_a_few_stretches_that_depend_on_the_seed():
    masks = [held_out(drive(400, APS), seed)[0] for seed in range(4)]
    assert all(0.1 < mask.mean() < 0.3 and np.diff(mask).sum() <= 10 for mask in masks)
    assert len({mask.tobytes() for mask in masks}) > 1


def test_repeated_scans_of_one_spot_stay_on_one_side():
    train, test = split(Survey.concatenate([scattered(50, APS)] * 4))
    assert len(test)
    assert not set(train.samples["x"]) & set(test.samples["x"])


@pytest.mark.parametrize("count", [0, 1, 30])
def test_one_spot_cannot_be_split(count):
    survey = drive(count, APS)
    survey.samples["x"] = survey.samples["y"] = 1.0
    with pytest.raises(RemError, match="one spot"):
        split(survey)


def test_map_error_sees_a_shifted_receiver_and_missing_readings_but_not_unlistened_channels():
    train, test = drive(300, APS), drive(100, APS, seed=1)
    fair = map_error(train, test)
    assert fair.rmse_db < 1.6
    assert fair.within_95 > 0.9
    test.readings["rssi_dbm"] -= 10
    assert map_error(train, test).rmse_db == pytest.approx(10, abs=0.5)
    test = Survey(test.samples, test.readings[test.readings["frequency_mhz"] == 2412])
    assert map_error(train, test, list(APS)).brier > 0.4
    test.samples["listened"] = "2412"
    assert map_error(train, test, list(APS)).brier < 0.05
