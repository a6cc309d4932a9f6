"""A tabu search for the channels on which radios get least in each other's way."""

from collections.abc import Sequence

import numpy as np

STEPS, STEPS_A_RADIO = 1000, 15
KICK_EVERY, KICKS = 40, 4  # steps; so many of them are random, or the search can circle in one valley


def overlap(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Of spans, whose last axis is the lowest and the highest MHz."""
    return (one[..., 0] < other[..., 1]) & (one[..., 1] > other[..., 0])


def search(weights: np.ndarray, spans: Sequence[np.ndarray], prices: Sequence[np.ndarray]) -> list[int]:
    """For each radio, which of its (options, 2) `spans` to take.

    It minimizes the sum of `weights[i, j]` over the radios that overlap, plus the `prices` of the options.
    """
    weights = weights + weights.T
    np.fill_diagonal(weights, 0)
    widest = max(map(len, spans))
    padded = np.array([np.pad(own, [(0, widest - len(own)), (0, 0)]) for own in spans])
    costs = np.array([np.append(own, [np.inf] * (widest - len(own))) for own in prices])
    choice = costs.argmin(axis=1)
    free = np.flatnonzero([len(own) > 1 for own in spans])
    if not len(free):
        return choice.tolist()
    options, costs, weights, rows = padded[free], costs[free], weights[free], np.arange(len(free))
    for radio, option in enumerate(choice):
        costs += weights[:, radio, None] * overlap(options, padded[radio, option])

    random, barred_until = np.random.default_rng(0), np.zeros(costs.shape, int)
    best, excess = choice.copy(), 0.0  # of the present plan's cost over the best one's
    for step in range(STEPS + STEPS_A_RADIO * len(free)):
        rises = costs - costs[rows, choice[free], None]
        rises[rows, choice[free]] = np.inf
        rises[(barred_until > step) & (excess + rises > -1e-6)] = np.inf
        is_kick = step % KICK_EVERY >= KICK_EVERY - min(KICKS, len(free))
        merits = np.where(np.isinf(rises), np.inf, random.random(rises.shape)) if is_kick else rises
        row, option = np.unravel_index(merits.argmin(), rises.shape)
        if np.isinf(rises[row, option]):
            continue
        radio, former = free[row], choice[free[row]]
        now, before = (overlap(options, padded[radio, each]) for each in (option, former))
        costs += weights[:, radio, None] * (now.astype(np.int8) - before)
        barred_until[row, former] = step + 2 + random.integers(2 * min(len(free), 20) + 4)
        choice[radio], excess = option, excess + rises[row, option]
        if excess < -1e-6:
            best, excess = choice.copy(), 0.0
    return best.tolist()
