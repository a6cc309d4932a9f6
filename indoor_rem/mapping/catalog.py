"""Who was heard, and by whom: APs, their networks, and receivers."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from indoor_rem.core import AccessPoint, RemError, Survey
from indoor_rem.core.arrays import NONE
from indoor_rem.core.channels import span_of
from indoor_rem.core.scan import band_of, find_listed
from indoor_rem.mapping.devices import device_keys, offer

MAX_RECEIVERS = 4_096


class Catalog:
    """Numbers the APs and receivers in the order they appear."""

    def __init__(self, listed: Mapping[str, AccessPoint]) -> None:
        self.aps: dict[str, AccessPoint] = {}
        self.bssids: list[str] = []
        self.receivers: dict[str, int] = {}
        self.frequencies = np.empty(0, int)
        self.spans_mhz = np.empty((0, 2), int)
        self.readings = np.empty(0, int)  # of each AP
        self.radios = np.empty(0, int)  # a number that the BSSIDs of one radio share
        self.offsets = np.empty(0)  # dB, of each receiver
        self.is_absent = np.empty(0, bool)  # of each AP: it is gone, or it travels with the receiver
        self.has_scans = False  # or else only link readings
        self.revision = 0  # counts the times that an AP's SSID, frequency or device turned out to be another
        self._devices = self._offers = np.empty(0, int)
        self._twins: dict[int, list[int]] = {}
        self._listed = dict(listed)
        self._numbers: dict[str, int] = {}
        self._travellers: set[str] = set()
        self._connections: Counter[str] = Counter()

    def add(self, survey: Survey) -> tuple[np.ndarray, np.ndarray]:
        """The number of each reading's AP, and of each sample's receiver."""
        readings, samples = survey.readings, survey.samples
        bssids, receivers = readings["bssid"].tolist(), samples["receiver"].tolist()
        new_aps = sorted(set(bssids) - self._numbers.keys())
        new_receivers = sorted(set(receivers) - self.receivers.keys())
        if len(self.receivers) + len(new_receivers) > MAX_RECEIVERS:
            raise RemError(f"the survey has more than {MAX_RECEIVERS} receivers; map it in parts")
        listed = find_listed(self._listed, new_aps) if self._listed and new_aps else {}
        for bssid in new_aps:
            self._numbers[bssid] = len(self.bssids)
            self.bssids.append(bssid)
            self.aps[bssid] = listed.get(bssid, AccessPoint(bssid))
        for receiver in new_receivers:
            self.receivers[receiver] = len(self.receivers)
        self.offsets = np.append(self.offsets, np.zeros(len(new_receivers)))
        self.is_absent = np.append(self.is_absent, np.zeros(len(new_aps), bool))
        self.has_scans = self.has_scans or not survey.is_link.all()
        numbers = self.numbers(bssids)
        self.readings = np.append(self.readings, np.zeros(len(new_aps), int)) + np.bincount(
            numbers, minlength=len(self.bssids)
        )
        changed = self._describe(numbers, readings)
        if changed or new_aps:
            self.frequencies = np.array([ap.frequency_mhz for ap in self.aps.values()], int)
            self._devices = _labels(device_keys(self.aps.values()))
            self._offers = _labels(map(offer, self.aps.values()))
            self.spans_mhz = np.array([span_of(ap.frequency_mhz, ap.width_mhz) for ap in self.aps.values()])
            self.radios = _labels(_radios(self.aps.values(), self._devices))
        self.revision += not changed.issubset(new_aps)
        connections = Counter(samples["connected"].tolist())
        self._connections.update({b: scans for b, scans in connections.items() if b in self._numbers})
        return numbers, np.array([self.receivers[name] for name in receivers], int)

    def set_absent(self, gone: set[int], travelling: set[int]) -> None:
        self._travellers = {self.bssids[ap] for ap in travelling}
        self.is_absent = np.zeros(len(self.bssids), bool)
        self.is_absent[list(gone | travelling)] = True

    def set_twins(self, twins: dict[int, list[int]]) -> None:
        """For each AP, those that are on its device whatever their addresses."""
        self.revision += twins != self._twins
        self._twins = twins

    def numbers(self, bssids: Sequence[str]) -> np.ndarray:
        try:
            return np.fromiter(map(self._numbers.__getitem__, bssids), int, len(bssids))
        except KeyError as error:
            raise RemError(f"the survey has no AP called {error}") from None

    @property
    def default_network(self) -> str | None:
        """The SSID that the receivers were connected to most, but for a hotspot that they carried."""
        scans: Counter[str] = Counter()
        for bssid, count in self._connections.items():
            if bssid not in self._travellers:
                scans[self.aps[bssid].ssid] += count
        return next((ssid for ssid, _ in scans.most_common() if ssid), None)

    def was_held(self, bssids: Collection[str]) -> bool:
        """Whether the robots' links were to any of these, as far as is known."""
        return not self._connections or any(bssid in self._connections for bssid in bssids)

    def bssids_of(self, network: str | None, band: str) -> list[str]:
        return sorted(
            ap.bssid
            for ap in self.aps.values()
            if network in (None, ap.ssid)
            and (not band or band == band_of(ap.frequency_mhz))
            and ap.bssid not in self._travellers
        )

    def is_fallback(self, ap: int, others: np.ndarray) -> np.ndarray:
        """Which of `others` seem to be on another device than `ap`, so that a client could roam to them."""
        is_same_offer = (self._offers[others] == self._offers[ap]) & (others != ap)
        own = self._devices[[ap, *self._twins.get(ap, ())]]
        return is_same_offer | (self._devices[others, None] != own).all(axis=1)

    def boxes(self) -> np.ndarray:
        """For each AP, a number that those of one device share."""
        boxes = self._devices.copy()
        for ap, twins in self._twins.items():
            boxes[np.isin(boxes, boxes[twins])] = boxes[ap]
        return boxes

    def _describe(self, numbers: np.ndarray, readings: np.ndarray) -> set[str]:
        """Keep each AP's latest SSID and channel. Returns the BSSIDs of those that changed."""
        changed = set()
        for field, unknown in (("ssid", ""), ("frequency_mhz", 0), ("width_mhz", 0)):
            told = np.flatnonzero(readings[field] != unknown)
            latest = np.full(len(self.bssids), NONE)
            latest[numbers[told]] = told
            latest = latest[latest != NONE]
            for number, value in zip(numbers[latest].tolist(), readings[field][latest].tolist(), strict=True):
                ap = self.aps[self.bssids[number]]
                if getattr(ap, field) != value:
                    self.aps[ap.bssid] = ap._replace(**{field: value})
                    changed.add(ap.bssid)
        return changed


def _radios(aps: Collection[AccessPoint], devices: np.ndarray) -> Iterator[Hashable]:
    """A radio offers a network once, so a further BSSID that offers it is a further radio."""
    offered: Counter[Hashable] = Counter()
    for ap, device in zip(aps, devices.tolist(), strict=True):
        offered[key := (device, ap.frequency_mhz, offer(ap))] += 1
        yield device, ap.frequency_mhz, offered[key]


def _labels(keys: Iterable[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)
