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


class LinkWatch:
    def __init__(self) -> None:
        self.heard_at = -math.inf
        self._levels: deque[tuple[float, float]] = deque()

    @property
    def dbm(self) -> float:
        """NaN until it is known."""
        return self._median(0, WINDOW_S)

    def is_failing(self, drop_dbm: float) -> bool:
        fall_db = self._median(WINDOW_S, HISTORY_S) - self.dbm - NOISE_DB
        return self.dbm - (fall_db if fall_db > 0 else 0) < drop_dbm + MARGIN_DB

    def hear(self, scan: Measurement, now: float) -> None:
        is_link = isinstance(scan, Link)
        levels = [each.rssi_dbm for each in scan.readings if is_link or each.bssid == scan.connected]
        if is_link and not scan.connected and not levels:
            levels = [SILENT_DBM]
        if levels:
            self.heard_at = now
            self._levels.append((now, levels[0]))
            while not 0 <= now - self._levels[0][0] < HISTORY_S:
                self._levels.popleft()

    def _median(self, newest_s: float, oldest_s: float) -> float:
        levels = [dbm for when, dbm in self._levels if newest_s <= self.heard_at - when < oldest_s]
        return statistics.median(levels) if levels else math.nan
