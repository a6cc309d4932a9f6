"""The default localizer: a particle filter over position, heading and floor."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from indoor_rem.core import AccessPoint, FloorPlan, Pose, Scan, Survey
from indoor_rem.locating import likelihood
from indoor_rem.locating.belief import normalized, summarize
from indoor_rem.locating.fingerprints import Fingerprints
from indoor_rem.locating.likelihood import evidence_of, fit_levels, fit_silence, temper
from indoor_rem.locating.localizer import Estimate, Localizer
from indoor_rem.locating.particles import Particles, draw, heading

MANY, FEW = 6_000, 2_000
FRESH_M = 2.0
CARRIED = 1e-4
MEMORY = 0.7
BLUR = 0.2


class Track(Localizer):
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

    def reset(self, start: Estimate | None = None) -> None:
        self._rng = np.random.default_rng(self._seed)
        self._particles = None
        self._stamp = self._odom = None
        self._credit = np.full(len(self._prints.rows), 2.0)
        self._rival = np.zeros(len(self._prints.ground))
        self._offset_variance = likelihood.RECEIVER_STD_DB**2

    def learn(self, survey: Survey) -> None:
        self._prints.learn(survey)
        self._credit = np.full(len(self._prints.rows), 2.0)
        self._rival = np.zeros(len(self._prints.ground))

    def _scatter(self, weights, count):
        ground = self._prints.ground
        places = draw(weights, count, self._rng)
        xy = ground.xy[places] + self._rng.uniform(-0.5, 0.5, (count, 2)) * ground.spacing
        return Particles.at(xy, ground.floors[places], self._rng), places

    def update(self, scan: Scan, odom: Pose | None = None) -> Estimate:
        prints, ground, rng = self._prints, self._prints.ground, self._rng
        evidence = evidence_of(scan, prints)
        weight = temper(len(evidence.rows))
        full = np.full(len(evidence.rows), weight)
        p = self._particles
        if p is None or scan.stamp is None or self._stamp is None:
            fit, shift = fit_levels(prints, evidence, full)
            fit += fit_silence(prints, weight * evidence.silent)
            p, places = self._scatter(normalized(ground.log_prior + fit), MANY)
            p.offset += shift[places]
            self._credit /= 2
        else:
            seconds = min(max(scan.stamp - self._stamp, 0.0), 30.0)
            before = p.xy
            if odom and self._odom:
                step = self._odom.inverse().compose(odom)
                distance = math.hypot(step.x, step.y)
                p.drive(step, rng)
            else:
                p.wander(seconds, rng)
                distance = seconds * (p.weights @ p.pace)
            p.weigh_way(before, distance, ground)
            self._credit += (2 - self._credit) * -math.expm1(-distance / FRESH_M)
            spent = self._credit * min(0.5, seconds / 2)
            spent[~evidence.silent & ~np.isin(np.arange(len(spent)), evidence.rows)] = 0
            self._credit -= spent
            places = ground.nearest(p.xy, p.floor)
            weights = p.weights
            offset = weights @ p.offset
            everywhere = fit_levels(prints, evidence, full, None, offset, self._offset_variance)[0]
            everywhere += fit_silence(prints, weight * evidence.silent)
            everywhere -= everywhere.max()
            here = np.log(weights @ np.exp(everywhere[places].astype(float)) + 1e-300)
            self._rival = np.maximum(
                self._rival * MEMORY ** min(seconds, 1) + (everywhere - here) * min(seconds, 1), 0
            )
            fit, shift = fit_levels(
                prints, evidence, weight * spent[evidence.rows], places, p.offset, self._offset_variance
            )
            p.log_weight += fit + fit_silence(prints, weight * spent * evidence.silent)[places]
            p.offset += shift * self._offset_variance / (self._offset_variance + 1)
            self._offset_variance = (
                1 / (1 / self._offset_variance + weight * spent[evidence.rows].sum() / 25) + 0.01 * distance
            )
            rival = ground.log_prior + np.minimum(self._rival, 200)
            odds = CARRIED * np.exp(rival).sum()
            if odds > 0.02:
                fresh, _ = self._scatter(normalized(rival), FEW)
                fresh.offset += offset
                p = p.joined(fresh, min(odds / (1 + odds), 0.9))
                self._rival[:] = 0
        self._stamp, self._odom = scan.stamp, odom
        weights = p.weights
        estimate = summarize(p.xy, p.floor, weights, BLUR, len(evidence.rows))
        yaw, spread = heading(p.yaw, weights)
        if spread < 0.5:
            estimate.covariance[2, 2] = spread**2
            estimate = replace(estimate, pose=estimate.pose._replace(yaw=yaw))
        if 1 / (weights @ weights) < len(p) / 2 or len(p) > MANY:
            p = p.resampled(MANY if odom and spread > 0.3 else FEW, rng)
        self._particles = p
        return estimate
