"""What a check of one run's frame against the earlier runs' finds."""

from typing import NamedTuple

import numpy as np

from indoor_rem.core import Pose, wrap_angle
from indoor_rem.core.pose import rotated


class Verdict(NamedTuple):
    fault: str = ""  # why the run is left out; "" if it is not
    placement: Pose | None = None  # what would move the run into the earlier runs' frame, if that is known
    doubt: str = ""  # what is amiss with a run that is mapped, since changed APs would explain it too


def cure(move: Pose | None) -> str:
    hint = f"about {move.x:.2f} {move.y:.2f} {move.yaw:.3f}" if move else "no place fits"
    return f"`convert --align X Y YAW` ({hint})"


def moved(points: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """(m, n, 2): n points under m moves, each an x, y and yaw."""
    return rotated(points, moves[:, 2:]) + moves[:, None, :2]


def lengths(vectors: np.ndarray) -> np.ndarray:
    return np.hypot(vectors[..., 0], vectors[..., 1])


def spread(points: np.ndarray) -> float:
    """Their root mean square distance from their centre."""
    return float(np.sqrt(points.var(axis=0).sum()))


def as_pose(move: np.ndarray) -> Pose:
    x, y, yaw = move.tolist()
    return Pose(x, y, wrap_angle(yaw))


def travel(points: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """(m,): how far each move takes the points, as a root mean square in metres."""
    return np.sqrt(np.mean(lengths(moved(points, moves) - points) ** 2, axis=1))


def nudged(move: np.ndarray, points: np.ndarray, step_m: float, rng: np.random.Generator) -> np.ndarray:
    """`move` itself, and others that put the points about `step_m` from where it does."""
    centre = rotated(points.mean(axis=0), move[2])
    turn = rng.normal(0, step_m / max(spread(points), 1.0), 60)
    shift = rng.normal(0, step_m, (2, 60)).T + centre - rotated(centre, turn)
    return np.vstack([move, move + np.column_stack([shift, turn])])
