"""The map's error on another drive, beside the paper's trees, and the live map's beside a fresh one's."""

import math
import time

import numpy as np
from _shared import real_trial, show
from scipy.spatial import cKDTree
from sklearn.ensemble import ExtraTreesRegressor
from threadpoolctl import threadpool_limits

from indoor_rem.core.grid import SILENT_DBM
from indoor_rem.evaluation.metrics import map_error, readings_of, scored_aps
from indoor_rem.mapping.radio_map import RadioMap
from indoor_rem.sim.sites import office
from indoor_rem.sim.surveys import simulate_survey

ROBOT_SETS = ["nycu_tb3", "tokyo_b14", "tokyo_b3", "kth_robot"]
STATIC_SETS = ["sod_cetc331", "uji"]
SEEDS = 5
CHECKPOINTS = 8
JUST_DRIVEN_S, JUST_DRIVEN_M = 15.0, 1.5


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def papers_rmse(train, test):
    """140 trees of depth 40 for each AP and floor; on a floor where it was never heard, its weakest level."""
    errors = []
    for bssid in scored_aps(train, test):
        (places, floors, dbm), (asked, on, truth) = readings_of(train, bssid), readings_of(test, bssid)
        predicted = np.full(len(truth), dbm.min())
        for floor in np.intersect1d(floors, on):
            trees = ExtraTreesRegressor(140, max_depth=40, random_state=0)
            predicted[on == floor] = trees.fit(places[floors == floor], dbm[floors == floor]).predict(
                asked[on == floor]
            )
        errors.append(predicted - truth)
    return rms(np.concatenate(errors))


def accuracy(train, test):
    return map_error(train, test)._asdict() | {"papers_rmse_db": papers_rmse(train, test)}


def placement(survey, listed):
    """How far from their listed positions the map places the APs when it is not told them."""
    placed = RadioMap(survey).ap_positions()
    misses = [
        math.dist(ap.position, placed[bssid].position)
        for bssid, ap in listed.items()
        if ap.position and bssid in placed
    ]
    if not misses:
        return {}
    return {
        "aps_placed": len(misses),
        "median_ap_error_m": np.median(misses),
        "worst_ap_error_m": max(misses),
    }


def error_ratios(live, fresh, test, just_driven):
    """The live layers' error over the fresh ones', on all ground that both show and on that just driven."""
    errors, is_recent = [], []
    for bssid in set(live.aps) & set(test.bssids):
        places, _, truth = readings_of(test, bssid)
        drawn = np.array([radio_map.ap_layer(bssid).at(places, np.nan) for radio_map in (live, fresh)])
        shown = np.all(drawn > SILENT_DBM, axis=0)
        errors.append((drawn - truth)[:, shown])
        is_recent.append(cKDTree(just_driven).query(places[shown])[0] <= JUST_DRIVEN_M)
    errors = np.hstack(errors)
    parts = (errors, errors[:, np.concatenate(is_recent)])
    return [rms(part[0]) / rms(part[1]) if part.size else np.nan for part in parts]


def staleness(train, test):
    """Feed the drive a second at a time, drawing the heatmap of every AP together after each."""
    stamps = train.samples["stamp"]
    second = np.cumsum(np.diff(np.floor(stamps), prepend=np.floor(stamps[0])) != 0)
    checkpoints = np.linspace(0, second[-1], CHECKPOINTS + 1).astype(int)[1:]
    live, ratios, costs = RadioMap(), [], []
    for now in range(second[-1] + 1):
        batch = train.select(second == now)
        started = time.process_time()
        live.add(batch)
        live.coverage()
        costs.append(1e3 * (time.process_time() - started))
        if now in checkpoints:
            recent = (second <= now) & (np.abs(stamps - batch.samples["stamp"][-1]) <= JUST_DRIVEN_S)
            ratios.append(
                error_ratios(live, RadioMap(train.select(second <= now)), test, train.positions[recent])
            )
    figures = {"update_ms": np.mean(costs), "worst_update_ms": max(costs)}
    for name, series in zip(("live_over_fresh", "just_driven_over_fresh"), np.transpose(ratios), strict=True):
        figures |= {name: np.nanmean(series), f"worst_{name}": np.nanmax(series)}
    return figures


def main():
    another_drive = simulate_survey(office(), seed=1, spacing=0.7)
    for stream in ("full", "sampler"):
        train = simulate_survey(office(), stream=stream)
        figures = accuracy(train, another_drive) | placement(train, office().ap_positions)
        show(f"map.simulated_{stream}", figures | staleness(train, another_drive))
    for name in ROBOT_SETS + STATIC_SETS:
        trial = real_trial(name)
        figures = accuracy(trial.train, trial.test) | placement(trial.train, trial.ap_positions)
        if name in ROBOT_SETS:
            by_seed = [map_error(trial.train, trial.test, seed=seed) for seed in range(SEEDS)]
            figures["worst_seed_rmse_db"] = max(error.rmse_db for error in by_seed)
            figures["worst_seed_brier"] = max(error.brier for error in by_seed)
            figures |= {f"swapped_{key}": value for key, value in accuracy(trial.test, trial.train).items()}
            figures |= staleness(trial.train, trial.test)
        show(f"map.{name}", figures)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
