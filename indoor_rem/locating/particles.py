"""Hypotheses of where the receiver is, and how they move."""

import math
from dataclasses import dataclass, fields

import numpy as np

from indoor_rem.core import Pose, wrap_angle
from indoor_rem.locating.belief import normalized
from indoor_rem.locating.ground import Ground

DRIFT_STD = 0.02  # rad/m: odometry's steady heading error
DRIFT_NOISE = 0.001  # rad/m after a metre
STEP_NOISE = 0.07  # m after a metre
HEADING_NOISE = 0.015  # rad after a metre
TURN_NOISE = 0.04  # rad after a radian
PACES = (0.05, 1.5)  # m/s, from a creeping robot to a walking person
PACE_NOISE = 0.1  # of the pace's logarithm, after a second
STRAIGHT_S = 15.0  # how long a velocity lasts
BLIND_TURN = 0.7  # rad after a second without odometry
ROUTE_M = 1.0
STRAY_FIT = 0.4
LEAVE_M, RETURN_M = 100.0, 15.0
WALL = 0.05


@dataclass(eq=False)
class Particles:
    xy: np.ndarray
    yaw: np.ndarray
    floor: np.ndarray
    drift: np.ndarray
    pace: np.ndarray
    velocity: np.ndarray
    offset: np.ndarray
    astray: np.ndarray
    log_weight: np.ndarray

    @classmethod
    def at(cls, xy, floor, rng) -> "Particles":
        count = len(xy)
        return cls(
            xy,
            rng.uniform(-math.pi, math.pi, count),
            floor,
            rng.normal(0, DRIFT_STD, count),
            np.exp(rng.uniform(*np.log(PACES), count)),
            rng.normal(0, math.sqrt(0.5), (count, 2)),
            np.zeros(count),
            np.full(count, 0.1),
            np.zeros(count),
        )

    def __len__(self) -> int:
        return len(self.xy)

    @property
    def weights(self) -> np.ndarray:
        return normalized(self.log_weight)

    def joined(self, other, share):
        both = Particles(
            *(np.concatenate([getattr(self, f.name), getattr(other, f.name)]) for f in fields(self))
        )
        both.log_weight = np.log(np.concatenate([self.weights * (1 - share), other.weights * share]) + 1e-300)
        return both

    def resampled(self, count, rng) -> "Particles":
        weights = self.weights
        chosen = draw(weights, count, rng)
        new = Particles(*(getattr(self, field.name)[chosen] for field in fields(self)))
        new.log_weight[:] = 0
        new.drift = (
            new.drift.mean()
            + 0.98 * (new.drift - new.drift.mean())
            + rng.normal(0, 0.2 * new.drift.std(), count)
        )
        new.yaw += rng.normal(0, 0.08 * min(heading(new.yaw, new.weights)[1], 1.0), count)
        new.xy += rng.normal(0, 0.05 * min(new.xy.std(axis=0).max(), 2.0), (count, 2))
        return new

    def drive(self, step: Pose, rng) -> None:
        count, distance, turn = len(self), math.hypot(step.x, step.y), step.yaw or 0.0
        noise = rng.standard_normal((4, count))
        veer = self.drift * distance + noise[0] * math.sqrt(
            HEADING_NOISE**2 * distance + TURN_NOISE**2 * abs(turn)
        )
        self.xy = self.moved(step, veer / 2) + noise[1:3].T * STEP_NOISE * math.sqrt(distance)
        self.yaw = wrap_angle(self.yaw + turn + veer)
        self.drift += noise[3] * DRIFT_NOISE * math.sqrt(distance)

    def moved(self, step: Pose, veer=0.0) -> np.ndarray:
        cos, sin = np.cos(self.yaw + veer), np.sin(self.yaw + veer)
        return self.xy + np.column_stack([cos * step.x - sin * step.y, sin * step.x + cos * step.y])

    def wander(self, seconds, rng) -> None:
        noise = rng.standard_normal((4, len(self)))
        self.pace = np.clip(self.pace * np.exp(noise[0] * PACE_NOISE * math.sqrt(seconds)), *PACES)
        kept = math.exp(-seconds / STRAIGHT_S)
        velocity = kept * self.velocity + noise[1:3].T * math.sqrt((1 - kept**2) / 2)
        self.xy = self.xy + (self.velocity + velocity) / 2 * self.pace[:, None] * seconds
        self.velocity = velocity
        self.yaw = wrap_angle(self.yaw + noise[3] * BLIND_TURN * seconds)

    def weigh_way(self, before, distance, ground: Ground) -> None:
        leave, back = -math.expm1(-distance / LEAVE_M), -math.expm1(-distance / RETURN_M)
        astray = self.astray * (1 - back) + (1 - self.astray) * leave
        fit = ground.on_route(ground.distance(self.xy, self.floor))
        off = astray * STRAY_FIT ** (distance / ROUTE_M)
        total = off + (1 - astray) * fit ** (distance / ROUTE_M) + 1e-300
        self.astray = off / total
        self.log_weight += np.log(total)
        if ground.floor_plans:
            shares = np.linspace(0, 1, min(int(distance / 0.05) + 2, 10))[1:]
            blocked = np.any(
                [ground.is_blocked(before + s * (self.xy - before), self.floor) for s in shares], axis=0
            )
            self.log_weight[blocked] += math.log(WALL)


def draw(weights, count, rng):
    return np.searchsorted(np.cumsum(weights)[:-1], (np.arange(count) + rng.random()) / count)


def heading(yaw, weights):
    cos, sin = weights @ np.cos(yaw), weights @ np.sin(yaw)
    return math.atan2(sin, cos), math.sqrt(-2 * math.log(min(max(math.hypot(cos, sin), 1e-9), 1.0)))
