"""The Bayesian paper's regression of level on place, and a Gibbs sampler for its coefficients.

level[i, j] ~ Normal(b[j] · terms[i, j], precision tau)
b[j, v] ~ Normal(mu[v], precision tau_b[v]);  mu[v] ~ Normal(0, precision 0.001)
tau, tau_b ~ Gamma(0.001, 0.001)
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from indoor_rem.locating.papers.clustering import ReferencePoints

TERMS = 6
VAGUE = 0.001
CORRIDOR_M = 1.0
PAPER_ATTENUATION_DB = 35.0
ABOVE_M = 2.0  # points of two floors this close in the plane count as one above the other
# Where the data say nothing of a coefficient (b4 against b5 on two floors), its precision would
# drift towards zero until the arithmetic fails. This allows a deviation of 100 dB.
LEAST_PRECISION = 1e-4


class Layout(NamedTuple):
    """What the terms need to know of the building."""

    ap_positions: np.ndarray
    ap_floors: np.ndarray
    floors: np.ndarray  # the surveyed ones, ascending; F is an index into them
    attenuation_db: float

    def terms(self, positions: np.ndarray, floors: np.ndarray, ap: int) -> np.ndarray:
        """(n, TERMS): 1, D, L, L·D, F and FAF·alpha of the paper's equation 5."""
        offsets = np.abs(positions - self.ap_positions[ap])
        distance = np.log1p(np.hypot(*offsets.T))
        corridor = offsets.min(axis=1) <= CORRIDOR_M
        through = self.attenuation_db * (floors != self.ap_floors[ap])
        level = np.searchsorted(self.floors, floors)
        return np.column_stack(
            [np.ones(len(floors)), distance, corridor, corridor * distance, level, through]
        )


class Coefficients(NamedTuple):
    """Moments of the posterior."""

    mean: np.ndarray  # (aps, TERMS)
    covariance: np.ndarray  # (aps, TERMS, TERMS)
    noise_variance: float  # dB²


def floor_attenuation(points: ReferencePoints, ap_floors: np.ndarray) -> float:
    """The mean loss from an AP's floor to the spot just above or below; the paper's if there is none."""
    floors = np.unique(points.floors)
    losses = [np.empty(0)]
    for own, other in [*pairwise(floors), *pairwise(floors[::-1])]:
        here, there = points.floors == own, points.floors == other
        gaps, nearest = cKDTree(points.positions[there]).query(points.positions[here])
        loss = (points.levels[here] - points.levels[there][nearest])[gaps <= ABOVE_M][:, ap_floors == own]
        losses.append(loss[~np.isnan(loss)])
    found = np.concatenate(losses)
    return float(found.mean()) if len(found) else PAPER_ATTENUATION_DB


def sample_coefficients(
    points: ReferencePoints, layout: Layout, iterations: int, initial: float, seed: int
) -> Coefficients:
    """Every coefficient and mu starts at `initial`. The first tenth of the draws is burn-in.

    An AP's coefficients are drawn together, which mixes even where two terms are collinear.
    """
    random = np.random.default_rng(seed)
    xx, xy = _sums(points, layout)
    used = xx.sum(axis=0).diagonal() > 0  # on one floor there is neither F nor attenuation
    xx, xy = xx[:, used][:, :, used], xy[:, used]
    aps, size = xy.shape
    count, yy = np.isfinite(points.levels).sum(), np.nansum(points.levels**2)

    b, mu = np.full((aps, size), initial, float), np.full(size, initial, float)
    tau_b = np.full(size, VAGUE)
    burn_in = iterations // 10
    first, second, noise = np.zeros((aps, size)), np.zeros((aps, size, size)), 0.0
    for iteration in range(-burn_in, iterations - burn_in):
        squares = yy - 2 * np.sum(b * xy) + np.einsum("ju,juv,jv->", b, xx, b)
        tau = random.gamma(VAGUE + count / 2) / (VAGUE + max(squares, 0) / 2)
        precision = tau * xx + np.diag(tau_b)
        shake = np.linalg.cholesky(precision) @ random.standard_normal((aps, size, 1))
        b = np.linalg.solve(precision, (tau * xy + tau_b * mu)[:, :, None] + shake)[:, :, 0]
        mu_precision = VAGUE + aps * tau_b
        mu = random.normal(tau_b * b.sum(axis=0) / mu_precision, mu_precision**-0.5)
        tau_b = random.gamma(VAGUE + aps / 2, size=size) / (VAGUE + ((b - mu) ** 2).sum(axis=0) / 2)
        tau_b = np.maximum(tau_b, LEAST_PRECISION)
        if iteration >= 0:
            first += b
            second += b[:, :, None] * b[:, None, :]
            noise += 1 / tau
    draws = iterations - burn_in
    mean = first / draws
    spread = np.eye(TERMS)[used]  # back to all six terms
    covariance = second / draws - mean[:, :, None] * mean[:, None, :]
    return Coefficients(mean @ spread, spread.T @ covariance @ spread, noise / draws)


def _sums(points: ReferencePoints, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """X'X and X'y of each AP, over the points that heard it. A draw then costs the same for any survey."""
    xx, xy = [], []
    for ap, levels in enumerate(points.levels.T):
        heard = ~np.isnan(levels)
        terms = layout.terms(points.positions[heard], points.floors[heard], ap)
        xx.append(terms.T @ terms)
        xy.append(terms.T @ levels[heard])
    return np.array(xx), np.array(xy)
