"""Whether the robot's own link is about to drop."""

import math
import statistics
from collections import deque

from indoor_rem.core import Link, Measurement
from indoor_rem.core.grid import SILENT_DBM

MARGIN_DB = 3.0  # above the level at which it drops: the robot needs a moment to stop and turn
WINDOW_S = 1.0  # the median over this long ignores a fade, and the gap of a quick roam


class LinkWatch:
    def __init__(self) -> None:
        self.heard_at = -math.inf
        self._levels: deque[tuple[float, float]] = deque()

    @property
    def dbm(self) -> float:
        """NaN until it is known."""
        return statistics.median(dbm for _, dbm in self._levels) if self._levels else math.nan

    def hear(self, scan: Measurement, now: float) -> None:
        is_link = isinstance(scan, Link)
        levels = [each.rssi_dbm for each in scan.readings if is_link or each.bssid == scan.connected]
        if is_link and not scan.connected and not levels:
            levels = [SILENT_DBM]
        if levels:
            self.heard_at = now
            self._levels.append((now, levels[0]))
            while not 0 <= now - self._levels[0][0] < WINDOW_S:
                self._levels.popleft()
