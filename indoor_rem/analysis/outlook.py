"""The predicted part of a report: what a user's plan would bring, or what to plan."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from indoor_rem.analysis.advice.advisor import Advice, Request, advise
from indoor_rem.analysis.forecast import Forecast, forecast
from indoor_rem.analysis.views import View
from indoor_rem.core import AccessPoint
from indoor_rem.core.requirements import Requirements
from indoor_rem.core.scan import Plan
from indoor_rem.mapping.radio_map import RadioMap
from indoor_rem.propagation.model import SiteModel
from indoor_rem.propagation.planned import PlannedAp, resolve


class Outlook(NamedTuple):
    model: SiteModel
    planned: list[PlannedAp]
    forecasts: list[Forecast]
    advice: Advice | None = None


def outlook_of(
    wish: Plan | Request,
    radio_map: RadioMap,
    views: Sequence[View],
    requirements: Requirements,
    listed: Mapping[str, AccessPoint],
) -> Outlook:
    """`listed` are the rows of aps.csv."""
    model = SiteModel(radio_map, views[0].network)
    if isinstance(wish, Request):
        advice = advise(model, views, requirements, wish, listed)
        return Outlook(model, advice.planned, advice.forecasts, advice)
    planned = resolve(wish, model, views[0].network)
    surveyed = [view for view in views if view.findings.surveyed_m2]
    return Outlook(model, planned, [forecast(view, planned, model, requirements) for view in surveyed])
