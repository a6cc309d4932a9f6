"""The ground that advice is about: every floor's nodes in one row, and how each radio is heard there."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from indoor_rem.analysis.lattice import Lattice
from indoor_rem.analysis.views import View
from indoor_rem.core import AccessPoint
from indoor_rem.core.grid import SILENT_DBM
from indoor_rem.core.scan import HIDDEN
from indoor_rem.mapping.tile import AUDIBLE
from indoor_rem.propagation.model import SiteModel
from indoor_rem.propagation.sources import Source

ANSWERS_AT_A_TIME = 2_000_000


class Ground:
    def __init__(self, model: SiteModel, views: Sequence[View]) -> None:
        """`views` has one for each floor, all of one network and band."""
        self.model, self.views = model, views
        self.lattices = {view.floor: Lattice(view) for view in views}
        self.points = np.vstack([lattice.points for lattice in self.lattices.values()])
        self.floors = np.repeat(list(self.lattices), [len(each.points) for each in self.lattices.values()])
        self.areas = np.concatenate([each.areas(each.surveyed) for each in self.lattices.values()])

    @cached_property
    def radios(self) -> list[AccessPoint]:
        """A BSSID for each radio that is the network's, or that may contend with those."""
        radio_map, shown = self.model.radio_map, set(self.views[0].coverage.bssids)
        numbers, absent, radios = radio_map.radios, radio_map.absent, dict[object, AccessPoint]()
        for ap in sorted(radio_map.aps.values(), key=lambda ap: ap.bssid not in shown):
            if (ap.bssid in shown or ap.frequency_mhz) and not (
                ap.bssid in absent or ap.bssid.startswith(HIDDEN)
            ):
                radios.setdefault(numbers[ap.bssid] if ap.frequency_mhz else ap.bssid, ap)
        return list(radios.values())

    @cached_property
    def measured(self) -> np.ndarray:
        """(radios, nodes) in dBm."""
        bssids, parts = [ap.bssid for ap in self.radios], []
        for floor, lattice in self.lattices.items():
            for points in np.array_split(
                lattice.points, 1 + len(lattice.points) * len(bssids) // ANSWERS_AT_A_TIME
            ):
                dbm, _, heard = self.model.radio_map.predict(points, floor, bssids)
                parts.append(np.where(heard >= AUDIBLE, dbm, np.float32(SILENT_DBM)).T)
        return np.hstack(parts)

    def predicted(
        self, devices: Sequence[Sequence[Source]], nodes: np.ndarray, faintest_dbm: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """(devices, nodes): each one's loudest radio, out to about `faintest_dbm`, and its deviation."""
        dbm = np.full((len(devices), len(nodes)), SILENT_DBM, np.float32)
        deviations, reach_m = np.ones_like(dbm), self.model.reach_m(faintest_dbm)
        for floor in self.lattices:
            rows = [row for row, radios in enumerate(devices) if radios[0].floor == floor]
            columns = np.flatnonzero(self.floors[nodes] == floor)
            if rows and len(columns):
                points = self.points[nodes[columns]]
                levels = self.model.levels([radio for row in rows for radio in devices[row]], points, reach_m)
                firsts = np.cumsum([0, *(len(devices[row]) for row in rows[:-1])])
                dbm[np.ix_(rows, columns)] = np.maximum.reduceat(levels, firsts)
                deviations[np.ix_(rows, columns)] = self.model.deviations(
                    [devices[row][0] for row in rows], points
                )
        return dbm, deviations
