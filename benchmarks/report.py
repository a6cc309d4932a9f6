"""How true the report's findings are, and what `indoor-rem map` costs beside a script for one heatmap."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from _processes import usage
from _shared import real_folder

from indoor_rem.analysis.views import make_views
from indoor_rem.core.requirements import Requirements
from indoor_rem.mapping.radio_map import RadioMap
from indoor_rem.sim.radio import Radio
from indoor_rem.sim.sites import office, open_room, two_floor_lab
from indoor_rem.sim.surveys import simulate_survey
from indoor_rem.survey.save import save

PEER = """
import sys, numpy as np, pandas as pd
from matplotlib.figure import Figure
from sklearn.ensemble import ExtraTreesRegressor
table = pd.read_csv(sys.argv[1], low_memory=False)
levels = table.filter(regex="^(rssi_dbm$|ap)").max(axis=1).fillna(-100)
model = ExtraTreesRegressor(140, max_depth=40).fit(table[["x", "y"]].values, levels)
x, y = np.meshgrid(*(np.linspace(table[axis].min(), table[axis].max(), 200) for axis in "xy"))
figure = Figure()
figure.colorbar(figure.gca().pcolormesh(x, y, model.predict(np.c_[x.ravel(), y.ravel()]).reshape(x.shape)))
figure.savefig(sys.argv[2])
"""


def errors_of_findings(site, floor, network):
    """For each band: the covered share less the true one, and the share of the floor that is misjudged."""
    survey = simulate_survey(site, floor=floor, stream="sampler")
    for view in make_views(RadioMap(survey), [network], "", Requirements()):
        surveyed = view.findings.covered | view.findings.weak
        levels = Radio(site, 0).mean_dbm(view.coverage.strongest.centres()[surveyed.ravel()], floor)
        truly = levels[:, [ap.bssid in view.coverage.bssids for ap in site.aps]].max(axis=1) >= -67
        yield view.findings.covered_share - truly.mean(), np.mean(view.findings.covered[surveyed] != truly)


def score_findings():
    floors = [(office(), 0, "office"), (two_floor_lab(), 0, "eduroam"), (two_floor_lab(), 1, "eduroam")]
    errors = [
        error
        for site, *rest in floors
        for seed in (201, 202, 203)
        for error in errors_of_findings(replace(site, seed=seed), *rest)
    ]
    for name, points in zip(("share_error", "misjudged"), 100 * np.abs(errors).T, strict=True):
        print(f"report.simulated.{name}_percent.mean {points.mean():.1f}")
        print(f"report.simulated.{name}_percent.worst {points.max():.1f}", flush=True)


def measure(name, table, folder):
    seconds, megabytes = usage("-m", "indoor_rem", "map", table, "-o", folder / name)
    figures = {
        "cpu_s": seconds,
        "time_over_one_heatmap": seconds / usage("-c", PEER, table, folder / "peer.png")[0],
        "peak_mb": megabytes,
        "page_mb": (folder / name / "report.html").stat().st_size / 1e6,
    }
    for figure, value in figures.items():
        print(f"report.{name}.{figure} {value:.3g}", flush=True)


def simulate(folder):
    surveys = {
        "office": simulate_survey(office(), stream="sampler"),
        "office_ten_laps": simulate_survey(office(), seconds=7200, stream="sampler"),
        "hall_ten_offices": simulate_survey(open_room(50, 32, 30), stream="sampler"),
    }
    for name, survey in surveys.items():
        save(survey, folder / f"{name}.csv")
    return list(surveys)


def main(folder):
    with ProcessPoolExecutor(1) as apart:  # a child's peak memory starts at its parent's
        apart.submit(score_findings).result()
        names = apart.submit(simulate, folder).result()
    for name in names:
        measure(name, folder / f"{name}.csv", folder)
    for name in ("nycu_tb3", "tokyo_b3", "uji"):
        measure(name, real_folder(name) / "train.csv", folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
