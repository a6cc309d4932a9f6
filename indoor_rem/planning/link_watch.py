"""Whether the robot's own link is about to drop."""

import math
import statistics
from collections import deque

from indoor_rem.core import Link, Measurement
from indoor_rem.core.grid import SILENT_DBM

MARGIN_DB = 3.0  # above the level at which it drops
WINDOW_S = 1.0  # the median over this long ignores a fade, and the gap of a quick roam
HISTORY_S = 3.0  # a fall over this long is taken to go on while the robot stops and turns
NOISE_DB = 1.5  # a smaller fall is none
# Radios roam only at about −75 dBm, so with a better AP on offer the margin would stop it at each hand-over.
BETTER_DB, OFFER_S, ROAMING_MARGIN_DB = 8.0, 4.0, 1.0


def network_of(scan: Measurement) -> str:
    """The SSID of the link; "" if this scan does not show it."""
    return next((reading.ssid for reading in scan.readings if reading.bssid == scan.connected), "")


class LinkWatch:
    def __init__(self) -> None:
        self.heard_at = -math.inf
        self._levels: deque[tuple[float, float]] = deque()
        self._network = self._connected = ""
        self._offers: dict[str, tuple[float, float]] = {}  # by BSSID: when it was heard, and its level

    @property
    def dbm(self) -> float:
        """NaN until it is known."""
        return self._median(0, WINDOW_S)

    def is_failing(self, drop_dbm: float) -> bool:
        offered = (dbm for bssid, (_, dbm) in self._offers.items() if bssid != self._connected)
        if max(offered, default=-math.inf) >= max(self.dbm, drop_dbm) + BETTER_DB:
            return self.dbm < drop_dbm + ROAMING_MARGIN_DB
        fall_db = self._median(WINDOW_S, HISTORY_S) - self.dbm - NOISE_DB
        return self.dbm - (fall_db if fall_db > 0 else 0) < drop_dbm + MARGIN_DB

    def hear(self, scan: Measurement, now: float) -> None:
        is_link = isinstance(scan, Link)
        self._note_offers(scan, now)
        levels = [each.rssi_dbm for each in scan.readings if is_link or each.bssid == scan.connected]
        if is_link and not scan.connected and not levels:
            levels = [SILENT_DBM]
        if levels:
            self.heard_at = now
            self._levels.append((now, levels[0]))
            while not 0 <= now - self._levels[0][0] < HISTORY_S:
                self._levels.popleft()

    def _note_offers(self, scan: Measurement, now: float) -> None:
        self._network, self._connected = network_of(scan) or self._network, scan.connected
        self._offers = {bssid: offer for bssid, offer in self._offers.items() if now - offer[0] < OFFER_S}
        for reading in scan.readings:
            if reading.ssid and reading.ssid == self._network:
                self._offers[reading.bssid] = now - reading.age_s, reading.rssi_dbm

    def _median(self, newest_s: float, oldest_s: float) -> float:
        levels = [dbm for when, dbm in self._levels if newest_s <= self.heard_at - when < oldest_s]
        return statistics.median(levels) if levels else math.nan
