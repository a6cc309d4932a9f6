import math

import numpy as np
import pytest
import yaml
from PIL import Image

from indoor_rem.core import FloorPlan, Pose, RemError
from indoor_rem.survey import images
from indoor_rem.survey.floor_plans import read_floor_plan, write_map_server
from indoor_rem.survey.load import load
from support.files import PLAN

GREYS = np.array([[0, 254, 205], [254, 128, 230]], np.uint8)


@pytest.fixture
def plan_file(tmp_path):
    def plan_file(pixels=GREYS, **about):
        Image.fromarray(pixels).save(tmp_path / "map.png")
        about = {"image": "map.png", "resolution": 1, "origin": [0, 0, 0]} | about
        (tmp_path / "map.yaml").write_text(yaml.safe_dump(about))
        return tmp_path / "map.yaml"

    return plan_file


@pytest.mark.parametrize(
    ("pixels", "about", "top_then_bottom"),
    [
        (GREYS, {}, [[100, 0, -1], [0, -1, 0]]),
        (GREYS, {"free_thresh": 0.25}, [[100, 0, -1], [0, -1, 0]]),
        (GREYS, {"free_thresh": 0.05, "occupied_thresh": 0.4}, [[100, 0, -1], [0, 100, -1]]),
        (255 - GREYS, {"negate": 1, "free_thresh": 0.25}, [[100, 0, -1], [0, -1, 0]]),
        (GREYS.astype(np.uint16) * 257, {}, [[100, 0, -1], [0, -1, 0]]),
        (
            np.dstack([GREYS] * 3 + [np.uint8([[255] * 3, [0] * 3])]),
            {"mode": "scale"},
            [[100, 0, -1], [-1] * 3],
        ),
        (np.uint8([[0, 100, 255]]), {"mode": "raw"}, [[0, 100, -1]]),
    ],
)
def test_cells_follow_the_thresholds_and_unknown_stays_unknown(plan_file, pixels, about, top_then_bottom):
    assert read_floor_plan(plan_file(pixels, **about)).values[::-1].tolist() == top_then_bottom


def test_the_origin_is_the_lower_left_corner_and_turns_the_plan(plan_file):
    plan = read_floor_plan(plan_file(origin=[10, 20, math.pi / 2], resolution=0.5))
    assert plan.at(np.array([[9.25, 20.25], [9.75, 20.25], [10.25, 20.25]]), 7).tolist() == [100, 0, 7]


def test_a_written_plan_comes_back(tmp_path):
    write_map_server(FloorPlan(PLAN.values, 0.1, Pose(1.0, -2.0, 0.3)), tmp_path / "new" / "mask.yaml")
    plan = read_floor_plan(tmp_path / "new" / "mask.yaml")
    assert (plan.values.tolist(), plan.resolution, plan.origin) == (
        PLAN.values.tolist(),
        0.1,
        Pose(1, -2, 0.3),
    )


@pytest.mark.parametrize(
    ("about", "words"),
    [
        ({"image": "gone.pgm"}, "cannot read the image"),
        ({"image": "map.yaml"}, "cannot read the image"),
        ({"resolution": None}, "no resolution"),
        ({"resolution": "0,05"}, "must be a number"),
        ({"origin": [1, 2]}, r"\[x, y, yaw\]"),
        ({"origin": [1, 2, 90]}, "radians"),
        ({"free_thresh": 0.9}, "above occupied_thresh"),
        ({"negate": "maybe"}, "0 or 1"),
    ],
)
def test_a_wrong_plan_is_explained(plan_file, about, words):
    with pytest.raises(RemError, match=words):
        read_floor_plan(plan_file(**about))


def test_a_huge_image_is_refused(plan_file, monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 5)
    with pytest.raises(RemError, match="limit"):
        read_floor_plan(plan_file())


def test_a_plan_must_name_its_floor_when_there_are_several(plan_file, tmp_path, cli):
    (tmp_path / "a.csv").write_text("x,y,floor,ap1\n0,0,0,-50\n1,0,1,-60\n")
    command = ["convert", tmp_path / "a.csv", "-o", tmp_path / "a.rem", "--floor-plan"]
    assert "say which" in cli(*command, plan_file()).output
    assert cli(*command, f"1={plan_file()}").exit_code == 0
    assert list(load(tmp_path / "a.rem").floor_plans) == [1]
