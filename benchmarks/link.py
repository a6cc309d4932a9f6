"""How well the link's incidents are found: on simulated faults, and on a real robot's logs."""

import sys
from collections import Counter

import numpy as np
import pandas as pd
from _shared import real_folder, show

from indoor_rem import RadioMap, load
from indoor_rem.analysis.incident_finder import find_incidents
from indoor_rem.sim.sites import warehouse
from indoor_rem.sim.surveys import simulate_survey
from support.link_faults import outcomes

DRIVES, FAULTS_A_DRIVE = 17, 12
HEALTHY = {"offset_db": 10.0, "roam_below_dbm": -55.0}  # as built, the middle of an aisle is down to −84 dBm
LONG_S, SHORT_S = 20.0, 7.0


def simulated(first_seed):
    seeds = range(first_seed, first_seed + DRIVES)
    results = pd.DataFrame([each for seed in seeds for each in outcomes(seed, FAULTS_A_DRIVE)])
    results["right"] = results["cause"] == results["kind"]
    show("simulated", {"faults": len(results), **results[["found", "right"]].mean()})
    show("simulated.right", results.groupby("kind")["right"].mean().to_dict())
    healthy = [
        incident
        for seed in seeds
        for incident in find_incidents(simulate_survey(warehouse(), seed=seed, stream="sampler", **HEALTHY))
    ]
    kinds = Counter("faults" if each.is_fault else "roams" for each in healthy)
    show("simulated.healthy", {"laps": DRIVES, "faults": kinds["faults"], "roams": kinds["roams"]})


def real():
    folder = real_folder("herolab_link")
    truths = pd.read_csv(folder / "outages.csv")
    errors, invented, blamed, weakest = [], 0, 0, {}
    for path in sorted(set(folder.glob("*.csv")) - {folder / "outages.csv"}):
        survey, own = load(path), truths[truths["drive"] == path.stem]
        outages = [each for each in find_incidents(survey) if each.kind == "outage"]
        for truth in own[own["seconds"] >= LONG_S].itertuples():
            nearest = min(outages, key=lambda each, start=truth.start: abs(each.start - start))
            errors.append((abs(nearest.start - truth.start), abs(nearest.seconds - truth.seconds)))
            blamed += truth.dbm_before > -60 and nearest.cause == "no_coverage"
        for each in outages:
            overlaps = (own["start"] < each.start + each.seconds) & (
                own["start"] + own["seconds"] > each.start
            )
            invented += each.seconds > SHORT_S and not overlaps.any()
        weakest[path.stem] = np.nanmin(RadioMap(survey).coverage().strongest.values)
    start_s, length_s = np.max(errors, axis=0)
    show("herolab", {"outages": len(errors), "worst_start_s": start_s, "worst_length_s": length_s})
    show("herolab", {"invented": invented, "blamed_on_coverage": blamed})
    show("herolab.weakest_dbm", weakest)


if __name__ == "__main__":
    simulated(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
    real()
