"""Whether the radio keeps up with the robot: a place is surveyed once each channel was listened to there."""

import math

from indoor_rem.core import Measurement
from indoor_rem.planning.link_watch import network_of

NEARBY_M = 1.0
SLOW_M = 2.0  # driven between two visits to a channel
FORGET_S = 120.0  # a channel that is not listened to for this long has left the radio's schedule
FIRST_SCAN_S = 45.0  # a radio that has not scanned by then only reads its link
ANY = 0  # stands for a channel until the network's own are known

Place = tuple[float, float]


class Sweeps:
    def __init__(self) -> None:
        self.are_slow = False
        self._network = ""
        self._first_at, self._reads_link_only = math.inf, False
        self._visits: dict[int, tuple[float, Place]] = {}  # of the network's channels: when, and where

    def hear(self, scan: Measurement, place: Place, now: float) -> None:
        self._network = network_of(scan) or self._network
        self._visits = {mhz: visit for mhz, visit in self._visits.items() if now - visit[0] < FORGET_S}
        self._first_at = min(self._first_at, now)
        self._reads_link_only = now - self._first_at > FIRST_SCAN_S
        if scan.listened:
            own = {each.frequency_mhz for each in scan.readings if each.ssid == self._network}
            again = {mhz for mhz in self._visits if scan.listened == "all" or mhz in scan.listened}
            self.are_slow |= any(math.dist(self._visits[mhz][1], place) > SLOW_M for mhz in again - {ANY})
            self._visits |= dict.fromkeys({ANY, *own, *again}, (now, place))

    def are_complete_at(self, place: Place) -> bool:
        if not self._visits:
            return self._reads_link_only
        return all(math.dist(where, place) <= NEARBY_M for _, where in self._visits.values())
