"""The localization methods, by name."""

from collections.abc import Mapping
from importlib import import_module

from indoor_rem.core import AccessPoint, FloorPlan, RemError, Survey
from indoor_rem.locating.localizer import Localizer

# Imported only when chosen: the papers' methods load much of scikit-learn.
_CLASSES = {
    "track": ("track", "Track"),
    "snapshot": ("snapshot", "Snapshot"),
    "etr-walk": ("papers.etr_walk", "EtrWalk"),
    "bayes": ("papers.bayes", "Bayes"),
    "abc-ann": ("papers.abc_ann", "AbcAnn"),
}
METHODS = tuple(_CLASSES)


def make_localizer(
    survey: Survey,
    method: str = "track",
    *,
    floor_plans: Mapping[int, FloorPlan] | None = None,
    ap_positions: Mapping[str, AccessPoint] | None = None,
    seed: int = 0,
) -> Localizer:
    """A localizer fitted to `survey`. Floor plans default to the survey's own SLAM maps."""
    if method not in _CLASSES:
        raise RemError(f"method is {method!r}; it must be one of {', '.join(METHODS)}")
    if not len(survey.readings):
        raise RemError("the survey has heard no AP, so there is nothing to locate by")
    module, name = _CLASSES[method]
    build = getattr(import_module(f"indoor_rem.locating.{module}"), name)
    plans = survey.floor_plans if floor_plans is None else floor_plans
    return build(survey, floor_plans=plans, ap_positions=ap_positions, seed=seed)
