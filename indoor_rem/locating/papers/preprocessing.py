"""The ABC-ANN paper's three ways to turn levels into a network's inputs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import differential_evolution

from indoor_rem.core import RemError

PREPROCESSINGS = ("raw", "path-loss", "exponential")
MOST_PAIRS = 1_000  # of distance and level, in a fit

Transform = Callable[[np.ndarray], np.ndarray]


class DistanceCurve(NamedTuple):
    """The paper's metres = a + (b + c·dBm)^d.

    It has a pole at -b/c, which real scans pass. Below `knee_dbm` the curve therefore goes on along
    its tangent, finite and still rising as the signal falls.
    """

    a: float
    b: float
    c: float
    d: float
    knee_dbm: float

    def metres(self, dbm: np.ndarray) -> np.ndarray:
        base = self.b + self.c * np.maximum(dbm, self.knee_dbm)
        slope = self.d * self.c * base ** (self.d - 1)
        return self.a + base**self.d + slope * np.minimum(dbm - self.knee_dbm, 0)


PAPER_CURVE = DistanceCurve(-0.225, 2.414, 0.03058, -2.0, knee_dbm=-65.0)  # 5 m, the size of its rooms


def fit_curve(metres: np.ndarray, dbm: np.ndarray, seed: int) -> DistanceCurve:
    """The least absolute error by differential evolution; the paper's own curve with nothing to fit."""
    if len(np.unique(dbm)) < 4:
        return PAPER_CURVE
    knee = float(dbm.min())
    some = np.random.default_rng(seed).permutation(len(dbm))[:MOST_PAIRS]
    metres, dbm = metres[some], dbm[some].astype(float)

    def curve(genes: np.ndarray) -> DistanceCurve:
        """Genes for which the pole always lies below the knee: a, the power term there, its decay, d."""
        a, at_knee, log_decay, d = genes
        base = at_knee ** (1 / d)
        c = base * np.exp(log_decay) / -d
        return DistanceCurve(a, base - c * knee, c, d, knee)

    far = metres.max() + 1
    bounds = [(-far, far), (0.01, 3 * far), (-7, 0), (-6, -0.25)]
    found = differential_evolution(
        lambda genes: np.abs(curve(genes).metres(dbm) - metres).mean(),
        bounds,
        popsize=10,
        atol=1e-3,
        polish=False,
        seed=seed,
    )
    return curve(found.x)


def fixed_transform(name: str) -> Transform:
    """The two preprocessings that need no fit."""
    if name == "raw":
        return lambda dbm: dbm
    if name == "exponential":
        return lambda dbm: 10 ** (-dbm / 20)  # proportional to the distance in free space
    raise RemError(f"the preprocessing is {name!r}; it must be one of {', '.join(PREPROCESSINGS)}")
