"""What the benchmarks of the papers' methods share."""

import os
import sys
from pathlib import Path

from indoor_rem.evaluation.jobs import Trial
from indoor_rem.survey.load import load
from indoor_rem.survey.tables import read_access_points


def real_trial(name, train="train.csv"):
    """A real set with its known AP positions. Ends the benchmark if there are no real sets."""
    if not os.environ.get("INDOOR_REM_DATA"):
        print(f"INDOOR_REM_DATA is not set: skipping {name} and the other real sets", file=sys.stderr)
        sys.exit()
    folder = Path(os.environ["INDOOR_REM_DATA"], name)
    aps = read_access_points(folder / "aps.csv") if (folder / "aps.csv").exists() else {}
    return Trial(load(folder / train), load(folder / "test.csv"), ap_positions=aps)


def show(prefix, figures):
    for name, value in figures.items():
        print(f"{prefix}.{name} {value:.4g}", flush=True)
