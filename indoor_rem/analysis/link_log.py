"""One robot's link over one run, as a time series, beside what its scans found on offer."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from indoor_rem.core import Survey
from indoor_rem.core.channels import CONTENDING_DBM, span_of

SCAN_SPAN_S = 6.0  # a gentle scan returns to a channel within about this
NEARNESS_S = 1.0


class Offer(NamedTuple):
    bssid: str = ""
    dbm: float = math.nan


class LinkLog:
    """Each array has a row for each moment at which something is known of the link. NaN is not measured."""

    def __init__(self, run: Survey, receiver: str) -> None:
        """`run` may hold a second adapter's scans too."""
        samples, links, dbm = run.samples, run.is_link, run.link_levels()
        held = samples["connected"].copy()
        unnamed = links[run.readings["sample"]] & (held[run.readings["sample"]] == "")
        held[run.readings["sample"][unnamed]] = run.readings["bssid"][unnamed]
        own = (samples["receiver"] == receiver) & ~np.isnan(samples["stamp"])
        # A scan that names no AP held tells of a lost link only if the other scans do name one.
        tells_of_loss = links if links[own].any() else (held[own] != "").any()
        is_lost = (held == "") & tells_of_loss & np.isnan(samples["rtt_ms"])
        is_probe = ~np.isnan(samples["rtt_ms"]) | ~np.isnan(samples["loss_pct"])
        rows = np.flatnonzero(own & ((held != "") | is_lost | is_probe))
        rows = rows[np.argsort(samples["stamp"][rows], kind="stable")]

        self.receiver, self.samples = receiver, samples[rows]
        self.stamps, self.held, self.dbm = self.samples["stamp"], held[rows], dbm[rows]
        self.is_lost, self.rtt_ms = is_lost[rows], self.samples["rtt_ms"]
        self.loss = np.where(np.isnan(self.rtt_ms), np.nan, 0.0)  # a share
        np.copyto(self.loss, self.samples["loss_pct"] / 100, where=~np.isnan(self.samples["loss_pct"]))
        answered = np.flatnonzero(self.loss < 1)
        self.loss[: answered[0] if len(answered) else None] = np.nan  # a host that never answered is no loss

        scanned = np.flatnonzero(~links[run.readings["sample"]])
        heard_at = samples["stamp"][run.readings["sample"][scanned]] - run.readings["age_s"][scanned]
        order = np.argsort(heard_at, kind="stable")
        self._readings, self._scanned, self._heard_at = run.readings, scanned[order], heard_at[order]
        self._scan_stamps = np.sort(samples["stamp"][~links])
        is_named = run.readings["ssid"] != ""
        self._networks = dict(
            zip(*(run.readings[name][is_named].tolist() for name in ("bssid", "ssid")), strict=True)
        )

    def __len__(self) -> int:
        return len(self.stamps)

    def rows(self, start: float, end: float) -> slice:
        return slice(np.searchsorted(self.stamps, start), np.searchsorted(self.stamps, end, "right"))

    def has_scans(self, start: float, end: float) -> bool:
        return bool(np.diff(np.searchsorted(self._scan_stamps, [start - SCAN_SPAN_S, end + SCAN_SPAN_S]))[0])

    def best_other(self, held: str, moment: float) -> Offer:
        """The strongest other AP of its network, by the scans around that moment."""
        heard, ages = self._heard(moment - SCAN_SPAN_S, moment + SCAN_SPAN_S)
        rivals = (heard["ssid"] == self._networks.get(held, "")) & (heard["bssid"] != held)
        if not rivals.any():
            return Offer()
        bssids, which = np.unique(heard["bssid"][rivals], return_inverse=True)
        weights = 1 / (np.abs(ages[rivals] - moment) + NEARNESS_S)
        levels = np.bincount(which, weights * heard["rssi_dbm"][rivals]) / np.bincount(which, weights)
        return Offer(bssids[levels.argmax()], float(levels.max()))

    def scanned_dbm(self, bssid: str, start: float, end: float) -> float:
        heard, _ = self._heard(start, end)
        return middle(heard["rssi_dbm"][heard["bssid"] == bssid])

    def advertised_load_pct(self, bssid: str, start: float, end: float) -> float:
        heard, _ = self._heard(start - SCAN_SPAN_S, end + SCAN_SPAN_S)
        return middle(heard["load_pct"][heard["bssid"] == bssid])

    def contenders(self, bssid: str, start: float, end: float) -> int:
        """The other BSSIDs that were loud enough to share its channel with it."""
        heard, _ = self._heard(start - SCAN_SPAN_S, end + SCAN_SPAN_S)
        heard = heard[(heard["rssi_dbm"] >= CONTENDING_DBM) & (heard["frequency_mhz"] > 0)]
        spans = {
            b: span_of(mhz, width)
            for b, mhz, width in heard[["bssid", "frequency_mhz", "width_mhz"]].tolist()
        }
        low, high = spans.pop(bssid, (0, 0))
        return sum(other[0] < high and other[1] > low for other in spans.values())

    def _heard(self, start: float, end: float) -> tuple[np.ndarray, np.ndarray]:
        rows = slice(*np.searchsorted(self._heard_at, [start, end]))
        return self._readings[self._scanned[rows]], self._heard_at[rows]


def link_logs(survey: Survey) -> Iterator[LinkLog]:
    samples = survey.samples
    tells = survey.is_link | (samples["connected"] != "") | ~np.isnan(samples["rtt_ms"])
    for rows in survey.rows_by_run().values():
        if receivers := sorted(set(samples["receiver"][rows][tells[rows]])):
            run = survey.take(rows)
            yield from filter(len, (LinkLog(run, receiver) for receiver in receivers))


def middle(values: np.ndarray) -> float:
    """The median of those that were measured; NaN if none was."""
    values = values[~np.isnan(values)]
    return float(np.median(values)) if len(values) else math.nan
