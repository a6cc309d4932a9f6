"""The radio map's predictions at every place, tabulated so that a scan costs only look-ups."""

from collections.abc import Mapping

import numpy as np

from indoor_rem.core import AccessPoint, FloorPlan, Survey
from indoor_rem.locating.ground import Ground
from indoor_rem.mapping.radio_map import RadioMap

MAX_HEARD = 0.9  # any AP may be missed or switched off


class Fingerprints:
    """`dbm`, `sharpness` (1 / std), `heard` and `log_silent`, each [AP, place]."""

    def __init__(
        self,
        survey: Survey,
        floor_plans: Mapping[int, FloorPlan] | None,
        ap_positions: Mapping[str, AccessPoint] | None,
        seed: int,
    ) -> None:
        self._floor_plans = dict(floor_plans or {})
        self._map = RadioMap(survey, ap_positions=ap_positions, seed=seed)
        self._samples = len(survey)
        self._tabulate()

    def learn(self, survey: Survey) -> None:
        self._map.add(survey)
        self._samples += len(survey)
        if self._samples > 1.1 * self._tabulated:
            self._tabulate()

    def _tabulate(self) -> None:
        self._tabulated = self._samples
        surveyed = {floor: self._map.sample_positions(floor) for floor in self._map.floors}
        self.ground = Ground(surveyed, self._floor_plans)
        aps = self._map.aps
        self.rows = {bssid: row for row, bssid in enumerate(aps)}
        self.frequencies = np.array([ap.frequency_mhz for ap in aps.values()])
        table = np.empty((4, len(aps), len(self.ground)), np.float32)
        for floor in surveyed:
            places = np.flatnonzero(self.ground.floors == floor)
            dbm, std, heard = self._map.predict(self.ground.xy[places], floor, list(aps))
            heard = heard * MAX_HEARD
            table[:, :, places] = dbm.T, 1 / std.T, heard.T, np.log1p(-heard.T)
        self.dbm, self.sharpness, self.heard, self.log_silent = table
