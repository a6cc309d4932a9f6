"""The default localizer: a particle filter over position, heading and floor."""

import math
from dataclasses import replace

import numpy as np

from indoor_rem.core import Pose, RemError, Scan, Survey
from indoor_rem.locating.belief import draw, summarize
from indoor_rem.locating.likelihood import (
    RECEIVER_VARIANCE,
    SCAN_VARIANCE,
    Evidence,
    credibility,
    fit_levels,
    fit_silence,
)
from indoor_rem.locating.localizer import Estimate
from indoor_rem.locating.motion import HISTORY_S, LONG_GAP_S, Motion, Step
from indoor_rem.locating.novelty import Novelty
from indoor_rem.locating.particles import Particles
from indoor_rem.locating.recovery import Rivals
from indoor_rem.locating.snapshot import NO_KNOWN_AP, Snapshot

SEARCHING, TRACKING, SHOWN = 5_000, 1_500, 200  # particles
AGE_STEP_S = 0.75  # readings this close in age are taken to be from one spot
READING_VARIANCE = 25.0  # dB²: what one reading tells of the receiver's offset
OFFSET_WANDER = 0.01  # dB² a metre
MAPPED_M = 2.0  # this far beside the surveyed ground, a scan counts for a third
MIN_TRUST = 0.2  # and never for less than this
HASTE = 2.0  # further trust at 1 m/s or more without odometry
MAX_FRESH = 0.9  # of the belief: the old track may yet prove right

BLUR_M = 0.2  # the map's own error, which all the particles share
GUESSED_MOTION = 1.15  # widens the uncertainty: without odometry, the motion model errs too
DEAF_BLUR = 0.02  # m² a second, while no known AP is heard
DEAF_S = 0.5  # a scan of a few empty channels, between others, is no cause for doubt
KNOWN_YAW = 0.5  # rad of std, above which no heading is given

# AMCL does not recover from a wrong pose, so it gets one only when all of these hold.
SURE_FLOOR, SURE_RADIUS_M, SURE_YAW, SURE_DRIVE_M = 0.99, 1.5, 0.17, 3.0


class Track(Snapshot):
    """Scans without a stamp are independent of each other, and are located as `Snapshot` does."""

    def reset(self, start: Estimate | None = None) -> None:
        rng = np.random.default_rng(self._seed)
        self._particles = None if start is None else self._around(start, rng)
        self._rng = rng
        self._motion, self._novelty, self._rivals = Motion(), Novelty(), Rivals()
        self._offset_variance = RECEIVER_VARIANCE
        self._credibility = 1.0  # of the last scan
        self._deaf_s = 0.0
        self._driven_m = 0.0  # by odometry, since the track was last in doubt

    def learn(self, survey: Survey) -> None:
        ground = self._prints.ground
        super().learn(survey)
        if self._prints.ground is not ground:
            self._rivals = Rivals()

    def update(self, scan: Scan, odom: Pose | None = None) -> Estimate:
        if scan.stamp is None:
            return super().update(scan)
        evidence = Evidence.of(scan, self._prints)
        step = self._motion.advance(scan.stamp, odom)
        particles = self._particles
        if particles is None or (step.move is None and step.seconds >= LONG_GAP_S):
            if not len(evidence.rows):
                self._particles = None
                return super().update(scan)
            particles = self._begin(evidence)
        else:
            self._move(particles, step)
            if len(evidence.rows):
                particles = self._weigh(particles, evidence, step)
        self._deaf_s = 0.0 if len(evidence.rows) else self._deaf_s + step.seconds
        estimate = self._estimate(particles, len(evidence.rows), odom)
        if len(particles) > SEARCHING or 2 / (particles.weights**2).sum() < len(particles):
            is_searching = odom is not None and particles.heading()[1] > KNOWN_YAW
            particles = particles.resampled(SEARCHING if is_searching else TRACKING, self._rng)
        self._particles = particles
        return estimate

    def _around(self, start: Estimate, rng: np.random.Generator) -> Particles:
        """On any floor, if the survey does not have that of `start`."""
        x, y, yaw, _ = start.pose
        if not np.isfinite([x, y, yaw or 0.0, *start.covariance.ravel()]).all():
            raise RemError("the initial pose and its covariance must be finite numbers")
        covariance = start.covariance + np.diag([BLUR_M, BLUR_M, 0.05]) ** 2
        poses = rng.multivariate_normal([x, y, yaw or 0.0], covariance, SEARCHING, check_valid="ignore")
        floors = np.unique(self._prints.ground.floors)
        floors = np.resize(start.floor if start.floor in floors else floors, SEARCHING)
        particles = Particles.at(poses[:, :2], floors, np.zeros(SEARCHING), rng)
        if yaw is not None:
            particles.yaw = poses[:, 2]
        return particles

    def _begin(self, evidence: Evidence) -> Particles:
        self._novelty, self._offset_variance, self._driven_m = Novelty(), RECEIVER_VARIANCE, 0.0
        self._narrow_offset(self._novelty.spend(evidence, self._motion.clock).as_news[evidence.rows])
        return self._scatter(*self._posterior(evidence), SEARCHING)

    def _scatter(self, chances: np.ndarray, offsets: np.ndarray, count: int) -> Particles:
        ground = self._prints.ground
        places = draw(chances, count, self._rng)
        xy = ground.xy[places] + self._rng.uniform(-0.5, 0.5, (count, 2)) * ground.spacing
        return Particles.at(xy, ground.floors[places], offsets[places], self._rng)

    def _move(self, particles: Particles, step: Step) -> None:
        if step.move is None:
            metres = particles.wander(step.seconds, self._prints.ground, self._rng)
        else:
            metres = particles.drive(step.move, self._prints.ground, self._rng)
            self._driven_m += metres
        self._novelty.travel(metres)
        self._offset_variance = min(self._offset_variance + OFFSET_WANDER * metres, RECEIVER_VARIANCE)

    def _weigh(self, particles: Particles, evidence: Evidence, step: Step) -> Particles:
        """By the scan; and with fresh particles where other places have been fitting better."""
        prints, variance, weights = self._prints, self._offset_variance, particles.weights
        worth = self._novelty.spend(evidence, self._motion.clock)
        places = self._places_heard(particles, evidence.ages)
        trust = self._trust_in_scan(particles, step)
        silence, midway = fit_silence(prints, evidence, worth.alone), places[len(places) // 2]

        offset = float(weights @ particles.offset)
        levels, shifts = fit_levels(prints, evidence, worth.alone, offset, variance)
        best = int(np.argmax(levels + silence + prints.ground.log_prior))
        self._credibility = credibility(prints, evidence, best, offset + shifts[best])
        rivals = trust * self._credibility * (levels + silence)
        here = np.logaddexp.reduce(rivals[midway] + np.log(weights + 1e-300))
        lost = self._rivals.challenge(rivals, here, prints.ground.log_prior, step.seconds)

        levels, shift = fit_levels(prints, evidence, worth.as_news, particles.offset, variance, places)
        news = levels + silence[midway] * worth.as_news.sum() / max(worth.alone.sum(), 1e-9)
        particles.log_weight += trust * (news - news.max())
        particles.offset += shift * variance / (variance + SCAN_VARIANCE)
        self._narrow_offset(worth.as_news[evidence.rows])
        return particles if lost is None else self._restart(particles, *lost, offset + shifts)

    def _restart(self, old: Particles, share: float, chances: np.ndarray, offsets: np.ndarray) -> Particles:
        """Give that share of the belief to other places."""
        self._novelty.travel(math.inf if share > 0.5 else 0.0)  # it is a new spot, whatever odometry says
        self._driven_m *= 1 - share
        fresh = self._scatter(chances, offsets, TRACKING)
        # A track that is in the wrong place may well have the right heading, so half of them keep it.
        kept = self._rng.permutation(draw(old.weights, TRACKING // 2, self._rng))
        fresh.yaw[::2], fresh.drift[::2] = old.yaw[kept], old.drift[kept]
        return old.joined(fresh, min(share, MAX_FRESH))

    def _trust_in_scan(self, particles: Particles, step: Step) -> float:
        """Beside the trust in the motion."""
        if step.move is None:  # a guess at the motion lags behind a quick receiver
            return 1 + HASTE * min(float(particles.weights @ particles.pace), 1.0)
        # Far from the surveyed ground the map is a guess, and odometry the better guide.
        ground, some = self._prints.ground, draw(particles.weights, SHOWN, self._rng)
        reach = MAPPED_M + ground.lane
        distances = ground.distance(particles.xy[some], particles.floor[some], 3 * reach)
        return max(np.exp(-((distances / reach) ** 2)).mean(), MIN_TRUST)

    def _places_heard(self, particles: Particles, ages: np.ndarray) -> np.ndarray:
        """Each particle's place when each reading was heard; one row, if they were heard together."""
        steps, which = np.unique(np.rint(np.minimum(ages, HISTORY_S) / AGE_STEP_S), return_inverse=True)
        rows = []
        for age in (steps * AGE_STEP_S).tolist():
            back = self._motion.back(age) if age else None
            xy = particles.coasted(-age) if back is None else particles.moved(back)
            rows.append(self._prints.ground.nearest(xy, particles.floor))
        return np.array(rows)[which if len(rows) > 1 else [0]]

    def _narrow_offset(self, weights: np.ndarray) -> None:
        self._offset_variance = 1 / (1 / self._offset_variance + weights.sum() / READING_VARIANCE)

    def _estimate(self, particles: Particles, known_aps: int, odom: Pose | None) -> Estimate:
        ground, weights = self._prints.ground, particles.weights
        blur = math.sqrt(max(BLUR_M, ground.spacing / 2) ** 2 + DEAF_BLUR * self._deaf_s)
        # Odometry bridges scans that fit badly.
        widening = GUESSED_MOTION / self._credibility if odom is None else 1.0
        estimate = summarize(particles.xy, particles.floor, weights, ground, blur, widening, known_aps)
        yaw, yaw_std = particles.heading()
        has_heading = odom is not None and odom.yaw is not None
        if has_heading and yaw_std <= KNOWN_YAW:
            estimate.covariance[2, 2] = yaw_std**2 + 0.05**2
            estimate = replace(estimate, pose=estimate.pose._replace(yaw=yaw))
        on_floor = weights * (particles.floor == estimate.floor)
        doubts = {
            NO_KNOWN_AP: self._deaf_s > DEAF_S,
            "the heading needs odometry, and there is none": not has_heading,
            f"the floor is only {on_floor.sum():.0%} sure; drive on": on_floor.sum() < SURE_FLOOR,
            f"the position is known only to {estimate.radius95:.1f} m; drive on": estimate.radius95
            > SURE_RADIUS_M,
            "the heading is not sure yet; drive a few metres straight": yaw_std > SURE_YAW,
            f"drive {SURE_DRIVE_M - self._driven_m:.1f} m more to confirm the pose": self._driven_m
            < SURE_DRIVE_M,
        }
        shown = np.searchsorted(np.cumsum(on_floor), (np.arange(SHOWN) + 0.5) / SHOWN * on_floor.sum())
        return replace(
            estimate,
            doubt=next((doubt for doubt, holds in doubts.items() if holds), ""),
            particles=np.column_stack([particles.xy[shown], particles.yaw[shown]]),
        )
