"""The radios that the model learns from: those whose position was given or could be estimated."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from indoor_rem.core import AccessPoint
from indoor_rem.core.arrays import NONE
from indoor_rem.core.scan import band_of
from indoor_rem.mapping.radio_map import RadioMap

SAME_DEVICE_M = 1.5  # estimated positions that are this close are one device's
# An AP that is never heard within this of the loudest is behind a ceiling or an outer wall.
HIDDEN_DB, PEAK_CELLS = 10.0, 5
UNTUNED_RADIOS = 2  # that a device is taken to have, where no frequency tells its BSSIDs apart


class Source(NamedTuple):
    """One radio at one place, surveyed or planned."""

    floor: int
    x: float
    y: float
    band: str = ""
    device: int = NONE  # that it is, or was before it was moved
    is_foreign: bool = False  # of another network, or not really on this floor: it may be louder or quieter
    bssid: str = ""

    @property
    def place(self) -> np.ndarray:
        return np.array([self.x, self.y])


def placed_devices(radio_map: RadioMap) -> list[list[AccessPoint]]:
    """Each device's BSSIDs, the most read first, all at one position. That is None where it is unknown."""
    placed, aps, counts = radio_map.ap_positions(), radio_map.aps, radio_map.reading_counts
    boxes: dict[int, list[AccessPoint]] = {}
    for bssid, box in sorted(radio_map.devices.items(), key=lambda item: -counts[item[0]]):
        if bssid not in radio_map.absent:
            boxes.setdefault(box, []).append(aps[bssid])
    devices = []
    for own in boxes.values():
        known = [ap for ap in own if ap.position] or [placed[ap.bssid] for ap in own if ap.bssid in placed]
        if known:
            x, y = np.median([ap.position for ap in known if ap.floor == known[0].floor], axis=0).tolist()
            own = [ap._replace(position=(x, y), floor=known[0].floor) for ap in own]
        devices.append(own)
    return devices


def sources_of(radio_map: RadioMap, devices: list[list[AccessPoint]], network: str | None) -> list[Source]:
    """A radio's further BSSIDs would only repeat its rays, so they are left out."""
    sources: list[Source] = []
    taken: Counter[tuple[int, str]] = Counter()
    aps = radio_map.aps
    for device, own in enumerate(devices):
        floor, position = own[0].floor, own[0].position
        if position is None or floor not in radio_map.floors:
            continue
        if not any(aps[ap.bssid].position for ap in own):
            near = (s for s in sources if s.floor == floor and np.hypot(*s.place - position) < SAME_DEVICE_M)
            device = next((source.device for source in near), device)
        is_foreign = network is not None and all(ap.ssid != network for ap in own)
        for ap in own:
            taken[device, (band := band_of(ap.frequency_mhz))] += 1
            if taken[device, band] <= (1 if band else UNTUNED_RADIOS):
                sources.append(Source(floor, *position, band, device, is_foreign, ap.bssid))
    peaks: dict[int, float] = {}
    for source in sources:
        loudest = np.sort(radio_map.heard([source.bssid], source.floor).dbm)[-PEAK_CELLS:]
        if len(loudest) and not source.is_foreign:
            peaks[source.device] = max(peaks.get(source.device, -np.inf), loudest.mean())
    given = {source.device for source in sources if aps[source.bssid].position}
    hidden = {device for device, dbm in peaks.items() if dbm < max(peaks.values()) - HIDDEN_DB} - given
    return [source._replace(is_foreign=True) if source.device in hidden else source for source in sources]
