"""The surveyor beside fixed lanes on the simulated sites, and how long it takes to choose a goal."""

import time
from functools import partial

import numpy as np
from _halls import Hall
from _shared import run_parts, show

from indoor_rem import RadioMap
from indoor_rem.core import Grid, Survey
from indoor_rem.core.grid import FREE
from indoor_rem.core.layer import THRESHOLD_DBM
from indoor_rem.core.requirements import DROP_DBM
from indoor_rem.planning.goals import Goals
from indoor_rem.planning.needs import Known
from indoor_rem.sim.radio import Radio
from indoor_rem.sim.self_survey import SelfSurvey
from indoor_rem.sim.sites import office, two_floor_lab, warehouse
from indoor_rem.sim.surveys import simulate_survey

SEEDS = range(5)
SPACINGS_M = (1.5, 2.0, 2.5, 3.0)
SITES = {"office": office, "lab": two_floor_lab, "warehouse": warehouse}


def builder():
    radio_map = RadioMap()

    def build(new):
        radio_map.add(new)
        coverage = radio_map.coverage()
        return Known(coverage.strongest, coverage.uncertainty, radio_map.sample_positions())

    return build


def judge(site):
    """Gives the figures of a survey. All the free ground of these sites is within the robot's reach."""
    plan = site.plan(0)
    floor = plan.centres_of(plan.values == FREE)
    is_weak = Radio(site).coverage_dbm(floor) < THRESHOLD_DBM

    def figures(survey):
        shown = RadioMap(survey, floor_plans={0: plan}).coverage().strongest.at(floor, np.nan)
        is_wrong = np.isfinite(shown) & ((shown < THRESHOLD_DBM) != is_weak)
        return {
            "driven_m": np.hypot(*np.diff(survey.positions, axis=0).T).sum(),
            "surveyed_pct": 100 * np.isfinite(shown).mean(),
            "wrong_m2": is_wrong.sum() * plan.resolution**2,
        }

    return figures


def show_means(prefix, runs):
    means = {name: np.mean([run[name] for run in runs]) for name in runs[0]}
    show(f"surveyor.{prefix}", means | {"least_surveyed_pct": min(run["surveyed_pct"] for run in runs)})


def self_survey(site, figures, seed):
    """Lanes end wherever they end, so the way home is counted apart."""
    drive = SelfSurvey(site, builder(), seed=seed)
    drive.run(until=lambda: drive.surveyor.state == "returning")
    settled, settled_m = figures(Survey.from_samples(drive.samples)), drive.navigator.driven_m
    drive.run()
    return settled | {"way_home_m": drive.navigator.driven_m - settled_m, "goals": len(drive.navigator.goals)}


def against_lanes(name):
    site = SITES[name]()
    figures = judge(site)
    show_means(name, [self_survey(site, figures, seed) for seed in SEEDS])
    for spacing in SPACINGS_M:
        lanes = (simulate_survey(site, seed=seed, stream="sampler", spacing=spacing) for seed in SEEDS)
        show_means(f"{name}.lanes_{spacing:g}_m", list(map(figures, lanes)))


def turning_back():
    """With Nav2 on the laptop, in the office, whose dead zone it must keep out of."""
    site, runs, weakest = office(), [], []
    figures = judge(site)
    for seed in SEEDS:
        drive = SelfSurvey(site, builder(), seed=seed, start=(1.0, 1.0), drop_dbm=DROP_DBM)
        drive.run()
        runs.append(figures(survey := Survey.from_samples(drive.samples)))
        runs[-1]["finished"] = drive.surveyor.state == "finished" and not drive.surveyor.reason
        weakest.append(Radio(site).coverage_dbm(survey.positions).min())
    show_means("turning_back", runs)
    show("surveyor.turning_back", {"weakest_dbm": min(weakest)})


def timed(function):
    started = time.process_time()
    result = function()
    return time.process_time() - started, result


def speed():
    """Seconds of CPU on 20,000 m², with none, half and all but a corner of it surveyed."""
    hall = Hall(200, 100, 1)
    plan, x = hall.plan, np.arange(0.05, 200, 0.1)
    goals = Goals()
    goals.plan = plan
    show("surveyor.speed", {"reading_the_map_s": timed(lambda: goals.ground)[0]})
    for name, surveyed_m in (("none", 0), ("half", 100), ("nearly_all", 195)):
        levels = np.where(x < surveyed_m, -55 + 10 * np.sin(x / 7), np.nan) * np.ones((1000, 1))
        grids = (Grid(values, 0.1, plan.origin._replace(x=0, y=0)) for values in (levels, 0 * levels + 3))
        lanes = hall.lap().positions
        goals.known = Known(*grids, lanes[lanes[:, 0] < surveyed_m])
        here, seconds = (min(surveyed_m, 100) + 1.0, 49.0), []
        for _ in range(8):
            choosing_s, outlook = timed(partial(goals.look_ahead, here, (1.0, 1.0)))
            stop = tuple(outlook.stops[0].tolist())
            seconds.append(choosing_s + timed(partial(goals.leg_toward, here, stop))[0])
            goals.note_visit(here := stop, 0.0)
        show(f"surveyor.speed.{name}", {"median_s": np.median(seconds), "longest_s": max(seconds)})


run_parts(
    {**{name: partial(against_lanes, name) for name in SITES}, "turning_back": turning_back, "speed": speed}
)
