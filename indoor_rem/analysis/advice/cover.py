"""Choosing few places that together meet the most demand.

A demand is one requirement at one node. `lacking` is (2, demands): the m² that are one AP short, and two.
A place is a row of `chances`, with the probability that an AP there reaches each demand's threshold.
"""

from collections.abc import Iterable

import numpy as np

EXCHANGE_ROUNDS = 3


def after(lacking: np.ndarray, chances: Iterable[np.ndarray]) -> np.ndarray:
    """What is still expected to be lacking with those APs.

    They share one model and one assumed power, so their errors are taken to go together: ten APs that
    each might reach a place are no surer than the best of them.
    """
    (one, two), best, second = lacking, np.float32(0), np.float32(0)
    for chance in chances:
        best, second = np.maximum(best, chance), np.maximum(second, np.minimum(best, chance))
    return np.array([one * (1 - best) + two * (best - second), two * (1 - best)], np.float32)


def shortfall(lacking: np.ndarray) -> float:
    """In m², counted twice where two APs are lacking."""
    return float(lacking[0].sum() + 2 * lacking[1].sum())


class Cover:
    def __init__(self, lacking: np.ndarray, chances: np.ndarray, conflicts: np.ndarray) -> None:
        """`conflicts` is (places, places): those that are too close to both get an AP."""
        self._lacking, self._chances, self._conflicts = lacking, chances, conflicts
        self._likely = (chances >= 0.5).astype(np.float32)

    def exactly(self, count: int) -> list[int]:
        """Fewer only if there is no room."""
        chosen: list[int] = []
        while len(chosen) < count and not self._taken(chosen).all():
            chosen.append(int(self._gains(self._chances, chosen).argmax()))
        return self._by_gain(self._exchanged(chosen))

    def fewest(self, tolerated_m2: float, worthwhile_m2: float, most: int) -> list[int]:
        """Until the likeliest levels leave less than is tolerated, or no further AP is worth its while."""
        chosen: list[int] = []
        while len(chosen) < most and (left := self._likely_left(chosen)) >= tolerated_m2:
            likely = self._gains(self._likely, chosen)
            finishing = likely > left - tolerated_m2
            useful = finishing if finishing.any() else likely >= worthwhile_m2
            more = [*chosen, int(np.where(useful, self._gains(self._chances, chosen), -1).argmax())]
            is_worthwhile = self._expected_left(chosen) - self._expected_left(more) >= worthwhile_m2
            if not (finishing.any() or (useful.any() and is_worthwhile)):
                break
            chosen = more
            # Choosing one at a time leaves gaps between them, which shifting the earlier ones may close.
            shifted = self._exchanged(chosen, rounds=1 if len(chosen) > 8 else EXCHANGE_ROUNDS)
            if self._likely_left(shifted) < max(self._likely_left(chosen), tolerated_m2):
                chosen = shifted
        for place in chosen[::-1]:
            if self._likely_left(others := [other for other in chosen if other != place]) < tolerated_m2:
                chosen = others
        return self._by_gain(chosen)

    def _taken(self, chosen: list[int]) -> np.ndarray:
        return self._conflicts[chosen].any(axis=0)

    def _likely_left(self, chosen: list[int]) -> float:
        return shortfall(after(self._lacking, self._likely[chosen]))

    def _gains(self, chances: np.ndarray, chosen: list[int]) -> np.ndarray:
        """For ranking only: a further place counts as independent of the chosen, to be quick."""
        return np.where(self._taken(chosen), -1, chances @ after(self._lacking, chances[chosen]).sum(axis=0))

    def _expected_left(self, chosen: list[int]) -> float:
        return shortfall(after(self._lacking, self._chances[chosen]))

    def _exchanged(self, chosen: list[int], rounds: int = EXCHANGE_ROUNDS) -> list[int]:
        """Each in turn goes to the best place, given the others."""
        for _ in range(rounds * len(chosen)):
            chosen = [*chosen[1:], int(self._gains(self._chances, chosen[1:]).argmax())]
        return chosen

    def _by_gain(self, chosen: list[int]) -> list[int]:
        """So that whoever follows only the first few gains the most."""
        ordered: list[int] = []
        while rest := [place for place in chosen if place not in ordered]:
            ordered.append(rest[int(self._gains(self._chances, ordered)[rest].argmax())])
        return ordered
