"""Readings that no neighbour bears out."""

import numpy as np

from indoor_rem.core.arrays import NONE

GLITCH_DB = 15.0  # fading seldom strays this far from the level around
WITNESSES = 3  # other readings needed to overrule one, and other cells to overrule a burst
MAX_BURST = 25  # a level that holds for more readings of one cell is believed
IMPOSSIBLE_DB = 30.0  # a fade or the spot under an AP can hold for many readings, but not this far off
USUAL_RANGE_DB = 6.0  # of a cell's sound readings, from their mean to their extreme


def without_glitches(entries: np.ndarray, around: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of the entries in `around[:, 0]`, given their neighbours in its other columns.

    The sums keep every reading, so the verdict is open to later ones.
    """
    own = entries.take(around[:, 0])
    count = np.maximum(own["count"], 1)
    mean = own["sum"] / count
    variance = np.maximum(own["squares"] / count - mean**2, 0)

    # Nearly all entries lie too close to every level around them to hold a glitch.
    means = np.where(entries["count"] > 0, entries["sum"] / np.maximum(entries["count"], 1), np.nan)
    levels = np.append(means, np.nan).astype(np.float32)[around.T]
    lowest, highest = (
        np.fmin(np.fmin.reduce(levels), own["low"]),
        np.fmax(np.fmax.reduce(levels), own["high"]),
    )
    rows = np.flatnonzero((own["high"] - lowest > GLITCH_DB) | (highest - own["low"] > GLITCH_DB))
    if len(rows):
        mean[rows], variance[rows] = _judged(entries, around[rows])
    return mean, variance


def _judged(entries: np.ndarray, around: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    own = entries.take(around[:, 0])
    counts, sums = np.where(around == NONE, 0, entries["count"][around]), entries["sum"][around]
    mean, variance, is_suspect = _without_extremes(own, sums, counts)
    is_witnessed = np.count_nonzero(counts[:, 1:], axis=1) >= WITNESSES
    if len(rows := np.flatnonzero(is_suspect & is_witnessed & (own["count"] > 1))):
        usual, spread = _level_around(sums[rows, 1:], counts[rows, 1:])
        is_burst, level = _bursts(own[rows], usual, GLITCH_DB + 3 * spread)
        mean[rows[is_burst]], variance[rows[is_burst]] = level[is_burst], spread[is_burst] ** 2
    return mean, variance


def _without_extremes(
    own: np.ndarray, sums: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An entry's highest and lowest readings are each replaced by the median level around, if far from it.

    Returns its mean and variance then, and whether either reading was far enough for a closer look.
    """
    is_judged = (counts.sum(axis=1) > WITNESSES) & (own["count"] > 0)
    total, squares, is_suspect = own["sum"].copy(), own["squares"].copy(), np.zeros(len(own), bool)
    sums, counts = sums.copy(), counts.copy()
    counts[:, 0] -= 1
    for extreme, sign in ((own["high"], 1), (own["low"], -1)):
        extreme = np.where(is_judged, extreme, 0).astype(float)
        sums[:, 0] = own["sum"] - extreme
        usual, spread = _level_around(sums, counts)
        excess = np.where(is_judged, sign * (extreme - usual) - GLITCH_DB, 0)
        is_glitch = excess > 3 * spread
        is_suspect |= excess > 0
        total[is_glitch] += (usual - extreme)[is_glitch]
        squares[is_glitch] += (usual**2 - extreme**2)[is_glitch]
    count = np.maximum(own["count"], 1)
    return total / count, np.maximum(squares / count - (total / count) ** 2, 0), is_suspect


def _bursts(own: np.ndarray, usual: np.ndarray, limit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which entries hold several glitches, and their level without them."""
    low, high, count = own["low"], own["high"], own["count"]
    is_peak = high - usual > np.minimum(limit, IMPOSSIBLE_DB)
    # A cell that is faint throughout may be a true hole, which must not be painted over.
    is_dip = (usual - low > limit) & (high - low > IMPOSSIBLE_DB)
    sign, worst, best = np.where(is_peak, 1, -1), np.where(is_peak, high, low), np.where(is_peak, low, high)

    # Only sums are kept. Take the readings to have two values, `worst` and the level: the moments give both
    # that level and the number of glitches.
    mean = own["sum"] / count
    to_worst = np.maximum(sign * (worst - mean), 1e-3)
    level = mean - sign * (own["squares"] / count - mean**2) / to_worst
    farthest = np.maximum(sign * (usual - best), USUAL_RANGE_DB)  # glitches of several values mislead them
    level = best + sign * np.clip(sign * (level - best), 0, farthest)
    level = np.where(low - usual > np.maximum(limit, IMPOSSIBLE_DB), usual, level)  # no reading is sound
    jump = sign * (worst - level)
    glitches = count * (1 - to_worst / np.maximum(jump, 1e-3))
    return (is_peak | is_dip) & (jump > GLITCH_DB) & (glitches > 1.5) & (glitches <= MAX_BURST), level


def _level_around(sums: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the median of its cells' means, and their median deviation from that."""
    means = np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)
    usual = _median(means)
    return usual, _median(np.abs(means - usual[:, None]))


def _median(values: np.ndarray) -> np.ndarray:
    """np.nanmedian along rows, which is many times slower on short ones."""
    ordered, count = np.sort(values, axis=1), (~np.isnan(values)).sum(axis=1)
    rows = np.arange(len(values))
    return (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2
