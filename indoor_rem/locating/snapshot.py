"""Each scan alone, against every place."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from indoor_rem.core import AccessPoint, FloorPlan, Pose, Scan, Survey
from indoor_rem.locating.belief import normalized, summarize
from indoor_rem.locating.fingerprints import Fingerprints
from indoor_rem.locating.likelihood import Evidence, credibility, fit_levels, fit_silence, temper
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
        weights, offsets = self._posterior(evidence)
        best = int(weights.argmax())
        widening = 1 / credibility(self._prints, evidence, best, offsets[best])
        estimate = summarize(
            ground.xy, ground.floors, weights, ground, ground.lane, widening, len(evidence.rows)
        )
        return estimate if estimate.known_aps else replace(estimate, doubt=NO_KNOWN_AP)

    def learn(self, survey: Survey) -> None:
        self._prints.learn(survey)

    def reset(self, start: Estimate | None = None) -> None:
        """There is nothing to forget."""

    def _posterior(self, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
        """Each place's probability, and the receiver's offset if it is there."""
        prints = self._prints
        weights = np.full(len(evidence.silent), temper(len(evidence.rows)))
        levels, offsets = fit_levels(prints, evidence, weights)
        return normalized(prints.ground.log_prior + levels + fit_silence(prints, evidence, weights)), offsets
