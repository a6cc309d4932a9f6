"""Whole surveys without ROS. benchmarks/surveyor.py holds them against fixed lanes."""

import math
from itertools import pairwise, permutations

import numpy as np
import pytest
from scipy.spatial import cKDTree

from indoor_rem import RadioMap
from indoor_rem.analysis.drive_next import BEYOND_LINK
from indoor_rem.analysis.views import make_views
from indoor_rem.core import FloorPlan, Grid, Pose, RemError, Survey
from indoor_rem.core.grid import FREE, OCCUPIED, UNKNOWN
from indoor_rem.core.requirements import DEFAULT_REQUIREMENTS
from indoor_rem.planning.area import Area
from indoor_rem.planning.drivable import pooled
from indoor_rem.planning.goals import Goals
from indoor_rem.planning.needs import Known
from indoor_rem.planning.ordering import shortened
from indoor_rem.sim.radio import Radio
from indoor_rem.sim.self_survey import SelfSurvey
from indoor_rem.sim.site import Site, draw_plan, outer_walls
from indoor_rem.sim.sites import OFFICE_DEAD_ZONE, office, open_room

START = Pose(1.0, 1.0, 0.0)
ROOM = open_room(10, 6, 2)


def finished(site, **options):
    drive = SelfSurvey(site, **options)
    drive.run(until=lambda: drive.now > 3_000)
    assert drive.surveyor.state == "finished", drive.surveyor.reason
    return drive


def places(drive):
    return np.array([sample.pose[:2] for sample in drive.samples])


def floor_of(plan):
    return plan.centres_of(plan.values == FREE)


def gaps_m(drive, points):
    return cKDTree(places(drive)).query(points)[0]


def uniform(plan, value):
    return Grid(np.full(plan.values.shape, value, np.float32), plan.resolution, plan.origin)


def test_with_no_builder_it_surveys_the_office_and_its_dead_zone_and_comes_home():
    drive = finished(office(), start=START)
    plan = office().plan(0)
    heatmap = RadioMap(Survey.from_samples(drive.samples), floor_plans={0: plan}).coverage().strongest
    assert np.isfinite(heatmap.at(floor_of(plan), np.nan)).mean() > 0.98
    assert heatmap.at(np.array([[14.0, 8.5]]), np.nan) < -80
    assert drive.navigator.driven_m < 90
    assert math.dist(drive.navigator.pose[:2], START[:2]) < 0.1 and drive.surveyor.reports_due == 1


def test_it_turns_back_before_its_link_drops_and_the_report_says_what_it_left():
    site = office()
    drive = finished(site, start=START, drop_dbm=-80.0)
    assert Radio(site).coverage_dbm(places(drive)).min() > -80 and drive.goals.weak
    assert math.dist(drive.navigator.pose[:2], START[:2]) < 0.1

    radio_map = RadioMap(Survey.from_samples(drive.samples), floor_plans={0: site.plan(0)})
    gaps = make_views(radio_map, ["office"], "2.4", DEFAULT_REQUIREMENTS)[0].findings.drive_next
    left, bottom, right, top = OFFICE_DEAD_ZONE
    assert [gap.reason for gap in gaps if left < gap.x < right and bottom < gap.y < top] == [BEYOND_LINK]
    assert all(gap.x > 10 for gap in gaps)


def test_it_drives_only_what_is_missing_and_looks_closer_where_the_verdict_is_in_doubt():
    plan = open_room(20, 6).plan(0)
    x = plan.centres()[:, 0].reshape(plan.values.shape)

    def stops(levels):
        goals = Goals()
        goals.plan = plan
        goals.known = Known(Grid(levels.astype(np.float32), plan.resolution, plan.origin), uniform(plan, 3))
        return goals.look_ahead((10.0, 3.0), (10.0, 3.0)).stops

    assert not len(stops(np.full(x.shape, -50)))
    missing = stops(np.where(x > 15, np.nan, -50))[:, 0]
    assert missing.min() > 9 and missing.max() > 17
    in_doubt = stops(np.where(x < 8, -67, -50))
    assert len(in_doubt) > 3 and in_doubt[:, 0].max() < 11


def test_it_keeps_to_an_area_that_is_not_convex():
    drive = SelfSurvey(ROOM, start=START)
    drive.surveyor.confine_to(area := Area.parse("0,0 10,0 10,6 7,6 7,2 3,2 3,6 0,6"))
    drive.run()
    floor = floor_of(ROOM.plan(0))
    assert drive.surveyor.state == "finished" and area.contains(places(drive)).all()
    assert np.mean(gaps_m(drive, floor[area.contains(floor)]) < 2) > 0.98


def test_it_pauses_if_nav2_takes_it_out_of_the_area():
    drive = SelfSurvey(ROOM, start=START)
    drive.surveyor.confine_to(Area.parse([0, 0, 5, 0, 5, 6, 0, 6]))
    drive.run(until=lambda: drive.surveyor.goal)
    drive.navigator.go(Pose(9.0, 1.0))
    drive.run()
    assert "left the area" in drive.surveyor.reason
    assert drive.navigator.outcome != "driving" and drive.navigator.pose.x < 5.2


@pytest.mark.parametrize("opens", [False, True])
def test_a_goal_behind_a_shut_door_is_tried_once_more_and_then_listed(opens):
    walls = [*outer_walls(12, 4), (7.0, 0.0, 7.1, 1.5), (7.0, 2.5, 7.1, 4.0)]
    site = Site({0: draw_plan(walls, 0.1)}, ROOM.aps)
    drive = SelfSurvey(site, start=START)
    navigator = drive.navigator
    navigator.set_plan(draw_plan([*walls, (7.0, 1.5, 7.1, 2.5)], 0.1))
    drive.run(until=lambda: opens and drive.goals.to_retry)
    if opens:
        navigator.set_plan(site.plan(0))
        drive.run()
    assert drive.surveyor.state == "finished"
    assert bool(drive.goals.unreachable) != opens and (places(drive)[:, 0].max() > 9) == opens
    for x, y, _ in drive.goals.unreachable:
        assert x > 6.5 and [goal[:2] for goal in navigator.goals].count((x, y)) == 2


@pytest.mark.parametrize("outcome", ["failed", "arrived", "driving", "refused"])
def test_it_ends_whatever_a_nav2_that_never_moves_says(outcome):
    drive = SelfSurvey(open_room(6, 4), start=START, stream="link", rate_hz=0.1)
    goals = []
    drive.navigator.go = lambda goal: (goals.append(goal), setattr(drive.navigator, "outcome", outcome))
    drive.navigator.drive = lambda seconds: None
    drive.run(until=lambda: drive.now > 5_000)
    assert not drive.surveyor.is_active and len(goals) < 30
    assert "refuses" in drive.surveyor.reason if outcome == "refused" else drive.goals.unreachable


def test_it_waits_for_slow_scans():
    drive = finished(ROOM, start=START, stream="full", rate_hz=1 / 30)
    assert np.mean(gaps_m(drive, floor_of(ROOM.plan(0))) < 2) > 0.95


def test_after_a_short_hold_it_drives_on_and_after_a_long_one_it_waits_to_be_started():
    drive = SelfSurvey(ROOM, start=START)
    for seconds, state in ((5, "surveying"), (40, "paused")):
        drive.run(until=lambda: drive.surveyor.goal)
        end = drive.now + seconds
        while drive.now < end:
            drive.step("the pose is lost")
            assert drive.navigator.outcome != "driving"
        drive.step()
        assert drive.surveyor.state == state and bool(drive.surveyor.goal) == (state == "surveying")


def test_on_patrol_no_ground_goes_stale():
    drive = SelfSurvey(ROOM, start=START, patrol=True, stream="full")
    drive.run(until=lambda: drive.now > 900)
    assert drive.surveyor.state == "patrolling" and drive.surveyor.reports_due == 1
    drive.samples = [sample for sample in drive.samples if sample.scan.stamp > 550]
    assert np.mean(gaps_m(drive, floor_of(ROOM.plan(0))) < 2.2) > 0.97


def test_under_slam_it_explores_even_rooms_that_are_deeper_than_its_lidar_sees():
    """As in slam_toolbox, a beam that hits nothing clears nothing."""
    drive, plan = SelfSurvey(office(), start=Pose(2.0, 4.5), stream="full"), pooled(office().plan(0), 2)
    seen = np.full(plan.values.shape, UNKNOWN, np.int8)
    bearings = np.arange(180) * math.tau / 180
    rays = np.column_stack([np.cos(bearings), np.sin(bearings)])[:, None] * np.arange(0, 3.5, 0.07)[:, None]
    swept_at = [(math.inf, math.inf)]

    def sweep():
        if math.dist(swept_at[-1], drive.navigator.pose[:2]) > 0.5:
            swept_at.append(drive.navigator.pose[:2])
            points = rays + swept_at[-1]
            hits = (plan.at(points.reshape(-1, 2), OCCUPIED) == OCCUPIED).reshape(points.shape[:2])
            is_seen = (hits.cumsum(axis=1) == hits) & hits.any(axis=1)[:, None]
            columns, rows = ((points[is_seen] - plan.origin[:2]) / plan.resolution).astype(int).T
            seen[rows, columns] = plan.values[rows, columns]
            drive.goals.plan = FloorPlan(seen.copy(), plan.resolution, plan.origin)

    drive.goals.exploring = True
    drive.run(until=sweep)
    assert drive.surveyor.state == "finished" and not drive.surveyor.reason and not drive.goals.unreachable
    assert np.mean(seen[plan.values == FREE] == FREE) > 0.95
    assert np.mean(gaps_m(drive, floor_of(plan)) < 2) > 0.98


def test_a_few_stops_are_put_in_nearly_the_best_order():
    for seed in range(5):
        points = np.random.default_rng(seed).uniform(0, 50, (8, 2))
        metres = np.linalg.norm(points[:, None] - points, axis=2)
        orders = [shortened(metres, list(range(8))), *([0, *some, 7] for some in permutations(range(1, 7)))]
        found, *others = (sum(metres[leg] for leg in pairwise(order)) for order in orders)
        assert sorted(orders[0]) == list(range(8)) and found < 1.05 * min(others)


@pytest.mark.parametrize(
    "given", ["0,0 1,1", "0,0 5,0 5", "a b c d e f", "0,0 5,0 nan,5", "0,0 5,5 9,9", True, 4]
)
def test_a_bad_area_is_refused(given):
    with pytest.raises(RemError, match="area"):
        Area.parse(given)


def test_an_area_may_be_spelled_in_any_usual_way():
    for given in ("[[0, 0], [5, 0], [5, 4]]", "0,0; 5,0; 5,4", [0, 0, 5.0, 0, 5, 4], ["0,0", "5,0", "5,4"]):
        assert Area.parse(given).corners.tolist() == [[0, 0], [5, 0], [5, 4]]
    assert Area.parse("") is Area.parse([]) is Area.parse("[]") is None


@pytest.mark.parametrize("value", [UNKNOWN, OCCUPIED, FREE])
def test_a_map_with_no_room_for_the_robot_gives_no_goal(value):
    goals = Goals()
    goals.plan = FloorPlan(np.full((2, 2), value, np.int8), 0.05, Pose(0.0, 0.0, 0.0))
    assert goals.look_ahead((0.0, 0.0), (0.0, 0.0)) is None
