"""What a radio heard."""

from collections.abc import Collection, Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from indoor_rem.core.errors import RemError
from indoor_rem.core.link_stats import NO_STATS, LinkStats

# Every channel, or these channels in MHz. Silence is evidence only on a channel that was listened to.
Listened = Literal["all"] | tuple[int, ...]
HIGHEST_MHZ = 100_000
LINK = "link"  # how files and messages write that no channel was listened to, as for a `Link`

PACKET = "packet"  # and that a sniffer heard one packet, which says nothing of the other APs
NO_CHANNEL = (-1,)  # what such a scan listened to
HIDDEN = "hidden-"  # begins the stand-in for an address that a logger withheld; it is no one AP

BANDS = {"2.4": range(2400, 2500), "5": range(4900, 5925), "6": range(5925, 7126)}  # GHz: MHz


def band_of(frequency_mhz: int) -> str:
    """A key of BANDS, or "" for an unknown frequency."""
    return next((name for name, span in BANDS.items() if frequency_mhz in span), "")


def format_listened(listened: Listened) -> str:
    if listened == NO_CHANNEL:
        return PACKET
    return listened if isinstance(listened, str) else " ".join(map(str, listened)) or LINK


def parse_listened(text: str) -> Listened:
    text = text.strip().lower()
    if text in ("", "all"):
        return "all"
    if text in (LINK, PACKET):
        return () if text == LINK else NO_CHANNEL
    try:
        return tuple(
            sorted({min(max(round(float(word)), NO_CHANNEL[0]), HIGHEST_MHZ) for word in text.split()})
        )
    except (ValueError, OverflowError):
        raise RemError(
            f"listened is {text!r}; it must be all, link, packet, or MHz separated by spaces"
        ) from None


class Reading(NamedTuple):
    """One AP, heard once."""

    bssid: str  # as given by text.canonical_bssid
    rssi_dbm: float
    ssid: str = ""  # printable, as given by text.escape_ssid; "" is hidden or unknown
    frequency_mhz: int = 0  # 0 is unknown
    age_s: float = 0.0  # how long before the scan's stamp it was heard
    width_mhz: int = 0  # of its channel; 0 is unknown
    load_pct: float | None = None  # how busy it says that its channel is, in whole percent


class Scan(NamedTuple):
    """What one receiver heard on some channels. No readings is a result too."""

    stamp: float | None  # seconds; scans without one are independent of each other
    readings: tuple[Reading, ...]
    receiver: str = ""
    listened: Listened = "all"
    connected: str = ""  # a BSSID
    stats: LinkStats = NO_STATS


class AccessPoint(NamedTuple):
    """What is known of one BSSID: heard by a survey, or listed in aps.csv."""

    bssid: str
    ssid: str = ""
    frequency_mhz: int = 0
    position: tuple[float, float] | None = None
    floor: int = 0
    name: str = ""
    width_mhz: int = 0


class Plan(NamedTuple):
    """The rows of planned.csv, by id."""

    rows: Mapping[str, AccessPoint]
    has_floors: bool = True  # or else their floors are to be told from the survey


def unheard_of(listed: Mapping[str, AccessPoint], heard: Collection[str]) -> list[AccessPoint]:
    """The rows of aps.csv that match none of these BSSIDs."""
    return [ap for key, ap in listed.items() if key not in heard and not find_listed({key: ap}, heard)]


def find_listed(listed: Mapping[str, AccessPoint], bssids: Iterable[str]) -> dict[str, AccessPoint]:
    """What aps.csv says of each of these that it lists. Its own row wins, then the longest wildcard."""
    patterns = sorted((key for key in listed if "*" in key or "?" in key), key=len, reverse=True)
    keys = {
        bssid: bssid if bssid in listed else next((key for key in patterns if fnmatchcase(bssid, key)), None)
        for bssid in bssids
    }
    return {bssid: listed[key]._replace(bssid=bssid) for bssid, key in keys.items() if key}
