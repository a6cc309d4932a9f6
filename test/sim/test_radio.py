from dataclasses import replace

import numpy as np
import pytest

from indoor_rem.core import AccessPoint, Pose, RemError
from indoor_rem.sim.radio import SENSITIVITY_DBM, Radio
from indoor_rem.sim.site import Site, draw_plan, outer_walls
from indoor_rem.sim.sites import OFFICE_DEAD_ZONE, office, open_room, own_site, two_floor_lab

AP = AccessPoint("a", "net", 2437, (2.0, 5.0))


def level(points, walls=(), aps=(AP,), **more):
    plan = draw_plan([*outer_walls(50, 10), *walls])
    return Radio(Site({0: plan}, aps, shadowing_db=0.0, **more)).mean_dbm(np.array(points))


def test_twice_as_far_loses_about_eight_decibels_and_five_gigahertz_six_more():
    near, far = level([(22, 5), (42, 5)], aps=(AP, AP._replace(bssid="b", frequency_mhz=5180)))
    assert near - far == pytest.approx(7.8, abs=0.2)
    assert near[0] - near[1] == pytest.approx(6.5, abs=0.1)


@pytest.mark.parametrize(("thickness", "loss"), [(0.1, 4.5), (0.6, 27.0)])
def test_a_wall_shades_only_what_is_behind_it_by_its_thickness(thickness, loss):
    points = [(4.5, 5), (9, 5), (9, 0.5)]
    shaded = level(points, [(5.01, 4, 5.01 + thickness, 10)])
    assert (level(points) - shaded).ravel() == pytest.approx([0, loss, 0], abs=1.0)


def test_an_ap_upstairs_is_loudest_right_below_it_whatever_its_own_frame():
    upstairs = AP._replace(floor=1, position=(1.0, 0.0))
    points = np.column_stack([np.arange(5.0, 30.0), np.full(25, 4.0)])
    heard = level(points, aps=(upstairs,), floor_origins={1: Pose(20.0, 3.0, np.pi / 2)})
    assert tuple(points[heard.argmax()]) == (20, 4)
    assert heard.max() == pytest.approx(-38 - 14 - 26 * np.log10(4.5))


def test_shadowing_has_its_spread_and_is_correlated_over_two_metres():
    site = open_room(100, 100, [(50.0, 50.0)] * 20)
    shadowed, plain = Radio(site), Radio(replace(site, shadowing_db=0.0))
    points = np.random.default_rng(0).uniform(0, 80, (500, 2))
    here, *others = (
        shadowed.mean_dbm(points + step) - plain.mean_dbm(points + step)
        for step in np.outer([0, 0.2, 2, 15], (0, 1))
    )
    assert here.std() == pytest.approx(3.0, abs=0.2)
    correlations = [np.corrcoef(here.ravel(), other.ravel())[0, 1] for other in others]
    assert correlations == pytest.approx(np.exp([-0.1, -1, -7.5]), abs=0.08)


def test_the_field_depends_on_the_site_alone():
    site, points = office(), np.array([(1.0, 1.0), (9.0, 5.0)])
    field = Radio(site, seed=1).mean_dbm(points)
    np.testing.assert_array_equal(field, Radio(office(), seed=2).mean_dbm(points))
    np.testing.assert_allclose(field[:, 2:], Radio(replace(site, aps=site.aps[2:])).mean_dbm(points))
    assert abs(field - Radio(replace(site, seed=1)).mean_dbm(points)).mean() > 1


def test_readings_are_noisy_whole_numbers_that_vanish_below_the_sensitivity():
    strong, faint, lost = (
        Radio(office()).measure(np.tile([-50.0, SENSITIVITY_DBM - 0.5, -105.0], (2000, 1))).T
    )
    assert (strong.mean(), strong.std()) == pytest.approx((-50, 2), abs=0.15)
    assert (strong % 1 == 0).all()
    assert np.isnan(faint).mean() == pytest.approx(0.5, abs=0.05)
    assert np.isnan(lost).all()


def test_the_office_network_is_dead_in_the_archive_and_heard_outside_it():
    site = office()
    points = site.plan(0).centres()[::7]
    points = points[site.plan(0).is_free(points)]
    best = Radio(site).mean_dbm(points)[:, [ap.ssid == "office" for ap in site.aps]].max(axis=1)
    dead = ((points > OFFICE_DEAD_ZONE[:2]) & (points < OFFICE_DEAD_ZONE[2:])).all(axis=1)
    assert best[dead].max() < SENSITIVITY_DBM
    assert best[points[:, 0] < 12].min() > SENSITIVITY_DBM + 5


def test_the_lab_has_every_ap_on_its_own_floors_free_ground():
    site = two_floor_lab()
    assert all(site.plan(ap.floor).is_free(np.array([ap.position]))[0] for ap in site.aps)


def test_a_users_plan_gets_aps_on_it_or_says_what_is_missing():
    plan = two_floor_lab().plan(0)
    assert plan.is_known(own_site(plan, 3).positions_seen_from(3)).all()
    with pytest.raises(RemError, match="hall has no position"):
        own_site(plan, aps=[AccessPoint("hall")])
    with pytest.raises(RemError, match="no access point"):
        own_site(plan, aps=[])
    with pytest.raises(RemError, match="has 0 m² free"):
        own_site(draw_plan([(0, 0, 1, 1)]))


def test_a_site_too_large_to_simulate_is_refused():
    with pytest.raises(RemError, match="22500 m² free"):
        own_site(open_room(150, 150).plan(0))
    with pytest.raises(RemError, match="501 access points"):
        own_site(office().plan(0), aps=[AP] * 501)
