import numpy as np
import pytest

from indoor_rem.core import FloorPlan, Pose
from indoor_rem.core.grid import FREE, OCCUPIED
from indoor_rem.locating.papers.etr_walk import EtrWalk, extra_trees, random_paths
from support.papers import corner_aps, scan_at, scattered

PLACES = np.random.default_rng(0).random((300, 2)) * 10


def test_the_defaults_are_the_papers():
    walker = EtrWalk(scattered(10, corner_aps()))
    forest = extra_trees(walker.trees, 0, 24)
    assert (walker.walks, walker.steps, forest.n_estimators, forest.max_depth) == (600, 8, 140, 40)


def test_every_step_goes_to_one_of_eight_neighbours_and_all_eight_are_used():
    paths = random_paths(PLACES, None, 0.25, 200, 8, np.random.default_rng(0))
    moves = {tuple(move) for move in np.round(np.diff(paths, axis=1) / 0.25).reshape(-1, 2)}
    assert moves == {(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1)} - {(0, 0)}


def test_walks_keep_to_free_ground():
    cells = np.full((120, 120), FREE, np.int8)
    cells[:, 60:] = OCCUPIED
    plan = FloorPlan(cells, 0.1, Pose(-1.0, -1.0))
    paths = random_paths(PLACES[PLACES[:, 0] < 4.8], plan, 0.25, 200, 8, np.random.default_rng(0))
    assert plan.is_free(paths.reshape(-1, 2)).all()


@pytest.mark.parametrize("count", [3, 4], ids=["a forest for each AP", "one shared forest"])
def test_walks_carry_the_levels_of_the_true_field(count):
    aps = dict(list(corner_aps().items())[:count])
    walker = EtrWalk(scattered(300, aps), walks=20, trees=2)
    walks = walker.draw(walker.prints, 20)
    scans = [scan_at(xy, 0, aps, np.random.default_rng(0), noise_db=0) for xy in walks.paths.reshape(-1, 2)]
    truth = [[reading.rssi_dbm for reading in scan.readings] for scan in scans]
    assert np.abs(walks.levels.reshape(-1, count) - truth).mean() < 1.0
