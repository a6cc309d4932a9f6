"""Planned APs against real ones, and advice against a simulated truth. Name parts to run only those."""

import itertools
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from _halls import Hall
from _processes import usage
from _shared import real_folder, run_parts, show

from indoor_rem import RadioMap, load
from indoor_rem.analysis.advice.advisor import Request
from indoor_rem.core import AccessPoint, Survey
from indoor_rem.core.layer import THRESHOLD_DBM
from indoor_rem.core.scan import band_of
from indoor_rem.propagation.model import SiteModel
from indoor_rem.propagation.planned import planned_ap
from indoor_rem.sim.sites import two_floor_lab
from indoor_rem.sim.surveys import simulate_survey
from indoor_rem.survey.survey_file import SurveyWriter
from indoor_rem.survey.tables import read_access_points
from support.advice import advice_for, channel_case, random_site, true_levels

SITES = 20
DRIVE = {"rate_hz": 0.5, "spacing": 2.0}


def sites(first_seed=0):
    """One AP is advised on each site, from a survey with its SLAM map and no AP positions."""
    rows = []
    for seed in range(first_seed, first_seed + SITES):
        site = random_site(seed)
        advice = advice_for(simulate_survey(site, seed=seed, **DRIVE), Request(add=1))
        step, forecast = advice.steps[0], advice.forecasts[0]
        plan, before = site.plan(0), forecast.before
        ground = plan.centres()[::23]
        ground = ground[plan.is_free(ground)]
        weak = ground[true_levels(site, ground) < THRESHOLD_DBM]
        # The peer puts it in the middle of the largest dead zone, as one would by eye.
        places = [step.position, before.findings.dead_zones[0][2:4], *_lattice(plan)]
        gains = [np.sum(true_levels(_only(site, place), weak) >= THRESHOLD_DBM) for place in places]
        built = replace(site, aps=site.aps + _only(site, step.position).aps)
        heatmap = RadioMap(simulate_survey(built, seed=seed + 1000, **DRIVE)).coverage().strongest
        levels = heatmap.at(ground, np.nan)
        surveyed_share = np.mean(levels[np.isfinite(levels)] >= THRESHOLD_DBM)
        miss = 100 * (forecast.after.findings.covered_share - surveyed_share)
        rows.append((gains[0] / max(gains), gains[1] / max(gains), miss))
        print(seed, np.round(rows[-1], 2), file=sys.stderr)
    ours, peer, misses = np.transpose(rows)
    for name, shares in (("advised", ours), ("largest_zone", peer)):
        show(
            f"sites.{name}", {"mean": shares.mean(), "worst": shares.min(), "over_90": np.sum(shares >= 0.9)}
        )
    points = np.abs(misses)
    show(
        "sites.promise",
        {
            "mean": points.mean(),
            "worst": points.max(),
            "within_5": np.sum(points <= 5),
            "bias": misses.mean(),
        },
    )


def _only(site, place):
    """With one new AP alone. Its shadowing moves with it, and no survey can know that."""
    return replace(site, aps=(AccessPoint("02:00:00:00:ff:00", site.network, 2437, tuple(place)),))


def _lattice(plan):
    points = plan.centres().reshape(*plan.values.shape, 2)[2::10, 2::10].reshape(-1, 2)
    return points[plan.is_free(points)]


def channels():
    """The plan's contention over that of the best of all 3^7 plans."""
    ratios = []
    for seed in range(100):
        plan, present, ours = channel_case(seed, 7)
        every = itertools.product((2412, 2437, 2462), repeat=ours)
        best = min(plan.mean_contenders([*each, *present[ours:]]) for each in every)
        ratios.append(
            [
                plan.mean_contenders(mhz) / best
                for mhz in (plan.choose((2412, 2437, 2462), True, False), present)
            ]
        )
    planned, unplanned = np.transpose(ratios)
    show("channels", {"mean": planned.mean(), "worst": planned.max(), "random_mean": unplanned.mean()})


def speed():
    """CPU seconds and peak memory of `advise`, beside `map`."""
    lab = [simulate_survey(two_floor_lab(), floor=n, run=str(n), start=1e4 * n, **DRIVE) for n in (0, 1)]
    for name, survey, options in (
        ("lab", Survey.concatenate(lab), []),
        ("hall", Hall(200, 100, 200).lap(), ["--threshold", "-62"]),  # at -67 dBm nothing would fail
    ):
        with tempfile.TemporaryDirectory() as folder:
            with SurveyWriter(path := Path(folder, "survey.rem")) as writer:
                writer.add(survey)
            for verb in ("advise", "map"):
                seconds, megabytes = usage("-m", "indoor_rem", verb, path, "-o", folder, *options)
                show(f"speed.{name}.{verb}", {"cpu_s": seconds, "peak_mb": megabytes})


def real():
    """A fifth of the devices at a time are cut out, and predicted where most scans heard them."""
    for name in ("sod_cetc331", "sod_syl", "tetam_ble"):
        folder = real_folder(name)
        table = pd.concat(pd.read_csv(folder / part) for part in ("train.csv", "test.csv"))
        table = table.assign(floor=table.get("floor", 0)).filter(regex=r"^(x|y|floor|ap\d+)$")
        spots = table.groupby([(table.x / 0.75).round(), (table.y / 0.75).round(), table.floor.to_numpy()])
        truth = spots.mean().where(spots.count().ge(spots.size() / 2, axis=0))
        aps = [ap for ap in read_access_points(folder / "aps.csv").values() if ap.bssid in table]
        devices, rows = sorted({(ap.floor, ap.position) for ap in aps}), []
        for fold in range(5):
            cut = [ap for ap in aps if (ap.floor, ap.position) in devices[fold::5]]
            kept = {ap.bssid: ap for ap in aps if ap not in cut}
            with tempfile.TemporaryDirectory() as scratch:
                table.drop(columns=[ap.bssid for ap in cut]).to_csv(
                    path := Path(scratch, "t.csv"), index=False
                )
                model = SiteModel(RadioMap(load(path), ap_positions=kept))
            for ap in cut:
                points, dbm, log_m = _rays(truth, ap)
                told, std, _ = planned_ap(ap, model).predict(model, points, ap.floor)
                peers = [
                    _rays(truth, other)
                    for other in kept.values()
                    if band_of(other.frequency_mhz) == band_of(ap.frequency_mhz)
                ]
                line = np.polyfit(*(np.concatenate([rays[part] for rays in peers]) for part in (2, 1)), 1)
                rows.append(np.column_stack([dbm, told, np.polyval(line, log_m), std]))
        dbm, ours, peer, std = np.vstack(rows).T
        for method, told in (("ours", ours), ("log_distance", peer)):
            wrong = np.mean((told >= THRESHOLD_DBM) != (dbm >= THRESHOLD_DBM))
            show(f"{name}.{method}", {"rmse_db": np.sqrt(np.mean((told - dbm) ** 2)), "wrong_side": wrong})
        show(f"{name}.ours", {"within_95": np.mean(np.abs(ours - dbm) <= 1.96 * std)})


def _rays(truth, ap):
    own = truth[truth[ap.bssid].notna() & (truth.floor == ap.floor)]
    points = own[["x", "y"]].to_numpy()
    return points, own[ap.bssid].to_numpy(), np.log10(np.hypot(np.hypot(*(points - ap.position).T), 2))


if __name__ == "__main__":
    run_parts({"sites": sites, "channels": channels, "speed": speed, "real": real})
