"""What `indoor-rem map` costs, beside a plain script that draws one heatmap of the same table."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from indoor_rem.sim.sites import office, open_room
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


def usage(*words):
    """CPU seconds and peak megabytes."""
    process = subprocess.Popen([sys.executable, *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{words} failed")
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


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


def main(folder):
    surveys = {
        "office": simulate_survey(office(), stream="sampler"),
        "office_ten_laps": simulate_survey(office(), seconds=7200, stream="sampler"),
        "hall_ten_offices": simulate_survey(open_room(50, 32, 30), stream="sampler"),
    }
    for name, survey in surveys.items():
        save(survey, folder / f"{name}.csv")
        measure(name, folder / f"{name}.csv", folder)
    if not os.environ.get("INDOOR_REM_DATA"):
        print("INDOOR_REM_DATA is not set: skipping the real sets", file=sys.stderr)
        return
    for name in ("nycu_tb3", "tokyo_b3", "uji"):
        measure(name, Path(os.environ["INDOOR_REM_DATA"], name, "train.csv"), folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
