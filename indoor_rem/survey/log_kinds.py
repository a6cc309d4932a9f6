"""What a long table logs, when it does not say: scans, the connected AP, or single packets."""

import logging
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from indoor_rem.core import Survey
from indoor_rem.core.scan import HIDDEN, LINK, PACKET

log = logging.getLogger(__name__)

PLACEHOLDERS = {"00:00:00:00:00:00", "ff:ff:ff:ff:ff:ff", "-", "?", "n/a", "na", "nan", "none", "null"}
PLACEHOLDERS |= {"redacted", "hidden", "unknown", "unknown bssid", "not-associated"}
ANDROID_PLACEHOLDER = "02:00:00:00:00:00"  # a real address too, where there are others
ONE_READING_SHARE = 0.9  # of the scans; in a log of the link, a roam may put two rows at one moment
# A scan hears a loud AP again if the last one did, close by. A packet says nothing of the next.
LOUD_DBM, CLOSE_M, FEWEST_LOUD, RECURRING_SHARE = -70.0, 2.0, 30, 0.35


def hide_placeholders(readings: np.ndarray, path: Path) -> np.ndarray:
    """Give each row whose address was withheld a stand-in, one for each network. Returns their mask."""
    named = set(readings["bssid"][~np.isnan(readings["rssi_dbm"])])
    found = {name for name in named if name.strip("<>()[]") in PLACEHOLDERS} | (
        {ANDROID_PLACEHOLDER} & named if len(named) == 1 else set()
    )
    is_hidden = pd.Index(readings["bssid"]).isin(found) if found else np.zeros(len(readings), bool)
    if found:
        log.warning(
            "%s: %s is a placeholder that may stand for several APs, so no AP is listed for it",
            path,
            min(found),
        )
        readings["bssid"][is_hidden] = stand_ins(readings["ssid"][is_hidden])
    return is_hidden


def stand_ins(ssids: np.ndarray) -> list[str]:
    names = {ssid: f"{HIDDEN}{zlib.crc32(ssid.encode()):08x}" for ssid in set(ssids)}
    return [names[ssid] for ssid in ssids]


def kind_of(survey: Survey, path: Path) -> str:
    """The `listened` of all its samples."""
    readings = survey.readings
    counts = np.bincount(readings["sample"], minlength=len(survey))
    is_single = np.mean(counts[counts > 0] == 1) >= ONE_READING_SHARE if len(readings) else False
    stream = pd.DataFrame(
        {"ap": pd.factorize(readings["bssid"])[0], "by": survey.samples["receiver"][readings["sample"]]}
    )
    steps = stream.groupby("by")["ap"].diff().dropna()
    if (
        len(steps)
        and (steps != 0).mean() > 0.5
        and (is_single or _seldom_recur(survey, stream["ap"].to_numpy()))
    ):
        kind, what = PACKET, "another AP on most rows, so each is taken as one packet, and no AP as silent"
    elif is_single:
        kind, what = LINK, "one AP in each scan, so they are taken as readings of the link"
    else:
        return "all"
    log.warning("%s has %s; if they are full scans, add a column listened that says all", path, what)
    return kind


def _seldom_recur(survey: Survey, aps: np.ndarray) -> bool:
    owners = survey.readings["sample"].astype(np.int64)
    is_close = np.append(np.hypot(*np.diff(survey.positions, axis=0).T) <= CLOSE_M, False)
    is_close[:-1] &= (np.diff(survey.samples["stamp"]) < 10) & (
        survey.samples["receiver"][1:] == survey.samples["receiver"][:-1]
    )
    keys = owners * (aps.max() + 1) + aps
    loud = keys[(survey.readings["rssi_dbm"] >= LOUD_DBM) & is_close[owners]]
    return len(loud) >= FEWEST_LOUD and np.isin(loud + aps.max() + 1, keys).mean() < RECURRING_SHARE
