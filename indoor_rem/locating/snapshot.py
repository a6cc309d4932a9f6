"""Each scan alone, against every place."""

from collections.abc import Mapping

import numpy as np

from indoor_rem.core import AccessPoint, FloorPlan, Pose, Scan, Survey
from indoor_rem.locating.belief import normalized, summarize
from indoor_rem.locating.fingerprints import Fingerprints
from indoor_rem.locating.likelihood import evidence_of, fit_levels, fit_silence, temper
from indoor_rem.locating.localizer import Estimate, Localizer


class Snapshot(Localizer):
    def __init__(
        self,
        survey: Survey,
        *,
        floor_plans: Mapping[int, FloorPlan] | None = None,
        ap_positions: Mapping[str, AccessPoint] | None = None,
        seed: int = 0,
    ) -> None:
        self._prints = Fingerprints(survey, floor_plans, ap_positions, seed)

    def update(self, scan: Scan, odom: Pose | None = None) -> Estimate:
        prints, ground = self._prints, self._prints.ground
        evidence = evidence_of(scan, prints)
        weight = temper(len(evidence.rows))
        fit = fit_levels(prints, evidence, np.full(len(evidence.rows), weight))[0]
        fit += fit_silence(prints, weight * evidence.silent)
        weights = normalized(ground.log_prior + fit)
        return summarize(ground.xy, ground.floors, weights, ground.spacing, len(evidence.rows))

    def learn(self, survey: Survey) -> None:
        self._prints.learn(survey)

    def reset(self, start: Estimate | None = None) -> None:
        """There is nothing to forget."""
