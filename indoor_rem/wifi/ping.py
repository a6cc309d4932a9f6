"""Round trips to a host, through the `ping` program, which any user may run where ICMP sockets are closed."""

import math
import os
import re
import socket
import subprocess
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from indoor_rem.core.link_stats import LOST_AFTER_S
from indoor_rem.core.text import printable
from indoor_rem.wifi import programs

NO_PINGS = "none"
ROUTES = Path("/proc/net/route")
PERIOD_S = 0.2  # the shortest that older releases allow an ordinary user
PAYLOAD_BYTES = 16  # the least that holds a timestamp
LOOK_EVERY_S = 2.0
SILENT_S = 10.0
ANSWER = re.compile(r"\[([\d.]+)\] \d+ bytes from .* icmp_seq=(\d+) .*time=([\d.]+) ms$")
NO_ANSWER_YET = re.compile(r"\[([\d.]+)\] no answer yet for icmp_seq=(\d+)$")


@dataclass
class Probe:
    number: int
    sent: float
    rtt_s: float | None = None


class Pinger:
    """`host` is empty for the interface's gateway. No call waits."""

    def __init__(self, host: str, interface: str, clock: Callable[[], float]) -> None:
        self._wanted, self._interface, self._clock = host, interface, clock
        self._process: subprocess.Popen | None = None
        self._unread = self._complaint = ""
        self._next_look = self._last_sent = -math.inf
        self._silent_since = math.inf
        self._probes: deque[Probe] = deque()
        self.host = ""
        self.has_answered = False

    @property
    def fault(self) -> str:
        if self.has_answered or self._clock() - self._silent_since < SILENT_S:
            return ""
        cause = self._complaint or "it has never answered"
        return (
            f"delay and loss to {self.host} are not measured ({cause}); change ping_host, or set it to none"
        )

    def poll(self, connected: bool) -> None:
        if connected and self._wanted != NO_PINGS and self._clock() >= self._next_look:
            self._next_look = self._clock() + LOOK_EVERY_S
            self._keep_running(self._wanted or gateway_of(self._interface) or self.host)
        if self._process and self._process.stdout:
            *lines, self._unread = (
                self._unread + (self._process.stdout.read() or b"").decode("latin-1")
            ).split("\n")
            for line in lines:
                self.read_line(line, self._clock() - time.time())

    def read_line(self, line: str, offset_s: float) -> None:
        """`offset_s` turns ping's timestamps into our clock's."""
        if answer := ANSWER.match(line):
            rtt_s = float(answer[3]) / 1e3
            if not self.has_answered:  # until now, silence said nothing of the link
                self._probes.clear()
            self.has_answered = True
            self._note(int(answer[2]), float(answer[1]) + offset_s - rtt_s, rtt_s)
        elif waiting := NO_ANSWER_YET.match(line):
            self._note(int(waiting[2]), float(waiting[1]) + offset_s - PERIOD_S, None)
        elif line.startswith("ping: "):
            self._complaint = printable(line)

    def is_settled(self, moment: float) -> bool:
        """Whether the fate of every probe sent by then is known."""
        if not self.has_answered or self._clock() - moment > LOST_AFTER_S:
            return True
        if self._last_sent + PERIOD_S <= moment:
            return False
        # Packets on one hop keep their order, so an answer settles all before it.
        return any(probe.rtt_s is not None for probe in self._probes if probe.sent + PERIOD_S > moment) or (
            not self._probes or self._probes[0].sent > moment
        )

    def take(self, moment: float) -> list[Probe]:
        """The probes that were sent by then."""
        taken = []
        while self._probes and self._probes[0].sent <= moment:
            taken.append(self._probes.popleft())
        return taken if self.has_answered else []

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def _note(self, number: int, sent: float, rtt_s: float | None) -> None:
        if rtt_s is not None and rtt_s > LOST_AFTER_S:
            return
        if known := next((probe for probe in self._probes if probe.number == number), None):
            known.rtt_s = known.rtt_s if rtt_s is None else rtt_s
        elif sent > self._last_sent + PERIOD_S / 2:
            self._probes.append(Probe(number, sent, rtt_s))
            self._last_sent = sent

    def _keep_running(self, host: str) -> None:
        if not host or (host == self.host and self._process and self._process.poll() is None):
            return
        self.close()
        if host != self.host:
            self.host, self.has_answered, self._silent_since = host, False, self._clock()
        if not (ping := programs.find("ping")):
            self._complaint = "ping is not installed: run `sudo apt install iputils-ping`"
            return
        options = ["-n", "-D", "-O", "-i", str(PERIOD_S), "-s", str(PAYLOAD_BYTES), "-I", self._interface]
        self._process = subprocess.Popen(
            [ping, *options, "--", host], stdout=subprocess.PIPE, **programs.CHILD
        )
        assert self._process.stdout
        os.set_blocking(self._process.stdout.fileno(), False)


def gateway_of(interface: str) -> str:
    """Its default route's; "" if it has none."""
    for line in ROUTES.read_text().splitlines()[1:]:
        name, destination, gateway, *_ = line.split()
        if (name, int(destination, 16)) == (interface, 0) and int(gateway, 16):
            return socket.inet_ntoa(socket.ntohl(int(gateway, 16)).to_bytes(4, "big"))
    return ""
