"""What a check of one run's frame against the earlier runs' finds."""

from typing import NamedTuple

import numpy as np

from indoor_rem.core import Pose, wrap_angle


class Verdict(NamedTuple):
    fault: str = ""  # "" when the frames match
    placement: Pose | None = None  # what would move the run into the earlier runs' frame, if that is known


def moved(points: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """(m, n): n points under m moves (x, y, yaw). Points are complex numbers, so a turn is a product."""
    return points * np.exp(1j * moves[:, 2:]) + moves[:, :1] + 1j * moves[:, 1:2]


def as_pose(move: np.ndarray) -> Pose:
    x, y, yaw = move.tolist()
    return Pose(x, y, wrap_angle(yaw))


def travel(points: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """(m,): how far each move takes the points, as a root mean square in metres."""
    return np.sqrt(np.mean(np.abs(moved(points, moves) - points) ** 2, axis=1))


def nudged(move: np.ndarray, points: np.ndarray, step_m: float, rng: np.random.Generator) -> np.ndarray:
    """`move` itself, and others that put the points about `step_m` from where it does."""
    centre = points.mean()
    turn = rng.normal(0, step_m / max(points.std(), 1.0), 60)
    shift = rng.normal(0, step_m, 60) + 1j * rng.normal(0, step_m, 60)
    shift += centre * np.exp(1j * move[2]) * (1 - np.exp(1j * turn))
    return np.vstack([move, move + np.column_stack([shift.real, shift.imag, turn])])
