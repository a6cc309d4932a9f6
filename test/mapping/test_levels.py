import pickle

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor

from indoor_rem.core import Reading, RemError, Survey
from indoor_rem.evaluation.metrics import map_error, readings_of
from indoor_rem.mapping.radio_map import RadioMap
from indoor_rem.sim.sites import office, open_room
from indoor_rem.sim.surveys import simulate_survey
from support.mapping import at, batches, lattice, steady, survey_of

ROOM = lattice(6, 4)


@pytest.fixture(scope="module")
def drives():
    return [simulate_survey(office(), seed=seed) for seed in (0, 1)]


def rms(errors):
    return np.sqrt(np.nanmean(np.square(errors)))


def test_on_another_drive_it_beats_the_papers_trees_with_an_honest_deviation(drives):
    train, test = drives
    bssids, misses = office().bssids, []
    for bssid in bssids:
        (places, _, dbm), (elsewhere, _, true) = (readings_of(survey, bssid) for survey in drives)
        trees = ExtraTreesRegressor(140, max_depth=40, random_state=0).fit(places, dbm)
        misses.append(trees.predict(elsewhere) - true)
    error = map_error(train, test, bssids)
    assert error.rmse_db < rms(np.concatenate(misses))
    assert 0.9 < error.within_95 < 0.995
    assert error.brier < 0.05


def test_live_layers_are_as_good_as_a_fresh_map_on_the_ground_just_driven(drives):
    train, test = drives
    bssids = office().bssids[:6]
    live, errors = RadioMap(), []
    for number, batch in enumerate(batches(train.select(np.arange(len(train)) < 300), 4), 1):
        live.add(batch)
        live.coverage()
        if number % 15 == 0:
            fresh = RadioMap(train.select(np.arange(len(train)) < 4 * number))
            near = test.select(np.linalg.norm(test.positions - batch.positions[-1], axis=1) < 2)
            drawn = [[m.ap_layer(b).at(near.positions, np.nan) for b in bssids] for m in (live, fresh)]
            errors.append((drawn - near.levels(bssids).T).reshape(2, -1))
    live_errors, fresh_errors = np.hstack(errors)
    assert rms(live_errors) == pytest.approx(rms(fresh_errors), rel=0.03)


def test_a_new_reading_shows_at_once_and_leaves_earlier_grids_alone():
    radio_map = RadioMap(survey_of(ROOM, steady(-60)))
    before = radio_map.ap_layer("a")
    radio_map.add(survey_of([(3, 2)] * 5, steady(-50)))
    assert at(radio_map.ap_layer("a"), 3, 2) > at(before, 3, 2) + 1


def test_the_deviation_grows_away_from_the_path_and_all_is_finite_anywhere(drives):
    prediction = RadioMap(drives[0]).predict([(1, 5), (-3, 5), (-15, 5), (-1e7, 1e7)])
    assert np.isfinite(prediction).all()
    assert np.all(np.diff(prediction.std.mean(axis=1)) > 0)
    assert np.all((prediction.heard > 0) & (prediction.heard < 1))


def test_an_hour_parked_neither_outweighs_the_rest_nor_takes_memory():
    radio_map = RadioMap(survey_of(ROOM * 3, steady(-60)))
    minute = survey_of([(3, 2)] * 300, steady(-52))
    sizes = []
    for _ in range(60):
        radio_map.add(minute)
        sizes.append(len(pickle.dumps(radio_map)))
    here, nearby, far = radio_map.predict([(3, 2), (4.2, 2), (6, 4)]).dbm[:, 0]
    assert here < -56 and nearby < -58.5 and far < -59.5
    assert sizes[-1] < 1.01 * sizes[40]  # by then, the log of the latest samples is full


@pytest.mark.parametrize("glitch", [-5, -110])
@pytest.mark.parametrize("comes_first", [True, False])
def test_a_glitch_paints_no_spot_even_as_the_very_first_reading(glitch, comes_first):
    parts = [survey_of([(3, 2)], steady(glitch)), survey_of([p for p in ROOM if p != (3, 2)], steady(-60))]
    radio_map = RadioMap()
    for part in parts if comes_first else reversed(parts):
        radio_map.add(part)
    assert at(radio_map.ap_layer("a"), 3, 2) == pytest.approx(-60, abs=0.5)


@pytest.mark.parametrize("burst", [[-20] * 10, [-20] * 20, range(-30, -10, 2), [-120] * 10], ids=str)
@pytest.mark.parametrize("start", [100, 105])
def test_a_burst_of_glitches_paints_no_spot(burst, start):
    path = lattice(10, 0, 0.04)
    levels = np.random.default_rng(0).normal(-80, 2, len(path))
    levels[start : start + len(burst)] = burst
    readings = iter(levels)
    radio_map = RadioMap()
    for batch in batches(survey_of(path, lambda x, y: [Reading("a", next(readings))]), 5):
        radio_map.add(batch)
    assert radio_map.predict(path).dbm == pytest.approx(-80, abs=3)


@pytest.mark.parametrize(("dbm", "readings"), [(-40, 10), (-90, 10), (-25, 60)])
def test_a_spot_that_keeps_its_own_level_is_not_taken_for_a_burst(dbm, readings):
    spots = lattice(6, 4, 1) * readings
    radio_map = RadioMap(survey_of(spots, lambda x, y: [Reading("a", dbm if (x, y) == (3, 2) else -65)]))
    assert abs(radio_map.predict([(3, 2)]).dbm[0, 0] + 65) > 10


def test_a_true_step_behind_a_wall_is_not_taken_for_glitches():
    radio_map = RadioMap()
    corridor = survey_of(lattice(12, 0, 0.25), lambda x, y: [Reading("a", -45 if x < 6 else -75)])
    for batch in batches(corridor, 1):
        radio_map.add(batch)
    assert radio_map.predict([(4, 0), (8, 0)]).dbm[:, 0] == pytest.approx([-45, -75], abs=2)


def test_the_offsets_of_ten_robots_are_found_and_taken_off():
    site, offsets = open_room(8, 6), np.linspace(-8, 8, 10)
    radio_map, alike = RadioMap(), RadioMap()
    for seed, offset in enumerate(offsets):
        radio_map.add(simulate_survey(site, seconds=90, seed=seed, receiver=f"r{seed}", offset_db=offset))
        radio_map.coverage()
        alike.add(simulate_survey(site, seconds=90, seed=seed))
    assert list(radio_map.receiver_offsets.values()) == pytest.approx(offsets, abs=0.8)
    assert rms(radio_map.coverage().strongest.values - alike.coverage().strongest.values) < 0.6


def test_receivers_that_share_no_ground_get_no_offset():
    elsewhere = [(x + 30, y) for x, y in ROOM]
    parts = [survey_of(ROOM, steady(-40), receiver="one"), survey_of(elsewhere, steady(-70), receiver="two")]
    assert RadioMap(Survey.concatenate(parts)).receiver_offsets == {"one": 0, "two": 0}


def test_the_seed_alone_decides_the_luck(drives):
    first, again, other = (RadioMap(drives[0], seed=seed).predict(ROOM).dbm for seed in (3, 3, 4))
    assert np.array_equal(first, again)
    assert 0 < rms(first - other) < 0.5


def test_impossible_samples_are_left_out_with_a_warning(caplog):
    radio_map = RadioMap(survey_of(ROOM, steady(-60)))
    radio_map.add(survey_of([(np.nan, 1), (1e30, 1)], steady(-30)))
    radio_map.add(survey_of([(1, 1)], steady(np.nan)))
    assert radio_map.predict([(1, 1)]).dbm[0, 0] == pytest.approx(-60, abs=0.5)
    assert "Left 2 samples out" in caplog.text


def test_mistakes_are_named_and_leave_the_map_as_it_was():
    radio_map = RadioMap(survey_of([(0, 0)], steady(-60)))
    for mistake, cause in [
        (lambda: radio_map.predict([(np.nan, 0)]), "rows of x and y"),
        (lambda: radio_map.ap_layer("b"), "no AP called 'b'"),
        (lambda: radio_map.coverage(band="7"), "the band is '7'"),
        (lambda: RadioMap(resolution=0), "the resolution is 0"),
        (lambda: RadioMap().coverage(), "it is empty"),
    ]:
        with pytest.raises(RemError, match=cause):
            mistake()
    assert radio_map.predict([(0, 0)]).dbm.ravel() == pytest.approx([-60], abs=0.5)
