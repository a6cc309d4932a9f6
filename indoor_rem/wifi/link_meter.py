"""Adds to the link's readings what its driver counted, and what our own traffic found."""

import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from statistics import median

from indoor_rem.core import Link, LinkStats, Measurement
from indoor_rem.core.link_stats import LOST_AFTER_S, NO_STATS
from indoor_rem.wifi.counters import stats_between
from indoor_rem.wifi.ping import Pinger, Probe
from indoor_rem.wifi.radio import Backend, Counters
from indoor_rem.wifi.settings import SamplerSettings
from indoor_rem.wifi.throughput import Bursts

COUNTERS_EVERY_S = 0.9  # and so at every fifth reading
MAX_COUNTED_S = 3.0  # a longer span is of no one place
IN_FLIGHT_S = 0.05  # a lost probe is taken to have been under way for this long


class LinkMeter:
    """A reading waits until the probes sent before it are answered or lost, and keeps its order and stamp."""

    def __init__(
        self, radio: Backend, interface: str, settings: SamplerSettings, clock: Callable[[], float]
    ) -> None:
        self._radio, self._interface, self._clock = radio, interface, clock
        self.pinger = Pinger(settings.ping_host, interface, clock)
        self.bursts = Bursts(settings.iperf3_server, settings.iperf3_mbps, clock)
        self._waiting: deque[tuple[float, Measurement, bool]] = deque()
        self._disturbed: deque[list[float]] = deque()  # spans in which we scanned or sent a burst
        self._counters: tuple[float, str, Counters] | None = None  # when, and of which AP
        self._counted_at = -math.inf

    @property
    def fault(self) -> str:
        return self.pinger.fault or self.bursts.fault

    def add_link(self, link: Link, is_news: bool) -> None:
        """One that is no news is given out only if it gains statistics."""
        self.pinger.poll(bool(link.connected))
        stats = LinkStats(throughput_mbps=self.bursts.collect())
        if self.bursts.is_running or stats != NO_STATS:
            self._counters = None
        elif link.connected and link.readings and self._clock() - self._counted_at >= COUNTERS_EVERY_S:
            stats = self._count(link.connected)
        self._waiting.append((self._clock(), link._replace(stats=stats), is_news))

    def add_scan(self, scan: Measurement) -> None:
        self._waiting.append((self._clock(), scan, True))

    def note_disturbance(self, is_ongoing: bool) -> None:
        """Say at each poll whether a scan or a burst is under way."""
        now, spans = self._clock(), self._disturbed
        is_open = bool(spans) and spans[-1][1] == math.inf
        if is_ongoing and not is_open:
            spans.append([now, math.inf])
        elif is_open and not is_ongoing:
            spans[-1][1] = now
        while spans and spans[0][1] < now - 2 * LOST_AFTER_S:
            spans.popleft()

    def take(self, everything: bool = False) -> list[Measurement]:
        ready = []
        while self._waiting and (everything or self.pinger.is_settled(self._waiting[0][0])):
            moment, measurement, is_news = self._waiting.popleft()
            if isinstance(measurement, Link) and not everything:
                probes = list(filter(self._is_undisturbed, self.pinger.take(moment)))
                measurement = measurement._replace(stats=measurement.stats.merged(_stats_of(probes)))
            if is_news or measurement.stats != NO_STATS:
                ready.append(measurement)
        return ready

    def close(self) -> None:
        self.pinger.close()
        self.bursts.close()

    def _count(self, bssid: str) -> LinkStats:
        before, self._counters, self._counted_at = self._counters, None, self._clock()
        with suppress(OSError):  # a driver that counts nothing still gives levels
            now = self._radio.counters(self._interface)
            self._counters = self._counted_at, bssid, now
            if before and before[1] == bssid and self._counted_at - before[0] <= MAX_COUNTED_S:
                return stats_between(before[2], now)
        return NO_STATS

    def _is_undisturbed(self, probe: Probe) -> bool:
        ended = probe.sent + max(probe.rtt_s or 0.0, IN_FLIGHT_S)
        return not any(start <= ended and probe.sent <= end for start, end in self._disturbed)


def _stats_of(probes: list[Probe]) -> LinkStats:
    if not probes:
        return NO_STATS
    answered = [1e3 * probe.rtt_s for probe in probes if probe.rtt_s is not None]
    loss_pct = round(100 * (1 - len(answered) / len(probes)), 1)
    return LinkStats(round(median(answered), 2) if answered else None, loss_pct)
