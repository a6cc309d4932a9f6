"""The stretches of time in which a link was down, changed its AP, clung to a weak one, or was slow."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from indoor_rem.analysis.link_log import LinkLog, middle
from indoor_rem.core.link_stats import LOST_AFTER_S

OUTAGE_S, LASTING_S = 1.0, 3.0
SILENT_S, SILENT_PERIODS = 5.0, 4  # a logger that says nothing for longer than both has not measured
STICKY_DB = 8.0
STICKY_BRIDGE_S = 2.0  # fading may hide a sticky stretch for this long
# Healthy links have long tails. So probes are weighed by how much likelier they are on a slow link, where
# the first share of them is late or lost, than on a healthy one, where the second is.
LATE_SHARES, LOST_PER_LIMIT = (0.7, 0.1), (3.0, 0.4)
LATE_EVIDENCE, LOST_EVIDENCE = 5.0, 8.0  # the logarithm of the odds


class Stretch(NamedTuple):
    start: float
    end: float


def outages(log: LinkLog) -> Iterator[Stretch]:
    """No link, or no answer from a host that had been answering."""
    is_down = (log.is_lost & ~(log.loss < 1)) | (log.loss == 1)
    # While a host is probed, only its answers show that the link works.
    rows = np.flatnonzero(is_down | (log.loss < 1) | ~_is_probed(log))
    stamps, is_down = log.stamps[rows], is_down[rows]
    period = _period(stamps)
    silent_s = max(SILENT_S, SILENT_PERIODS * period)
    for first, last in _runs(is_down, np.diff(stamps) > silent_s):
        before = stamps[first] - stamps[first - 1] if first else math.inf
        after = stamps[last + 1] - stamps[last] if last + 1 < len(rows) else math.inf
        lead, tail = (gap / 2 if gap <= silent_s else period / 2 for gap in (before, after))
        if log.is_lost[rows[first]] and before <= silent_s:  # it takes a while to give up on an AP
            lead = max(before - period / 2, lead)
        # A probe or two are lost on any link, however long we did not look after them.
        is_sure = log.is_lost[rows[first : last + 1]].any() or (
            last > first and (last - first + 2) * period > OUTAGE_S
        )
        if is_sure and stamps[last] + tail - (stamps[first] - lead) >= OUTAGE_S:
            yield Stretch(stamps[first] - lead, stamps[last] + tail + _queued_s(log, stamps[last]))


def roams(log: LinkLog) -> Iterator[Stretch]:
    """From the last word of one AP to the first answer through the next."""
    rows = np.flatnonzero(log.held != "")
    stamps, held = log.stamps[rows], log.held[rows]
    silent_s = max(SILENT_S, SILENT_PERIODS * _period(log.stamps))
    for change in np.flatnonzero(held[1:] != held[:-1]):
        if np.diff(log.stamps[rows[change] : rows[change + 1] + 1]).max() <= silent_s:
            yield Stretch(stamps[change], stamps[change + 1] + _queued_s(log, stamps[change]))


def _queued_s(log: LinkLog, moment: float) -> float:
    """How long the first answer after that moment took. A new link queues until it finds its gateway."""
    rows = log.rows(moment, moment + SILENT_S)
    rtt_ms = log.rtt_ms[rows][(log.stamps[rows] > moment) & ~np.isnan(log.rtt_ms[rows])]
    return min(rtt_ms[0] / 1e3, LOST_AFTER_S) if len(rtt_ms) else 0.0


def sticky_stretches(log: LinkLog, threshold_dbm: float, usable: np.ndarray) -> Iterator[Stretch]:
    """The AP held is under the threshold while another of its network is clearly stronger."""
    rows = np.flatnonzero(usable & ~np.isnan(log.dbm))
    seconds = np.floor(log.stamps[rows])
    is_sticky = np.zeros(len(rows), bool)
    for second in np.unique(seconds[log.dbm[rows] < threshold_dbm]):
        own = slice(*np.searchsorted(seconds, [second, second + 1]))
        if (dbm := middle(log.dbm[rows[own]])) < threshold_dbm:
            held = log.held[rows[own][-1]]
            is_sticky[own] = (log.held[rows[own]] == held) & (
                log.best_other(held, second + 0.5).dbm >= dbm + STICKY_DB
            )
    stamps, held, period = log.stamps[rows][is_sticky], log.held[rows][is_sticky], _period(log.stamps[rows])
    breaks = (np.diff(stamps) > STICKY_BRIDGE_S + period) | (held[1:] != held[:-1])
    for first, last in _runs(np.ones(len(stamps), bool), breaks):
        if last > first and (last - first + 1) * period >= LASTING_S:
            yield Stretch(stamps[first], stamps[last] + period)


def slow_stretches(log: LinkLog, rtt_ms: float, loss_pct: float, usable: np.ndarray) -> Iterator[Stretch]:
    """Round-trip time or loss fails its limit by more than chance."""
    limit = min(max(loss_pct / 100, 0.002), 0.3)
    is_late = np.where(np.isnan(log.rtt_ms), np.nan, log.rtt_ms > rtt_ms)
    found = []
    for badness, (slow, healthy), evidence, least in (
        (is_late, LATE_SHARES, LATE_EVIDENCE, 0.5),
        (log.loss, [limit * times for times in LOST_PER_LIMIT], LOST_EVIDENCE, loss_pct / 100),
    ):
        rows = np.flatnonzero(usable & ~np.isnan(badness))
        stamps, period = log.stamps[rows], _period(log.stamps[rows])
        breaks = np.flatnonzero(np.diff(stamps) > max(SILENT_S, SILENT_PERIODS * period)) + 1
        for part in np.split(rows, breaks):
            for first, last in _surges(badness[part], slow, healthy, evidence):
                stretch = Stretch(log.stamps[part[first]], log.stamps[part[last]] + period)
                if (
                    stretch.end - stretch.start >= LASTING_S
                    and badness[part[first : last + 1]].mean() > least
                ):
                    found.append(stretch)
    return _joined(sorted(found))


def _surges(badness: np.ndarray, slow: float, healthy: float, evidence: float) -> Iterator[tuple[int, int]]:
    """A cumulative-sum test: the first and last probe of each stretch that has that much evidence."""
    steps = badness * math.log(slow / healthy) + (1 - badness) * math.log((1 - slow) / (1 - healthy))
    first = last = 0
    total = peak = 0.0
    for row, step in enumerate([*steps.tolist(), -math.inf]):
        total += step
        if total > peak:
            peak, last = total, row
        elif total <= max(peak - evidence, 0.0):
            if peak >= evidence:
                yield first, last
            first, total, peak = row + 1, 0.0, 0.0


def _joined(stretches: list[Stretch]) -> Iterator[Stretch]:
    joined = stretches[:1]
    for stretch in stretches[1:]:
        if stretch.start <= joined[-1].end:
            joined[-1] = Stretch(joined[-1].start, max(joined[-1].end, stretch.end))
        else:
            joined.append(stretch)
    return iter(joined)


def _is_probed(log: LinkLog) -> np.ndarray:
    """For each row, whether it lies among probes."""
    probes = log.stamps[~np.isnan(log.loss)]
    reach_s = max(SILENT_S, SILENT_PERIODS * _period(probes))
    return np.searchsorted(probes, log.stamps + reach_s) > np.searchsorted(probes, log.stamps - reach_s)


def _period(stamps: np.ndarray) -> float:
    steps = np.diff(stamps)
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0


def _runs(mask: np.ndarray, breaks: np.ndarray) -> Iterator[tuple[int, int]]:
    """The first and last row of each run of true values. A break between two rows ends a run too."""
    goes_on = mask[1:] & mask[:-1] & ~breaks
    firsts, lasts = (
        np.flatnonzero(mask & ~linked[: len(mask)])
        for linked in (np.r_[False, goes_on], np.r_[goes_on, False])
    )
    return zip(firsts.tolist(), lasts.tolist(), strict=True)
