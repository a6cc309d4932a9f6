"""The radio map of a site, kept up to date as samples arrive."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from indoor_rem.core import AccessPoint, FloorPlan, FloorPlans, Grid, RemError, Survey
from indoor_rem.core.limits import MAX_COORDINATE_M, MAX_DBM, MIN_DBM
from indoor_rem.core.passers_by import PassersBy
from indoor_rem.core.pieces import Pieces
from indoor_rem.core.scan import BANDS, HIDDEN
from indoor_rem.mapping.catalog import Catalog
from indoor_rem.mapping.changes.change import Change
from indoor_rem.mapping.changes.history import FalseAlarm, History
from indoor_rem.mapping.changes.stretch import numbered
from indoor_rem.mapping.changes.unrenewed import Unrenewed
from indoor_rem.mapping.collapses import Collapses
from indoor_rem.mapping.devices import find_twins
from indoor_rem.mapping.field import Field, Prediction
from indoor_rem.mapping.link_pool import LinkPool, link_columns
from indoor_rem.mapping.offsets import estimate_offsets
from indoor_rem.mapping.overview import Overview
from indoor_rem.mapping.painter import Coverage, Painter
from indoor_rem.mapping.tile_cache import TileCache

__all__ = ["Coverage", "Prediction", "RadioMap"]

log = logging.getLogger(__name__)

MOST_MOVED_SHARE = 0.05  # of the samples; the search for changes still has them at their old places
OFFSET_GROWTH = 1.1  # offsets are estimated again when a receiver's samples have grown by this much
OFFSET_STEP_DB = 0.3  # a smaller change is not worth redrawing every floor
TWINS_GROWTH = 1.2  # levels are searched for devices again when the ground heard has grown by this much
TWINS_LOUD_DBM, TWINS_FAINTEST_DBM = -65.0, -80.0  # of the APs that are searched, and of their levels
# An AP is placed only if it was heard this loud, and both its doubt and the survey come within this.
NEARBY_DBM, MAX_DOUBT_M = -60.0, 4.0


class Heard(NamedTuple):
    """Each has a row for each cell, AP and receiver."""

    ap: np.ndarray  # an index into the BSSIDs that were asked for
    places: np.ndarray
    dbm: np.ndarray  # without glitches and the receiver's offset
    readings: np.ndarray


class RadioMap:
    """Levels, their uncertainty and audibility, for every AP and floor. Use it from one thread."""

    def __init__(
        self,
        survey: Survey | None = None,
        *,
        resolution: float = 0.1,
        floor_plans: Mapping[int, FloorPlan] | None = None,
        ap_positions: Mapping[str, AccessPoint] | None = None,
        seed: int = 0,
        false_alarms: Collection[FalseAlarm] = (),
    ) -> None:
        """A floor that is given no plan takes the SLAM maps that come with its samples."""
        if not 0 < resolution < math.inf:
            raise RemError(f"the resolution is {resolution}; it must be a positive number of metres")
        self._resolution, self._seed = resolution, seed
        self.floor_plans = FloorPlans(given=floor_plans)
        self._catalog = Catalog(ap_positions or {})
        self._history = History(self._catalog, false_alarms)
        self._passers_by = PassersBy(ap_positions or ())
        self._moved = 0  # samples
        self._since: dict[int, int] = {}  # the history's, as far as the fields have followed it
        self.redrawn: Counter[str] = Counter()  # for each BSSID, the times that its whole map was replaced
        self._unrenewed: dict[int, Unrenewed] = {}
        self._fields: dict[int, Field] = {}
        self._collapses = Collapses()
        self._links: dict[int, LinkPool] = {}
        self._tiles: dict[int, TileCache] = {}
        self._painters: dict[int, Painter] = {}
        self._scans = self._scans_at_offsets = np.zeros(0, int)  # of each receiver
        self._twins_due = 0.0
        if survey is not None:
            self.add(survey)

    @classmethod
    def of_pieces(
        cls, pieces: Pieces, each_piece: Callable[["RadioMap", Survey], object] | None = None, **options: Any
    ) -> "RadioMap":
        """Of a survey that need not fit in memory. `each_piece` is called after each is added."""
        radio_map = cls(**options)
        for piece in pieces.by_date():
            radio_map.add(piece)
            if each_piece:
                each_piece(radio_map, piece)
        if false_alarms := radio_map._history.false_alarms:
            radio_map = cls(**options, false_alarms=false_alarms)
            for piece in pieces.by_date():
                radio_map.add(piece)
            radio_map._history.false_alarms.clear()
        return radio_map

    def add(self, survey: Survey) -> None:
        """Take in further samples, few or many."""
        survey = self._passers_by.without(_plausible(survey))
        self.floor_plans.add(survey)
        if not len(survey):
            return
        are_levels = self._collapses.are_levels(survey)
        if are_levels.any():
            self._add_levels(survey if are_levels.all() else survey.select(are_levels))
        self._add_links(survey, are_levels, 1)

    def move(self, before: Survey, after: Survey) -> bool:
        """Give samples that were added their corrected places, as after a loop closure.

        False if the map has to be made anew instead: too much has moved, or an AP has changed since.
        """
        self._moved += len(before)
        earliest = before.samples["stamp"].min(initial=np.inf)
        if (
            self._moved > MOST_MOVED_SHARE * self._scans.sum()
            or len(self._passers_by)
            or not all(change.since < earliest for change in self.changes)
        ):
            return False
        are_levels = self._collapses.were_levels(before)
        for survey, sign in ((after, 1), (before, -1)):
            levels = survey.select(are_levels)
            receivers = np.array([self._catalog.receivers[name] for name in levels.samples["receiver"]], int)
            stretch = numbered(levels, self._catalog.numbers(levels.readings["bssid"].tolist()), receivers)
            for floor in set(stretch.samples["floor"].tolist()):
                change = self._fields[floor].add if sign > 0 else self._fields[floor].remove
                self._tiles[floor].invalidate_near(change(*stretch.on_floor(floor)))
            if sign > 0:
                self._history.log.move(stretch)
            self._add_links(survey, are_levels, sign)
        return True

    def _add_links(self, survey: Survey, are_levels: np.ndarray, sign: int) -> None:
        columns, floors = link_columns(survey, are_levels), survey.samples["floor"]
        for floor in self._fields.keys() & set(floors.tolist()):
            rows = floors == floor
            own = {name: column[rows] for name, column in columns.items()}
            self._links[floor].add(survey.positions[rows], own, sign)
            if (others := rows & ~are_levels).any():
                self._tiles[floor].invalidate_near(survey.positions[others])

    def _add_levels(self, survey: Survey) -> None:
        catalog = self._catalog
        had_scans = catalog.has_scans
        aps, receivers = catalog.add(survey)
        new = self._history.add(survey, aps, receivers)
        for floor in np.unique(new.samples["floor"]).tolist():
            if floor not in self._fields:
                self._fields[floor] = Field(floor, catalog, self._seed, self.floor_plans)
                self._tiles[floor] = TileCache(self._fields[floor], catalog, self._resolution)
                self._unrenewed[floor] = Unrenewed(self._fields[floor].pool)
                self._links[floor] = LinkPool(self._fields[floor].squared_ways)
            samples, readings = new.on_floor(floor)
            self._tiles[floor].invalidate_near(self._fields[floor].add(samples, readings))
            self._unrenewed[floor].renew(samples["place"])
        has_changed = self._follow_changes()
        if self._update_offsets(receivers, has_changed) or has_changed or catalog.has_scans != had_scans:
            for floor, tiles in self._tiles.items():
                self._fields[floor].forget_trends()
                tiles.clear()

    @property
    def changes(self) -> list[Change]:
        """What has happened to the APs, oldest first."""
        return self._history.changes

    @property
    def lacks_samples(self) -> bool:
        """True once further driving has disproved a change: a new map would keep that AP's older samples."""
        return bool(self._history.false_alarms)

    @property
    def travellers(self) -> list[str]:
        """The BSSIDs that travel with a receiver, sorted. They are in no layer."""
        return self._history.travellers

    @property
    def absent(self) -> frozenset[str]:
        """The BSSIDs that are gone or that travel. They stay in `aps`, and are heard nowhere."""
        return self._history.absent

    @property
    def wild_samples(self) -> dict[int, int]:
        """For each floor, how many samples lie so far from the rest that no layer shows them."""
        return {floor: int(f.pool.samples[~f.pool.is_real].sum()) for floor, f in self._fields.items()}

    @property
    def passers_by(self) -> int:
        """How many BSSIDs were heard too seldom to count as APs, on a site that has thousands."""
        return len(self._passers_by)

    @property
    def reading_counts(self) -> dict[str, int]:
        return dict(zip(self._catalog.bssids, self._catalog.readings.tolist(), strict=True))

    @property
    def floors(self) -> list[int]:
        return sorted(self._fields)

    @property
    def aps(self) -> dict[str, AccessPoint]:
        """Every AP that was heard, sorted by BSSID."""
        return dict(sorted(self._catalog.aps.items()))

    @property
    def devices(self) -> dict[str, int]:
        """For each BSSID, a number that those of one device share."""
        self._update_twins()
        return dict(zip(self._catalog.bssids, self._catalog.boxes().tolist(), strict=True))

    @property
    def radios(self) -> dict[str, int]:
        """The same for each of a device's radios, whose BSSIDs share a channel."""
        return dict(zip(self._catalog.bssids, self._catalog.radios.tolist(), strict=True))

    @property
    def receiver_offsets(self) -> dict[str, float]:
        """The dB by which each receiver reads louder than the map."""
        return dict(zip(self._catalog.receivers, self._catalog.offsets.tolist(), strict=True))

    @property
    def default_network(self) -> str | None:
        """The SSID that the robot was connected to most; None if that is unknown."""
        return self._catalog.default_network

    @property
    def link_only(self) -> bool:
        """True if every sample reads only the connected AP: the map then shows link quality, not coverage."""
        return bool(self._fields) and not self._catalog.has_scans

    def bssids_of(self, network: str | None, band: str = "") -> list[str]:
        """Sorted. None is every network, and "" every band."""
        return self._catalog.bssids_of(network, _checked_band(band))

    def predict(self, points: ArrayLike, floor: int = 0, bssids: Sequence[str] | None = None) -> Prediction:
        """At (n, 2) points anywhere on a surveyed floor, for `bssids` or else for `aps`, in that order."""
        places = np.asarray(points, float)
        if places.ndim != 2 or places.shape[1] != 2 or not _is_place(places.T[0], places.T[1]).all():
            raise RemError(f"points must be rows of x and y, each a number within ±{MAX_COORDINATE_M:.0f} m")
        aps = self._catalog.numbers(sorted(self._catalog.aps) if bssids is None else bssids)
        return self._fields[self._surveyed(floor)].predict(places, aps)

    def ap_layer(self, bssid: str, floor: int = 0) -> Grid:
        """In dBm: NaN is not surveyed, and SILENT_DBM is where it was listened for and not heard."""
        return self._painter(floor).ap_layer(self._catalog.numbers([bssid])[0])

    def coverage(
        self,
        floor: int = 0,
        network: str | None = None,
        band: str = "",
        without: frozenset[str] = frozenset(),
    ) -> Coverage:
        """The layers of `network`, by default `default_network`, as if the APs in `without` were off."""
        chosen = self.default_network if network is None else network
        self._update_twins()
        coverage = self._painter(floor).coverage(chosen, _checked_band(band), without)
        return self._unrenewed[floor].blanked(coverage, self.absent)

    def overview(self, floor: int = 0) -> Overview:
        """Every AP's layer, in coarser cells."""
        painter = self._painter(floor)
        return Overview(self._tiles[floor], painter, self._catalog)

    def heard(self, bssids: Sequence[str], floor: int = 0) -> Heard:
        """What the map is drawn from: each AP's mean level in each cell, as of its latest change."""
        field, catalog = self._fields[self._surveyed(floor)], self._catalog
        numbers = catalog.numbers(bssids)
        entries = field.pool.entries.take(field.pool.rows_of(numbers))
        entries = entries[(entries["count"] > 0) & field.pool.is_real[entries["cell"]]]
        column = np.zeros(len(catalog.bssids), int)
        column[numbers] = np.arange(len(numbers))
        dbm = entries["mean"] - catalog.offsets[entries["receiver"]]
        return Heard(column[entries["ap"]], field.places(entries["cell"]), dbm, entries["count"])

    def ap_positions(self) -> dict[str, AccessPoint]:
        """The APs whose position was given, or that the survey came close enough to place."""
        aps = self._catalog.aps
        placed = {bssid: ap for bssid, ap in aps.items() if ap.position}
        loudest = np.where(self._catalog.is_absent, np.inf, NEARBY_DBM)
        for floor, field in self._fields.items():
            trends = field.trends(np.arange(len(aps)))
            gaps = field.pool.nearest.query(trends["place"])[0]
            for number in np.flatnonzero(trends["loudest"] > loudest):
                ap, trend = aps[self._catalog.bssids[number]], trends[number]
                if not (ap.position or ap.bssid.startswith(HIDDEN)):
                    placed.pop(ap.bssid, None)  # it is louder here than on an earlier floor
                    if max(trend["doubt_m"], gaps[number]) <= MAX_DOUBT_M:
                        placed[ap.bssid] = ap._replace(position=tuple(trend["place"].tolist()), floor=floor)
            loudest = np.maximum(loudest, trends["loudest"])
        return placed

    def sample_positions(self, floor: int = 0) -> np.ndarray:
        """(n, 2): the centres of the half-metre cells that hold samples, wild poses left out."""
        return self._tiles[self._surveyed(floor)].ground()

    def _painter(self, floor: int) -> Painter:
        plan = self.floor_plans.get(self._surveyed(floor))
        if floor not in self._painters or self._painters[floor].plan is not plan:
            self._painters[floor] = Painter(self._tiles[floor], self._catalog, self._links[floor], plan)
        return self._painters[floor]

    def _surveyed(self, floor: int) -> int:
        if floor not in self._fields:
            known = f"its floors are {', '.join(map(str, self.floors))}" if self._fields else "it is empty"
            raise RemError(f"the survey has no samples on floor {floor}; {known}")
        return floor

    def _follow_changes(self) -> bool:
        """Drop the samples that the history has found to be outdated. Says whether any AP's map changed."""
        catalog, history = self._catalog, self._history
        restarted = [ap for ap, since in history.since.items() if self._since.get(ap) != since]
        if restarted:
            kept = history.log.stretch().of_aps(restarted)
        for ap in restarted:
            since = self._since[ap] = history.since[ap]
            stretch = kept.between(since, kept.end).of_aps([ap])
            for floor, field in self._fields.items():
                samples, readings = stretch.on_floor(floor)
                former = field.pool.restart(ap, catalog.frequencies[ap], samples, readings)
                self._unrenewed[floor].open(catalog.bssids[ap], *former, samples["place"])
        while history.absences:
            ap, went, back = history.absences.pop()
            missed = history.log.stretch().between(max(went, history.since.get(ap, 0)), back).samples
            for floor, field in self._fields.items():
                field.pool.excuse(ap, catalog.frequencies[ap], missed[missed["floor"] == floor])
        was_absent = catalog.is_absent
        catalog.set_absent(history.gone, history.travelling)
        changed = {*restarted, *np.flatnonzero(catalog.is_absent != was_absent).tolist()}
        self.redrawn.update(catalog.bssids[ap] for ap in changed)
        return bool(changed)

    def _update_twins(self) -> None:
        totals = self._history.totals
        if len(totals) > self._twins_due:
            self._twins_due = TWINS_GROWTH * len(totals)
            levels = totals.levels(TWINS_LOUD_DBM, TWINS_FAINTEST_DBM)
            self._catalog.set_twins(find_twins(list(self._catalog.aps.values()), levels))

    def _update_offsets(self, receivers: np.ndarray, is_due: bool) -> bool:
        """Says whether they changed."""
        count = len(self._catalog.receivers)
        newcomers = np.zeros(count - len(self._scans), int)
        self._scans = np.append(self._scans, newcomers) + np.bincount(receivers, minlength=count)
        self._scans_at_offsets = np.append(self._scans_at_offsets, newcomers)
        if count == 1 or not (is_due or np.any(self._scans > OFFSET_GROWTH * self._scans_at_offsets)):
            return False
        self._scans_at_offsets = self._scans
        offsets = estimate_offsets(
            (field.pool for field in self._fields.values()), count, self._catalog.is_absent
        )
        if np.abs(offsets - self._catalog.offsets).max() < OFFSET_STEP_DB:
            return False
        self._catalog.offsets = offsets
        return True


def _checked_band(band: str) -> str:
    if band and band not in BANDS:
        raise RemError(f"the band is {band!r}; it must be one of {', '.join(BANDS)}")
    return band


def _is_place(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.maximum(np.abs(x), np.abs(y)) <= MAX_COORDINATE_M


def _plausible(survey: Survey) -> Survey:
    """Without the samples that have no place or an impossible level, which would spoil sums for good."""
    readings, levels = survey.readings, survey.readings["rssi_dbm"]
    keep = _is_place(survey.samples["x"], survey.samples["y"])
    is_sound = _is_place(readings["x"], readings["y"]) & (levels >= MIN_DBM) & (levels <= MAX_DBM)
    keep[readings["sample"][~is_sound]] = False
    if keep.all():
        return survey
    log.warning("Left %d samples out of the map: their position or a level is impossible", (~keep).sum())
    return survey.select(keep)
