"""From weighted hypotheses to one estimate."""

import numpy as np

from indoor_rem.core import Pose
from indoor_rem.locating.localizer import UNKNOWN_YAW_VARIANCE, Estimate


def normalized(log_weights: np.ndarray) -> np.ndarray:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def summarize(xy, floors, weights, blur, known_aps) -> Estimate:
    lowest = floors.min()
    floor = int(np.bincount(floors - lowest, weights).argmax() + lowest)
    likely = weights > 1e-4 * weights.max()
    xy, weights = xy[likely], weights[likely] / weights[likely].sum()
    centre = weights @ xy
    for _ in range(10):
        pull = weights / np.sqrt(((xy - centre) ** 2).sum(axis=1) + blur**2)
        centre = pull @ xy / pull.sum()
    away = xy - centre
    covariance = np.diag([blur**2, blur**2, UNKNOWN_YAW_VARIANCE])
    covariance[:2, :2] += (away.T * weights) @ away
    squared = (away**2).sum(axis=1)
    order = np.argsort(squared)
    radius = np.sqrt(squared[order[np.searchsorted(np.cumsum(weights[order]), 0.95)]] + 6 * blur**2)
    return Estimate(Pose(*centre.tolist()), floor, covariance, float(radius), known_aps)
