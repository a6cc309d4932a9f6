"""Which few channels to scan next."""

import math
from collections.abc import Iterable, Sequence

from indoor_rem.core import Reading

USUAL_MHZ = (2412, 2437, 2462)  # channels 1, 6 and 11
OWN_NETWORK_WEIGHT = 3  # its channels are visited this much more often than the others in use
EXPLORE_EVERY = 3  # one place in this many goes to a channel on which nothing has been heard


class ChannelSchedule:
    """Mostly the channels in use, and the rest in rotation; the other way round until each has had a turn.

    A channel stays in use once an AP was heard on it: its silence elsewhere is what shows a dead zone.
    """

    def __init__(self) -> None:
        self._network = ""  # the SSID that the robot is, or last was, connected to
        self._in_use: dict[int, bool] = {}  # whether by that network
        self._last_turn: dict[int, int] = {}
        self._turn = 0

    def connected(self, readings: Sequence[Reading]) -> None:
        """Take note of a reading of the connected AP, if there is one."""
        for reading in readings:
            self._network = reading.ssid
        self.heard(readings)

    def heard(self, readings: Iterable[Reading]) -> None:
        for reading in readings:
            own = bool(self._network) and reading.ssid == self._network
            self._in_use[reading.frequency_mhz] = own or self._in_use.get(reading.frequency_mhz, False)

    def next(self, permitted: Sequence[int], count: int) -> tuple[int, ...]:
        waiting = sorted(permitted, key=lambda channel: (channel not in USUAL_MHZ, channel))
        batch: list[int] = []
        while waiting and len(batch) < count:
            self._turn += 1
            sweeping = not self._last_turn.keys() >= set(waiting)
            explore = (self._turn % EXPLORE_EVERY == 0) != sweeping
            due = [channel for channel in waiting if (channel in self._in_use) != explore]
            channel = max(due or waiting, key=self._urgency)
            self._last_turn[channel] = self._turn
            waiting.remove(channel)
            batch.append(channel)
        return tuple(sorted(batch))

    def _urgency(self, channel: int) -> float:
        weight = OWN_NETWORK_WEIGHT if self._in_use.get(channel) else 1
        return weight * (self._turn - self._last_turn.get(channel, -math.inf))
