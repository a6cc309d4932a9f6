"""The rows of planned.csv, as changes to a surveyed site."""

import logging
from typing import NamedTuple

import numpy as np

from indoor_rem.core import AccessPoint, RemError
from indoor_rem.core.arrays import NONE
from indoor_rem.core.grid import SILENT_DBM
from indoor_rem.core.scan import Plan, band_of, find_listed, unheard_of
from indoor_rem.mapping.radio_map import Prediction, RadioMap
from indoor_rem.propagation.model import SiteModel
from indoor_rem.propagation.sources import Source

log = logging.getLogger(__name__)

ADDED, MOVED, REMOVED = "added", "moved", "removed"
UNMOVED_M = 0.05
OFF_SURVEY_M, FARTHEST_M = 10.0, 100.0  # from the driven ground: worth a warning, and surely a mistake


class PlannedAp(NamedTuple):
    kind: str
    ap: AccessPoint  # as it will be
    radios: list[Source]  # one for each band; none if it is removed

    def predict(self, model: SiteModel, points: np.ndarray, floor: int) -> Prediction:
        """One column: that of its loudest radio."""
        if not self.radios:
            return Prediction(*(np.full((len(points), 1), value) for value in (SILENT_DBM, 0.0, 0.0)))
        tables = np.concatenate([model.predict(radio, points, floor) for radio in self.radios], axis=2)
        return Prediction(*np.take_along_axis(tables, tables[:1].argmax(axis=2)[..., None], axis=2))


def bands_of(radio_map: RadioMap, network: str | None, band: str = "") -> list[str]:
    """Those that a new AP of the network has; [""] if the survey holds no frequencies."""
    aps = radio_map.aps
    return sorted({band_of(aps[b].frequency_mhz) for b in radio_map.bssids_of(network, band)} - {""}) or [""]


def floor_for(radio_map: RadioMap, floor: int | None, position: tuple[float, float], what: str) -> int:
    """The floor that the user means for a place. Refuses a place that cannot be on it."""
    floors = radio_map.floors
    if floor is None and len(floors) > 1:
        raise RemError(f"the survey has floors {floors}, so {what} needs a floor")
    floor = floors[0] if floor is None else floor
    if floor not in floors:
        raise RemError(f"{what} is on floor {floor}, but the survey has only {', '.join(map(str, floors))}")
    gap_m = np.hypot(*(radio_map.sample_positions(floor) - position).T).min()
    if gap_m > FARTHEST_M:
        raise RemError(f"{what} is {gap_m:.0f} m from any driven ground; give metres in the survey's frame")
    if gap_m > OFF_SURVEY_M:
        log.warning("%s is %.0f m from any driven ground, so little is known of it", what, gap_m)
    return floor


def resolve(plan: Plan, model: SiteModel, network: str | None) -> list[PlannedAp]:
    """A new AP joins `network` unless its row names another. One left where it stands is no change."""
    radio_map, planned = model.radio_map, []
    heard, placed = radio_map.aps, radio_map.ap_positions()
    for row in [*find_listed(plan.rows, heard).values(), *unheard_of(plan.rows, heard)]:
        old = heard.get(row.bssid)
        if not old and (not row.position or {"*", "?"} & set(row.bssid)):
            raise RemError(f"the survey has no AP {row.bssid!r} to move or remove; a new one needs x and y")
        ap = old or row._replace(ssid=row.ssid or network or "")
        if not row.position:
            planned.append(PlannedAp(REMOVED, placed.get(ap.bssid, ap), []))
            continue
        told = row.floor if plan.has_floors else placed[row.bssid].floor if row.bssid in placed else None
        floor = floor_for(radio_map, told, row.position, f"the planned AP {row.bssid}")
        ap = ap._replace(
            position=row.position,
            floor=floor,
            name=row.name or ap.name,
            frequency_mhz=row.frequency_mhz or ap.frequency_mhz,
        )
        if not (old and old.bssid not in radio_map.absent and _is_unchanged(old, ap)):
            planned.append(planned_ap(ap, model))
    return planned


def planned_ap(ap: AccessPoint, model: SiteModel, band: str = "") -> PlannedAp:
    """A new one that has no frequency gets a radio in each band of its network, or only in `band`."""
    assert ap.position
    is_known, own_band = ap.bssid in model.radio_map.aps, band_of(ap.frequency_mhz)
    bands = [own_band] if is_known or own_band else bands_of(model.radio_map, ap.ssid or None, band)
    device = model.device_of.get(ap.bssid, NONE)
    radios = [Source(ap.floor, *ap.position, each, device, model.is_foreign(ap)) for each in bands]
    return PlannedAp(MOVED if is_known else ADDED, ap, radios)


def _is_unchanged(old: AccessPoint, new: AccessPoint) -> bool:
    if not (old.position and new.position):
        return False
    is_alike = (old.floor, band_of(old.frequency_mhz)) == (new.floor, band_of(new.frequency_mhz))
    return is_alike and np.hypot(*np.subtract(old.position, new.position)) <= UNMOVED_M
