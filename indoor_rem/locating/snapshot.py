"""Each scan alone, against every place."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from indoor_rem.core import AccessPoint, FloorPlan, Pose, Scan, Survey
from indoor_rem.locating.belief import normalized, summarize
from indoor_rem.locating.fingerprints import Fingerprints
from indoor_rem.locating.likelihood import Evidence, Fit, credibility, fit, temper
from indoor_rem.locating.localizer import Estimate, Localizer

NO_KNOWN_AP = "the scan holds no AP that the survey knows"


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
        self._seed = seed
        self.reset()

    def update(self, scan: Scan, odom: Pose | None = None) -> Estimate:
        ground = self._prints.ground
        evidence = Evidence.of(scan, self._prints)
        weights, everywhere = self._posterior(evidence)
        estimate = summarize(ground.xy, ground.floors, weights, ground.lane, ground, len(evidence.rows))
        if not estimate.known_aps:
            return replace(estimate, doubt=NO_KNOWN_AP)
        widening = 1 / credibility(self._prints, evidence, everywhere)
        estimate.covariance[:2, :2] *= widening**2
        return replace(estimate, radius95=estimate.radius95 * widening)

    def learn(self, survey: Survey) -> None:
        self._prints.learn(survey)

    def reset(self, start: Estimate | None = None) -> None:
        """There is nothing to forget."""

    def _posterior(self, evidence: Evidence) -> tuple[np.ndarray, Fit]:
        """Each place's probability, and the fit that gave it."""
        weights = np.full(len(evidence.silent), temper(len(evidence.rows)))
        everywhere = fit(self._prints, evidence, weights)
        return normalized(self._prints.ground.log_prior + everywhere.log_likelihood), everywhere
