"""Channels that leave the fewest other radios on the serving AP's channel, over the surveyed floor."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from indoor_rem.analysis.advice.allowed_channels import options
from indoor_rem.analysis.advice.channel_search import overlap, search
from indoor_rem.analysis.advice.step import Gain
from indoor_rem.analysis.zones import MIN_ZONE_M2
from indoor_rem.core.channels import CONTENDING_DBM, span_of
from indoor_rem.core.grid import SILENT_DBM

WORTHWHILE_SHARE = 0.03  # of a band's contention: a plan that removes less is not worth the trouble
DOUBT_DB = 4.0  # about how far a mapped level is off


class Radio(NamedTuple):
    frequency_mhz: int  # 0 for one that is still to be given a channel
    width_mhz: int
    dbm: np.ndarray  # at each node
    serves: bool  # it is of the network
    is_ours: bool  # so its channel can be changed


class BandPlan:
    """Of one band. A client there uses the network's strongest radio."""

    def __init__(self, band: str, radios: Sequence[Radio], areas: np.ndarray) -> None:
        self._band, self._radios, self._areas = band, radios, areas
        self._dbm = np.array([radio.dbm for radio in radios])
        own = np.where([[radio.serves] for radio in radios], self._dbm, SILENT_DBM)
        self._serving, self.is_served = own.argmax(axis=0), own.max(axis=0) > SILENT_DBM
        self._is_serving = (self._serving == np.arange(len(radios))[:, None]) & self.is_served
        self._weights = (self._is_serving * np.float32(areas)) @ self._contends(0).T.astype(np.float32)

    def choose(self, allowed: Collection[int], retune: bool, strict: bool) -> list[int]:
        """Each radio's MHz. Old ones change with `retune`, or if `strict` and theirs is not allowed."""
        forced = self._search(allowed, False, strict)
        free = self._search(allowed, True, strict) if retune else forced
        is_better = self.mean_contenders(free) < (1 - WORTHWHILE_SHARE) * self.mean_contenders(forced)
        return free if is_better else forced

    def contenders(self, frequencies: Sequence[int]) -> np.ndarray:
        """At each node: the other radios that overlap the serving one's channel."""
        return self._clashes(frequencies, 0).sum(axis=0)

    def mean_contenders(self, frequencies: Sequence[int]) -> float:
        return float(self.contenders(frequencies) @ self._areas / max(self._areas @ self.is_served, 1e-9))

    def gains(self, before: Sequence[int], after: Sequence[int]) -> list[Gain]:
        """The ground that gets quieter less what gets busier, shared among the radios that change."""
        gains = []
        for shift_db in (0, -DOUBT_DB, DOUBT_DB):
            old, new = self._clashes(before, shift_db), self._clashes(after, shift_db)
            change = np.sign(old.sum(axis=0) - new.sum(axis=0)) * self._areas
            credit = ((old != new) | self._is_serving) @ change.clip(0) * np.not_equal(before, after)
            gains.append(change.sum() * credit / max(credit.sum(), 1e-9))
        return [Gain(each[0], min(each), max(each)) for each in np.transpose(gains).tolist()]

    def _contends(self, shift_db: float) -> np.ndarray:
        return (self._dbm + shift_db >= CONTENDING_DBM) & ~self._is_serving & self.is_served

    def _clashes(self, frequencies: Sequence[int], shift_db: float) -> np.ndarray:
        spans = np.array([_span(mhz, radio) for mhz, radio in zip(frequencies, self._radios, strict=True)])
        return overlap(spans[:, None], spans)[:, self._serving] & self._contends(shift_db)

    def _search(self, allowed: Collection[int], retune: bool, strict: bool) -> list[int]:
        choices, spans, prices = [], [], []
        for radio in self._radios:
            now = radio.frequency_mhz
            others = options(self._band, radio.width_mhz, allowed) if radio.is_ours else []
            may_stay = not others or (now and (now in others or not strict))
            choices.append([now] if may_stay and not retune else [now] * bool(may_stay) + others)
            spans.append(np.array([_span(mhz, radio) for mhz in choices[-1]]))
            prices.append(MIN_ZONE_M2 * np.not_equal(choices[-1], now))
        chosen = search(self._weights.astype(float), spans, prices)
        return [own[option] for own, option in zip(choices, chosen, strict=True)]


def _span(mhz: int, radio: Radio) -> tuple[int, int]:
    return span_of(mhz, radio.width_mhz) if mhz else (0, 0)
