import pandas as pd
import pytest

from indoor_rem.mapping.radio_map import RadioMap
from support.mapping import lattice, steady, survey_of


@pytest.fixture
def report(cli, tmp_path):
    def page(places, unit=""):
        table = pd.DataFrame(places, columns=[f"x{unit}", "y"]).assign(bssid="a", rssi_dbm=-50)
        table.to_csv(tmp_path / "survey.csv", index=False)
        result = cli("map", tmp_path / "survey.csv", "-o", tmp_path / "out")
        assert result.exit_code == 0, result.output
        return (tmp_path / "out" / "report.html").read_text(), result.output

    return page


@pytest.mark.parametrize("step", [10, 40, 75])
def test_a_sparse_survey_is_kept_whole(step):
    places = lattice(5 * step, 3 * step, step)
    assert len(RadioMap(survey_of(places, steady(-50))).sample_positions()) == len(places)


def test_far_poses_are_left_out_and_counted(report):
    page, terminal = report([*lattice(6, 4), (2500, 2), (90, 2)])
    assert "2 measurements on floor 0, far from all the others" in page and "not be in metres" not in page
    assert "are left out: 2" in terminal


def test_positions_far_apart_are_questioned_even_if_they_are_said_to_be_metres(report):
    for text in report(lattice(375, 225, 75), " (m)"):
        assert "about 75 m apart, so the positions may not be in metres" in text


def test_spots_in_an_annexe_are_ground_but_a_pose_that_sticks_far_off_is_not():
    annexe, stuck = [(60, 0), (64, 3)] * 6, [(0, 90)] * 12
    radio_map = RadioMap(survey_of([*lattice(10, 6), *annexe, *stuck], steady(-50)))
    assert radio_map.wild_samples == {0: len(stuck)}
