"""The regressors that the papers compare theirs with. They give no settings, so these are usual ones."""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import AdaBoostRegressor, BaggingRegressor, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.linear_model import LinearRegression
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from indoor_rem.core import Survey
from indoor_rem.locating.papers.abc_ann import AbcAnn, AxisModel
from indoor_rem.locating.papers.etr_walk import DEPTH, Regressor, extra_trees


def _standardized(regressor: Any) -> Any:
    return TransformedTargetRegressor(
        make_pipeline(StandardScaler(), regressor), transformer=StandardScaler()
    )


# Of etr-walk, for the map and for the position; each is made from (trees, seed, features).
ENSEMBLES: dict[str, Regressor] = {
    "extra-trees": extra_trees,
    "random-forest": lambda trees, seed, _: RandomForestRegressor(trees, max_depth=DEPTH, random_state=seed),
    "bagging": lambda trees, seed, _: BaggingRegressor(n_estimators=trees, random_state=seed),
    "adaboost": lambda trees, seed, _: AdaBoostRegressor(n_estimators=trees, random_state=seed),
}
WALK_RIVALS: dict[str, Regressor] = ENSEMBLES | {
    "svr": lambda *_: _standardized(SVR()),
    "neural-network": lambda _, seed, __: _standardized(MLPRegressor(random_state=seed)),
}
ONE_OUTPUT = ("adaboost", "svr")

# Of abc-ann; each is made from (rows, seed).
AXIS_RIVALS: dict[str, Callable[[int, int], Any]] = {
    "gaussian-process": lambda *_: _standardized(GaussianProcessRegressor(1.0 * RBF() + WhiteKernel())),
    "linear": lambda *_: LinearRegression(),
    "svm": lambda *_: _standardized(SVR()),
    "knn": lambda rows, _: KNeighborsRegressor(min(4, rows)),
    "random-forest": lambda _, seed: RandomForestRegressor(random_state=seed),
}


def position_regressor(name: str) -> Regressor:
    """A rival of etr-walk that gives x and y at once."""
    make = WALK_RIVALS[name]
    return (lambda *settings: MultiOutputRegressor(make(*settings))) if name in ONE_OUTPUT else make


class AxisRival(AbcAnn):
    """abc-ann's preprocessing, with another regressor in place of each network."""

    def __init__(self, survey: Survey, *, rival: str, **common: Any):
        self.rival = rival
        super().__init__(survey, **common)

    def fit_axis(self, inputs: np.ndarray, targets: np.ndarray, axis: int) -> AxisModel:
        return AXIS_RIVALS[self.rival](len(targets), self.seed).fit(inputs, targets)


@contextmanager
def training() -> Iterator[dict[str, float]]:
    """Gives a dict that gets the block's CPU time. A rival that has not converged is scored as it is."""
    spent: dict[str, float] = {}
    started = time.process_time()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield spent
    spent["train_s"] = time.process_time() - started
