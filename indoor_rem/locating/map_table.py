"""The radio map's predictions at every place, tabulated so that a scan costs only look-ups."""

from collections.abc import Mapping

import numpy as np

from indoor_rem.core import AccessPoint, FloorPlan, RemError, Survey
from indoor_rem.core.arrays import with_room
from indoor_rem.core.grid import SILENT_DBM
from indoor_rem.core.pieces import Pieces
from indoor_rem.locating.lattice import USUAL_PLACES, Lattice
from indoor_rem.locating.redundancy import Redundancy
from indoor_rem.mapping.radio_map import RadioMap

MAX_PLACES = 25_000
MAX_ENTRIES = 20_000_000  # of (AP, place), 16 bytes each
MAX_HEARD = 0.9  # any AP may be missed, or switched off
# Missing an AP counts in full where it is this loud, and e times as much for each MISSED_LOUD_DB above.
MISSED_DBM, MISSED_LOUD_DB = -80.0, 30.0
NEVER_HEARD = np.array([[SILENT_DBM], [0.1], [0.0], [0.0]])
ENTRIES_A_CALL = 1_500_000  # bounds the memory of a prediction

ROOM_TO_GROW = 1.5  # the lattice is laid anew once it has grown by this much
REFRESH_PLACES, REFRESH_PLACES_A_SAMPLE = 100, 10  # predicted again by one `learn`, beside any new ones
TOUCHED_M, TOUCHED_STALENESS = 2.0, 100.0  # places this near a new sample go to the front of the queue


class MapTable:
    """Tables over [AP, place]; `rows` gives each BSSID's row, which never changes."""

    _table: np.ndarray
    _staleness: np.ndarray
    _room: float  # for places

    def __init__(
        self,
        survey: Survey,
        floor_plans: Mapping[int, FloorPlan] | None,
        ap_positions: Mapping[str, AccessPoint] | None,
        seed: int,
        most_places: int = MAX_PLACES,
    ) -> None:
        self._max_places = most_places
        self._all_silent: np.ndarray | None = None
        self._map = RadioMap.of_pieces(
            Pieces.of(survey), floor_plans=floor_plans, ap_positions=ap_positions, seed=seed
        )
        self.rows: dict[str, int] = {}
        self._list_aps()
        if not self.rows:
            raise RemError("the survey has heard no AP, so there is nothing to locate by")
        self._lay_out()
        self.redundancy = Redundancy()
        self._note_errors(survey)

    def levels(self, rows: np.ndarray, places: np.ndarray | None = None) -> list[np.ndarray]:
        """The dBm, 1 / std and chance of being heard of those APs, at every place or at `places`.

        `places` has one row for all the APs, or a row for each.
        """
        if places is None:
            return [self._table[rows, layer, : len(self.lattice)] for layer in range(3)]
        _, layers, width = self._table.shape
        flat = rows[:, None] * (layers * width) + places
        return [self._table.ravel()[layer * width :].take(flat) for layer in range(3)]

    def heard_at(self, place: int) -> np.ndarray:
        """Every AP's chance of being heard there."""
        return self._table[: len(self.rows), 2, place]

    @property
    def log_silent(self) -> np.ndarray:
        """[AP, place]: the log of the chance that a scan of its channel misses it, weighted by its level."""
        return self._table[: len(self.rows), 3, : len(self.lattice)]

    def silence(self, weights: np.ndarray) -> np.ndarray:
        """The sum of `log_silent` over the APs, by these weights and by each one's share of the evidence."""
        shares, usual = self.redundancy.overall_shares(len(self.rows)), np.float32(np.median(weights))
        others = np.flatnonzero(weights.astype(np.float32) != usual)
        if 4 * len(others) > len(weights):
            return (weights * shares).astype(np.float32) @ self.log_silent
        # Most APs of a large site are silent alike in any scan, so their sum is kept.
        if self._all_silent is None:
            self._all_silent = shares @ self.log_silent
        changes = ((weights[others] - usual) * shares[others]).astype(np.float32)
        return np.minimum(usual * self._all_silent + changes @ self.log_silent[others], 0)

    def learn(self, survey: Survey) -> None:
        """Costs in proportion to the new samples: the places next to them first, then the stalest."""
        redrawn, self._all_silent = self._map.redrawn.copy(), None
        self._map.add(survey)
        if not len(survey):
            if survey.slam_maps:
                self.lattice.grow(self._surveyed())  # no new places, but other walls among them
            return
        self._list_aps()
        lattice = self.lattice
        lattice.grow(self._surveyed())
        if len(lattice) > self._room or len(lattice) > ROOM_TO_GROW * self._most_places():
            self._lay_out()
        else:
            self._refresh(survey)
            if changed := list(self._map.redrawn - redrawn):
                self._predict(np.arange(len(lattice)), changed)
        self._note_errors(survey)

    def _refresh(self, survey: Survey) -> None:
        lattice = self.lattice
        self._table = with_room(self._table, len(self.rows), NEVER_HEARD)
        if (width := self._table.shape[2]) < len(lattice):  # only a map that learns needs room to grow
            self._table = np.pad(self._table, [(0, 0), (0, 0), (0, int(self._room) - width)])
        new = len(lattice) - len(self._staleness)
        self._staleness = np.append(self._staleness + 1, np.full(new, np.inf))
        is_placed = np.isfinite(survey.positions).all(axis=1)
        touched = lattice.within(TOUCHED_M, survey.positions[is_placed], survey.samples["floor"][is_placed])
        self._staleness[touched] += TOUCHED_STALENESS
        count = new + REFRESH_PLACES + REFRESH_PLACES_A_SAMPLE * len(survey)
        self._predict(np.argsort(-self._staleness, kind="stable")[:count])

    def _note_errors(self, survey: Survey) -> None:
        readings = survey.readings
        rows = np.array([self.rows.get(bssid, -1) for bssid in readings["bssid"]], int)
        xy = np.column_stack([readings["x"], readings["y"]])
        usable = (rows >= 0) & np.isfinite(xy.sum(axis=1) + readings["rssi_dbm"])
        rows, samples = rows[usable], readings["sample"][usable]
        places = self.lattice.nearest(xy[usable], survey.samples["floor"][samples])
        dbm, sharpness, _ = (layer[:, 0] for layer in self.levels(rows, places[:, None]))
        self.redundancy.add(len(self.rows), rows, samples, readings["rssi_dbm"][usable] - dbm, 1 / sharpness)

    def _list_aps(self) -> None:
        aps, self.absent = self._map.aps, self._map.absent
        for bssid in aps:
            self.rows.setdefault(bssid, len(self.rows))
        self.frequencies = np.array([aps[bssid].frequency_mhz for bssid in self.rows])

    def _surveyed(self) -> dict[int, np.ndarray]:
        return {floor: self._map.sample_positions(floor) for floor in self._map.floors}

    def _most_places(self) -> int:
        return min(self._max_places, MAX_ENTRIES // len(self.rows))

    def _lay_out(self) -> None:
        self.lattice = Lattice(self._surveyed(), self._map.floor_plans, self._most_places())
        self._table = np.empty((len(self.rows), 4, len(self.lattice)), np.float32)
        self._room = ROOM_TO_GROW * max(len(self.lattice), min(USUAL_PLACES, self._most_places()))
        self._staleness = np.zeros(len(self.lattice))
        self._predict(np.arange(len(self.lattice)))

    def _predict(self, places: np.ndarray, bssids: list[str] | None = None) -> None:
        """By default, for every AP."""
        if bssids is None:
            bssids, self._staleness[places] = list(self.rows), 0
        rows = np.array([self.rows[bssid] for bssid in bssids])[:, None]
        floors = self.lattice.floors[places]
        for floor in np.unique(floors).tolist():
            here = places[floors == floor]
            for part in np.array_split(here, len(here) * len(bssids) // ENTRIES_A_CALL + 1):
                dbm, std, heard = self._map.predict(self.lattice.xy[part], floor, bssids)
                heard = heard * MAX_HEARD
                silent = np.log1p(-heard) * np.exp((dbm - MISSED_DBM) / MISSED_LOUD_DB)
                for layer, values in enumerate([dbm, 1 / std, heard, silent]):
                    self._table[rows, layer, part] = values.T
