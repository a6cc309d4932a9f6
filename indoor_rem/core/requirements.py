"""The limits that a site must meet."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from indoor_rem.core.errors import RemError
from indoor_rem.core.grid import SILENT_DBM
from indoor_rem.core.layer import THRESHOLD_DBM
from indoor_rem.core.limits import MAX_DBM

DROP_DBM = -80.0  # a link is likely to drop below this
AT_LEAST = ("signal_dbm", "second_dbm", "snr_db", "tx_mbps", "throughput_mbps")
AT_MOST = ("rtt_ms", "loss_pct", "outage_s", "retry_pct", "busy_pct", "overlapping_aps")
DEFAULTS = {"signal_dbm": THRESHOLD_DBM, "rtt_ms": 200.0, "loss_pct": 5.0, "outage_s": 2.0}


@dataclass(frozen=True)
class Requirements:
    """The defaults apply wherever their quantity was measured. One that was `asked` for must be measured."""

    asked: Mapping[str, float] = field(default_factory=dict)
    drop_dbm: float = DROP_DBM

    def __post_init__(self) -> None:
        for name, limit in {**self.asked, "drop_dbm": self.drop_dbm}.items():
            if name not in (*AT_LEAST, *AT_MOST, "drop_dbm"):
                raise RemError(
                    f"there is no requirement {name!r}; choose from {', '.join(AT_LEAST + AT_MOST)}"
                )
            if name.endswith("_dbm") and not SILENT_DBM < limit < MAX_DBM:
                subject = "the threshold" if name == "signal_dbm" else name
                raise RemError(f"{subject} is {limit:g}; it must be in dBm, between -100 and 0, such as -67")
            if not name.endswith("_dbm") and not 0 <= limit <= (100 if name.endswith("_pct") else 1e6):
                raise RemError(f"{name} is {limit:g}; it must be from 0 up, and a percentage at most 100")

    @classmethod
    def parse(cls, pairs: Iterable[str], threshold_dbm: float, drop_dbm: float) -> "Requirements":
        """From NAME=VALUE."""
        asked = {"signal_dbm": threshold_dbm}
        for pair in pairs:
            name, _, text = pair.partition("=")
            if name.strip().lower() == "drop_dbm":
                raise RemError("drop_dbm is no requirement; set it with --drop-dbm")
            try:
                asked[name.strip().lower()] = float(text.replace("−", "-"))
            except ValueError:
                raise RemError(f"--require is {pair!r}; write NAME=NUMBER, such as rtt_ms=100") from None
        return cls(asked, drop_dbm)

    @property
    def limits(self) -> dict[str, float]:
        return {**DEFAULTS, **self.asked}

    @property
    def threshold_dbm(self) -> float:
        return self.limits["signal_dbm"]


DEFAULT_REQUIREMENTS = Requirements()


def describe(name: str, limit: float) -> str:
    return f"{name} {'≥' if name in AT_LEAST else '≤'} {limit:g}"
