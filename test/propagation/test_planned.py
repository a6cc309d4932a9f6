"""APs that are not there yet: the model against a known truth, and `--planned`."""

import numpy as np
import pandas as pd
import pytest

from indoor_rem import RadioMap
from indoor_rem.core import AccessPoint, FloorPlan, Pose, Reading, RemError, Survey
from indoor_rem.core.scan import Plan
from indoor_rem.propagation import model as site_model
from indoor_rem.propagation.building import Building
from indoor_rem.propagation.model import SiteModel
from indoor_rem.propagation.planned import resolve
from indoor_rem.propagation.sources import Source
from indoor_rem.sim.site import draw_plan, outer_walls
from indoor_rem.survey.floor_plans import read_floor_plan
from indoor_rem.survey.survey_file import SurveyWriter
from indoor_rem.survey.tables import read_planned
from support.advice import outlook_for
from support.mapping import lattice, survey_of
from support.report import SPARE, WEST, WEST_5, hall

WALL_X, WALL_DB = 8.5, 15.0
PLACES = [(1, 1), (2, 7), (6, 4), (11, 2), (14, 7), (15, 1)]
LISTED = {f"ap{n}": AccessPoint(f"ap{n}", position=place) for n, place in enumerate(PLACES)}
SPOTS = np.array(lattice(16, 8, 1.0))
NEW = Source(0, 4.0, 3.0)


def true_dbm(source, points):
    behind = (points[:, 0] > WALL_X) != (source[0] > WALL_X)
    return -35 - 22 * np.log10(np.hypot(np.hypot(*(points - source).T), 2)) - WALL_DB * behind


def two_rooms(plan=None):
    def hear(*spot):
        return [Reading(ap.bssid, true_dbm(ap.position, np.array([spot]))[0]) for ap in LISTED.values()]

    return SiteModel(RadioMap(survey_of(SPOTS, hear), ap_positions=LISTED, floor_plans=plan and {0: plan}))


def rmse(model):
    return np.sqrt(np.mean((model.predict(NEW, SPOTS, 0).dbm[:, 0] - true_dbm(NEW.place, SPOTS)) ** 2))


def test_a_wall_is_learned_without_a_plan_and_better_with_one():
    plan = draw_plan([*outer_walls(16, 8), (WALL_X - 0.05, 0, WALL_X + 0.05, 8)])
    blind = two_rooms()
    assert rmse(two_rooms(plan)) < rmse(blind) < WALL_DB / 6
    _, std, heard = blind.predict(NEW, np.array([[5.0, 3.0], [5.0, 20.0], [900.0, 3.0]]), 0)
    assert std[1] > std[0] + 2 and heard[0] > 0.99 and heard[2] < 0.05


def test_a_site_too_large_for_one_process_is_learned_block_by_block(monkeypatch):
    monkeypatch.setattr(site_model, "MAX_RAYS", 10)
    monkeypatch.setattr(site_model, "BLOCK_M", 8.0)
    assert rmse(two_rooms()) < WALL_DB / 4


@pytest.mark.parametrize("yaw", [0.0, 2.0])
def test_a_ray_crosses_a_walls_thickness_in_any_frame(yaw):
    plan, frame = draw_plan([*outer_walls(10, 10), (5.0, 0, 5.3, 10)]), Pose(40.0, -7.0, yaw)
    turned = FloorPlan(plan.values, plan.resolution, frame.compose(plan.origin))
    ends = frame.apply(np.array([[4.0, 5.0], *[[9.0, y] for y in np.linspace(4, 6, 9)]]))
    crossings = Building(ends, turned).crossings(frame.apply(np.array([1.0, 5.0])), ends)
    assert crossings.length[0].sum() == pytest.approx(3.0, abs=0.15) and crossings.wall[0].sum() == 0
    assert crossings.wall[1:].sum() / 9 == pytest.approx(0.3, abs=0.06)


@pytest.fixture(scope="module")
def hall_map():
    listed = {bssid: AccessPoint(bssid, position=(0.0, 2.0)) for bssid in (WEST, WEST_5)}
    return RadioMap(hall(), ap_positions=listed)


def plan_of(*aps):
    return Plan({ap.bssid: ap for ap in aps})


def test_without_an_ap_the_others_serve_as_they_were_measured(hall_map):
    whole, _, fast = outlook_for(hall_map, plan_of(AccessPoint(WEST))).forecasts
    assert whole.before.findings.covered_share == pytest.approx(9 / 14, abs=0.03)
    assert whole.after.findings.covered_share == pytest.approx(6 / 14, abs=0.03)
    assert whole.lost.any() and not whole.gained.any() and not fast.lost.any()
    both = outlook_for(hall_map, plan_of(AccessPoint("02:00:00:00:01:1*"))).forecasts[0]
    assert both.after.findings.covered_share == pytest.approx(3 / 14, abs=0.03)
    assert hall_map.coverage().serving.values.max() == 0  # the measured map is untouched


def test_a_moved_ap_leaves_its_ground_and_one_that_stays_is_no_change(hall_map):
    stays = AccessPoint(WEST_5, position=(0.0, 2.0))
    outlook = outlook_for(hall_map, plan_of(AccessPoint(WEST, position=(13.0, 2.0)), stays))
    assert [(each.kind, each.ap.bssid) for each in outlook.planned] == [("moved", WEST)]
    forecast = outlook.forecasts[0]
    west, east = forecast.after.coverage.strongest.at(np.array([[0.5, 2.0], [13.0, 2.0]]), np.nan)
    assert west == pytest.approx(-50.5, abs=2) and east > -55
    assert forecast.share_range[0] < forecast.after.findings.covered_share < forecast.share_range[1]


@pytest.mark.parametrize(
    ("ap", "message"),
    [
        (AccessPoint("typo"), "no AP 'typo' to move or remove"),
        (AccessPoint("new", position=(1.0, 1.0), floor=3), "on floor 3, but the survey has only 0"),
        (AccessPoint("new", position=(1200.0, 300.0)), "from any driven ground"),
    ],
)
def test_a_plan_that_cannot_be_meant_is_refused(hall_map, ap, message):
    with pytest.raises(RemError, match=message):
        resolve(plan_of(ap), SiteModel(hall_map), "lab")


def test_misnamed_coordinates_do_not_remove_every_ap(tmp_path):
    (path := tmp_path / "planned.csv").write_text(f"id,east,north\n{WEST},1,2\n")
    with pytest.raises(RemError, match="would remove every AP"):
        read_planned(path)


def stored(survey, folder):
    with SurveyWriter(folder / "hall.rem") as writer:
        writer.add(survey)
    (folder / "aps.csv").write_text(f"id,x,y\n{WEST},0,2\n")
    return folder / "hall.rem", "--ap-positions", folder / "aps.csv", "--planned", folder / "planned.csv"


def test_predict_marks_planned_columns_and_leaves_the_others(cli, tmp_path):
    survey, *options = stored(Survey.concatenate([hall(), hall(floor=1, louder_db=-20)]), tmp_path)
    (points := tmp_path / "points.csv").write_text("x,y,floor\n11,2,0\n1,2,0\n11,2,1\n")
    (tmp_path / "planned.csv").write_text("id,x,y\nNew,11,2\n")
    words = (
        "predict",
        survey,
        points,
        "-o",
        tmp_path / "out.csv",
        "--ap",
        "New",
        "--ap",
        SPARE,
        "--ap",
        WEST_5,
    )
    assert "needs a floor" in cli(*words, *options).output
    (tmp_path / "planned.csv").write_text(f"id,x,y,floor\nNew,11,2,0\n{SPARE},,,\n")
    assert cli(*words, *options).exit_code == 0
    table = pd.read_csv(tmp_path / "out.csv")
    assert list(table.filter(like="_planned")) == ["New_planned", f"{SPARE}_planned"]
    assert table["New"][0] > table["New"][1] + 15 and table["New"][0] > table["New"][2] + 15
    assert (table["New_std"] > table[f"{WEST_5}_std"]).all() and (table[f"{SPARE}_heard"] == 0).all()
    assert table[WEST_5][1] == pytest.approx(-52, abs=1)


def test_map_judges_a_plan_and_never_passes_it_off_as_measured(cli, tmp_path):
    survey, *options = stored(hall(), tmp_path)
    (tmp_path / "planned.csv").write_text("id,name,x,y\nnew,<b>=East,11,2\n")
    out = tmp_path / "out"
    assert cli("map", survey, "-o", out, "--band", "2.4", "--check", *options).exit_code == 0
    predicted, measured = pd.read_csv(out / "findings.csv").itertuples()
    assert (predicted.measures, measured.measures) == ("predicted coverage", "coverage")
    assert predicted.covered_share > 0.9 and measured.covered_share < 0.7
    assert pd.read_csv(out / f"{predicted.files}.csv").columns[2:].str.startswith("predicted_").all()
    page = (out / "report.html").read_text("utf-8")
    assert "a prediction, not a measurement" in page and "&lt;b&gt;=East" in page
    assert read_floor_plan(out / "keepout.yaml").at(np.array([[11.0, 2.0]]), 0)[0] != 0  # still as measured
