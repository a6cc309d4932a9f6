from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from indoor_rem.sim.sites import OFFICE_WALLS, office
from indoor_rem.survey.floor_plans import read_floor_plan

WORLDS = Path(__file__).parents[2] / "worlds"


def test_the_wall_map_is_the_office():
    saved, drawn = read_floor_plan(WORLDS / "office.yaml"), office().plan(0)
    np.testing.assert_array_equal(saved.values, drawn.values)
    assert (saved.resolution, saved.origin) == (drawn.resolution, drawn.origin)


def test_gazebos_walls_are_the_offices_and_the_world_needs_no_other_file():
    world = ElementTree.parse(WORLDS / "office.sdf")
    for kind in ("collision", "visual"):  # the lidar sees the visuals
        walls = world.findall(f".//model[@name='walls']//{kind}")
        centres, sizes = (
            np.array([wall.findtext(tag).split()[:2] for wall in walls], float) for tag in ("pose", ".//size")
        )
        np.testing.assert_allclose(
            np.hstack([centres - sizes / 2, centres + sizes / 2]), OFFICE_WALLS, atol=1e-9
        )
    assert not world.findall(".//uri")
