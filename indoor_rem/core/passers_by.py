"""Keeps passing phones and cars out of a map, where each would count as an AP for good.

The survey stores them all. The more APs a map has, the more a further BSSID must show to be let in.
"""

from collections import Counter
from collections.abc import Collection

from indoor_rem.core.survey import Survey

ROOM = 4_000  # up to this many BSSIDs, every one is an AP
FEWEST_READINGS, DOUBLING = (
    5,
    1_000,
)  # then it takes this many readings, twice as many for each such further APs
MOST = 60_000  # even of the site's own; an AP's number has 16 bits


class PassersBy:
    def __init__(self, own: Collection[str] = ()) -> None:
        """The BSSIDs in `own`, and those of a network that a receiver was connected to, need show nothing."""
        self._own, self._own_networks = set(own), set[str]()
        self._admitted: set[str] = set()
        self._waiting: Counter[str] = Counter()  # the readings of the others

    def __len__(self) -> int:
        return len(self._waiting)

    def without(self, survey: Survey) -> Survey:
        """These further samples, without the readings of passers-by."""
        readings = survey.readings
        bssids = readings["bssid"].tolist()
        held = set(survey.samples["connected"].tolist()) - self._own - {""}
        new = set(bssids) - self._admitted
        networks = dict(zip(bssids, readings["ssid"].tolist(), strict=True)) if new or held else {}
        self._own |= held & networks.keys()
        self._own_networks |= {networks[bssid] for bssid in held & networks.keys()} - {""}
        if not self._waiting and len(self._admitted) + len(new) <= ROOM:
            self._admitted |= new
            return survey

        self._waiting.update(filter(new.__contains__, bssids))
        for bssid in sorted(new, key=lambda bssid: (-self._waiting[bssid], bssid)):
            is_own = bssid in self._own or networks[bssid] in self._own_networks
            needed = FEWEST_READINGS * 2 ** (max(len(self._admitted) - ROOM, 0) / DOUBLING)
            if len(self._admitted) < MOST and (is_own or self._waiting[bssid] >= needed):
                self._admitted.add(bssid)
                del self._waiting[bssid]
        return survey.of_aps(self._admitted & set(bssids))
