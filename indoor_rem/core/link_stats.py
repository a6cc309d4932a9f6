"""What the robot's link measured, beyond its level."""

from typing import NamedTuple


class LinkStats(NamedTuple):
    """Since the receiver's last measurement. What was not measured is None, never zero."""

    rtt_ms: float | None = None
    loss_pct: float | None = None
    tx_mbps: float | None = None
    rx_mbps: float | None = None
    retry_pct: float | None = None  # of the attempts to send a frame
    failed_pct: float | None = None  # of the frames, given up on after their retries
    noise_dbm: float | None = None
    busy_pct: float | None = None  # of the time, on the link's channel
    throughput_mbps: float | None = None

    def merged(self, other: "LinkStats") -> "LinkStats":
        return LinkStats(
            *(mine if theirs is None else theirs for mine, theirs in zip(self, other, strict=True))
        )


NO_STATS = LinkStats()
LOST_AFTER_S = 1.5  # a later answer to a probe is a lost one
_RANGES = {"ms": (0.0, 1e6), "pct": (0.0, 100.0), "mbps": (0.0, 1e5), "dbm": (-130.0, 0.0)}
UNITS = {name: name.rpartition("_")[2] for name in LinkStats._fields}
RANGES = {name: _RANGES[unit] for name, unit in UNITS.items()}
# A driver that measures no noise gives 0 or its type's lowest value.
LOWEST_NOISE_DBM, HIGHEST_NOISE_DBM = -120.0, -30.0
