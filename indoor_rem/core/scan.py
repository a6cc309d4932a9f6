"""What a radio heard, and where."""

from typing import Literal, NamedTuple

from indoor_rem.core.errors import RemError
from indoor_rem.core.pose import Pose

# Every channel, only the connected AP, or these channels in MHz. Silence is evidence only where listened.
Listened = Literal["all", "link"] | tuple[int, ...]

BANDS = {"2.4": range(2400, 2500), "5": range(4900, 5925), "6": range(5925, 7126)}  # GHz: MHz


def band_of(frequency_mhz: int) -> str:
    """A key of BANDS, or "" for an unknown frequency."""
    return next((name for name, span in BANDS.items() if frequency_mhz in span), "")


def format_listened(listened: Listened) -> str:
    return listened if isinstance(listened, str) else " ".join(map(str, listened))


def parse_listened(text: str) -> Listened:
    text = text.strip().lower()
    if text in ("", "all"):
        return "all"
    if text == "link":
        return "link"
    try:
        return tuple(sorted({round(float(word)) for word in text.split()}))
    except (ValueError, OverflowError):
        raise RemError(f"listened is {text!r}; it must be all, link, or MHz separated by spaces") from None


class Reading(NamedTuple):
    """One AP, heard once."""

    bssid: str  # as given by text.canonical_bssid
    rssi_dbm: float
    ssid: str = ""  # printable, as given by text.escape_ssid; "" is hidden or unknown
    frequency_mhz: int = 0  # 0 is unknown
    age_s: float = 0.0  # how long before the scan's stamp it was heard


class Scan(NamedTuple):
    """What one receiver heard. No readings is a result too."""

    stamp: float | None  # seconds; scans without one are independent of each other
    readings: tuple[Reading, ...]
    receiver: str = ""
    listened: Listened = "all"
    connected: str = ""  # a BSSID


class Observation(NamedTuple):
    """All that a localizer may see of one moment."""

    scan: Scan
    odom: Pose | None = None
    run: str = ""  # a new value starts a new drive


class Sample(NamedTuple):
    """A scan with its place. (scan.receiver, run, seq) identifies it."""

    scan: Scan
    pose: Pose  # at the scan's stamp
    places: tuple[tuple[float, float], ...]  # x, y at which each reading was heard
    run: str = ""
    seq: int = 0
    floor: int = 0
    odom: Pose | None = None

    @classmethod
    def at(
        cls, scan: Scan, pose: Pose, run: str = "", seq: int = 0, floor: int = 0, odom: Pose | None = None
    ) -> "Sample":
        """A sample whose readings were all heard at `pose`."""
        return cls(scan, pose, ((pose.x, pose.y),) * len(scan.readings), run, seq, floor, odom)


class AccessPoint(NamedTuple):
    """What is known of one BSSID: heard by a survey, or listed in aps.csv."""

    bssid: str
    ssid: str = ""
    frequency_mhz: int = 0
    position: tuple[float, float] | None = None
    floor: int = 0
    name: str = ""
