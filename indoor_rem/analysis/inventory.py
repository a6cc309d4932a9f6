"""The facts behind a report's maps: the APs, the runs, and how far the map can be trusted."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from indoor_rem.analysis.devices import first_of_each_device
from indoor_rem.analysis.digest import Digest
from indoor_rem.analysis.views import View
from indoor_rem.core import AccessPoint, Grid, RemError, Survey
from indoor_rem.core.channels import channel_of
from indoor_rem.core.dates import is_date, when
from indoor_rem.core.layer import THRESHOLD_DBM
from indoor_rem.core.scan import HIDDEN, band_of
from indoor_rem.evaluation.holdout import held_out
from indoor_rem.evaluation.metrics import map_error, scored_aps
from indoor_rem.mapping.changes.change import Change
from indoor_rem.mapping.radio_map import RadioMap

PEAK_M2 = 4.0
AP_COLUMNS = ["bssid", "name", "network", "chosen", "band_ghz", "channel", "floor", "x", "y", "position"]
AP_COLUMNS += ["peak_dbm", "readings", "serves_m2", "status", "serves_floor"]
CHANGE_COLUMNS = [
    "bssid",
    "change",
    "since",
    "db",
    "since_utc",
    "run",
    "description",
    "name",
    "network",
    "chosen",
]


class HeldOut(NamedTuple):
    rmse_db: float
    within_95: float
    method: str
    samples: int
    aps: int


class Reach(NamedTuple):
    """How one AP is heard on one floor."""

    bssid: str
    floor: int
    covered_m2: float  # at the usual threshold, whoever is strongest
    peak_dbm: float
    cells: int

    @classmethod
    def of_layer(cls, bssid: str, floor: int, layer: Grid) -> "Reach":
        """Its peak is that of a few square metres, as one spot's readings may be a receiver's fault."""
        levels = np.sort(layer.values[np.isfinite(layer.values)])[::-1]
        cell_m2 = layer.resolution**2
        peak = levels[min(int(PEAK_M2 / cell_m2), len(levels) // 2)]
        return cls(
            bssid, floor, np.count_nonzero(levels >= THRESHOLD_DBM) * cell_m2, float(peak), len(levels)
        )


def access_points(
    radio_map: RadioMap, views: Sequence[View], reaches: Iterable[Reach], all_names: bool
) -> pd.DataFrame:
    """A row an AP, the chosen networks' first. Other networks' names stay out unless `all_names`."""
    networks = {view.network for view in views}
    served, placed, counts = _served_m2(views), radio_map.ap_positions(), radio_map.reading_counts
    ranked = sorted(reaches, key=lambda r: (served[r.bssid][r.floor], r.covered_m2, r.cells, r.peak_dbm))
    homes = {reach.bssid: reach for reach in ranked}
    status = dict.fromkeys(radio_map.absent, "gone") | dict.fromkeys(radio_map.travellers, "travels")

    rows = []
    for bssid, heard in radio_map.aps.items():
        if bssid.startswith(HIDDEN):
            continue
        home = homes.get(bssid, Reach(bssid, radio_map.floors[0], 0.0, np.nan, 0))
        is_placed = bssid in placed and (heard.position or placed[bssid].floor == home.floor)
        ap = placed[bssid] if is_placed else heard._replace(floor=home.floor)
        chosen = bool(networks & {None, ap.ssid})
        x, y = ap.position or (np.nan, np.nan)
        rows.append(
            {
                "bssid": bssid,
                "name": ap.name,
                "network": ap.ssid if all_names or ap.ssid in networks else "",
                "chosen": chosen,
                "band_ghz": band_of(ap.frequency_mhz),
                "channel": channel_of(ap.frequency_mhz),
                "floor": ap.floor,
                "x": x,
                "y": y,
                "position": "given" if heard.position else "estimated" if ap.position else "",
                "peak_dbm": home.peak_dbm,
                "readings": counts[bssid],
                "serves_m2": sum(served[bssid].values()),
                "serves_floor": home.floor,
                "status": status.get(bssid, ""),
            }
        )
    table = pd.DataFrame(rows, columns=AP_COLUMNS).round(2)
    return table.sort_values(["chosen", "serves_m2", "peak_dbm"], ascending=False, ignore_index=True)


def changes(
    found: Sequence[Change], aps: Mapping[str, AccessPoint], networks: Collection[str | None], all_names: bool
) -> pd.DataFrame:
    """A row a change. Other networks' names stay out unless `all_names`."""
    rows = []
    for change in found:
        ap = aps[change.bssid]
        what = change.bssid, change.kind, round(change.since, 3), round(change.db, 1)
        network = ap.ssid if all_names or ap.ssid in networks else ""
        chosen = None in networks or ap.ssid in networks
        rows.append((*what, when(change.since), change.run, change.description, ap.name, network, chosen))
    return pd.DataFrame(rows, columns=CHANGE_COLUMNS)


def placed_aps(radio_map: RadioMap) -> pd.DataFrame:
    """Those columns of `access_points` that `marks` needs, of the APs that have a position."""
    heard = radio_map.aps
    rows = [
        (
            ap.bssid,
            ap.name,
            ap.floor,
            *(ap.position or ()),
            "given" if heard[ap.bssid].position else "estimated",
        )
        for ap in radio_map.ap_positions().values()
    ]
    return pd.DataFrame(rows, columns=["bssid", "name", "floor", "x", "y", "position"])


def marks(aps: pd.DataFrame, floor: int, bssids: Collection[str]) -> pd.DataFrame:
    """The rows to mark on a map of these APs: one for each device, however many BSSIDs it has."""
    aps = aps[(aps["floor"] == floor) & aps["bssid"].isin(bssids) & (aps["position"] != "")]
    aps = aps.iloc[np.lexsort([aps["name"] == "", aps["position"] != "given"])]
    return aps.iloc[first_of_each_device(aps[["x", "y"]].to_numpy(float), list(aps["position"] == "given"))]


def _served_m2(views: Sequence[View]) -> defaultdict[str, Counter]:
    """By BSSID and floor: where it is its network's strongest and above the threshold, in any band."""
    served: defaultdict[str, Counter] = defaultdict(Counter)
    for view in (view for view in views if view.is_main):
        serving = view.coverage.serving
        cells = np.bincount(serving.values[view.findings.covered])
        for bssid, count in zip(view.coverage.bssids, cells.tolist(), strict=False):
            served[bssid][view.floor] += count * serving.resolution**2
    return served


def off_plan_shares(radio_map: RadioMap) -> dict[int, float]:
    """For each floor that has a plan, the share of the driven ground that lies outside it."""
    return {
        floor: 1 - plan.is_known(radio_map.sample_positions(floor)).mean()
        for floor, plan in radio_map.floor_plans.items()
        if floor in radio_map.floors
    }


def runs(digest: Digest, antenna_height_m: float | None) -> pd.DataFrame:
    """The digest's, as people read them."""
    table, radio_map = digest.runs, digest.radio_map
    if antenna_height_m is not None:
        table["height_m"] = antenna_height_m
    table["minutes"] = (table["end"] - table["start"]) / 60
    table["offset_db"] = table["receiver"].map(radio_map.receiver_offsets)
    for name in ("start", "end"):
        dated = table[name].where(is_date(table[name]))
        table[name] = pd.to_datetime(dated, unit="s").dt.strftime("%Y-%m-%d %H:%M").fillna("")
    return table


def held_out_error(survey: Survey, chosen: Collection[str], seed: int) -> HeldOut | None:
    """Of a map made without part of the survey, on that part. None if the survey is too small to split."""
    try:
        is_test, method = held_out(survey, seed)
        train, test = survey.select(~is_test), survey.select(is_test)
        bssids = scored_aps(train.of_aps(chosen), test)
        error = map_error(train.of_aps(bssids), test.of_aps(bssids), bssids, seed)
    except RemError:
        return None
    return HeldOut(error.rmse_db, error.within_95, method, len(test), len(bssids))
