"""Trajectories in the TUM format: a line a pose, as `stamp x y z qx qy qz qw`."""

import re
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from indoor_rem.core import RemError
from indoor_rem.poses.trajectory import Trajectory
from indoor_rem.survey.text_files import open_text

LAYOUT = "a TUM line has 8 numbers: stamp x y z qx qy qz qw"


def read_tum(path: Path) -> Trajectory:
    rows: list[list[float]] = []
    with open_text(path) as stream:
        lines = list(stream)
    for number, line in enumerate(lines, 1):
        line = line.partition("#")[0].strip()
        if not line or (not rows and line[0].isalpha()):  # a header
            continue
        words = line.replace(";", " ").split()
        if len(words) != 8 or words[0].endswith(","):
            words = re.split(r"\s*,\s*", line)
        try:
            row = [float(word.replace(",", ".")) for word in words]
        except ValueError:
            row = []
        if len(row) != 8 or not np.isfinite(row).all():
            raise RemError(f"{path}, line {number} is {line[:80]!r}; {LAYOUT}")
        if not 0.9 < np.linalg.norm(row[4:]) < 1.1:
            raise RemError(f"{path}, line {number}: the last four numbers are no unit quaternion; {LAYOUT}")
        rows.append(row)
    if len(rows) < 2:
        raise RemError(f"{path} has fewer than two poses; {LAYOUT}")
    table = np.array(rows)
    forward = Rotation.from_quat(table[:, 4:]).apply([1.0, 0.0, 0.0])
    return Trajectory(table[:, 0], np.column_stack([table[:, 1:3], np.arctan2(forward[:, 1], forward[:, 0])]))
