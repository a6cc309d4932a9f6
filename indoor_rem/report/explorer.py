"""The data behind the page's interactive map."""

import base64
import hashlib
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from indoor_rem.analysis import inventory
from indoor_rem.analysis.views import View
from indoor_rem.core import Grid
from indoor_rem.core.grid import FREE, OCCUPIED
from indoor_rem.core.layer import LEVEL, Layer, Scale
from indoor_rem.mapping.radio_map import Coverage, RadioMap
from indoor_rem.report import plots

# A code of 0 is "not surveyed". 1 is a scale's lowest value, and each further one a step above that.
HIGHEST_CODE = 2**16 - 1
INK_STEP = 32
SHOWN_PLACES = 50  # of an AP that is heard too seldom to have a layer


class Explorer:
    """Each distinct raster is kept once, so that APs can share the ground on which they are silent."""

    def __init__(self, radio_map: RadioMap, limits: Mapping[str, float]) -> None:
        self._radio_map, self._limits = radio_map, limits
        self._level = LEVEL.with_threshold(limits["signal_dbm"])
        self._rasters: list[dict[str, Any]] = []
        self._numbers: dict[tuple, int] = {}
        self._aps: dict[int, dict[str, dict[str, Any]]] = {}  # by floor and BSSID

    def add_aps(self, floor: int) -> list[inventory.Reach]:
        """Draw every AP that was heard on this floor, and say how far each reaches."""
        overview, known = self._radio_map.overview(floor), self._radio_map.aps
        silences = {
            mhz: self._add(overview.listened(mhz)) for mhz in {ap.frequency_mhz for ap in known.values()}
        }
        layers, reaches = self._aps.setdefault(floor, {}), []
        for bssid, grid in overview.heard():
            layers[bssid] = {
                "rasters": [silences[known[bssid].frequency_mhz], self._add_values(grid, self._level, 0)]
            }
            reaches.append(inventory.Reach.of_layer(bssid, floor, grid))

        others = [bssid for bssid in known if bssid not in layers]
        heard = self._radio_map.heard(others, floor)
        for column, rows in pd.Series(heard.ap).groupby(heard.ap).indices.items():
            bssid = others[column]
            places = heard.places[rows[:SHOWN_PLACES]].round(1).tolist()
            layers[bssid] = {"rasters": [silences[known[bssid].frequency_mhz]], "places": places}
            reaches.append(inventory.Reach(bssid, floor, 0.0, float(np.median(heard.dbm[rows])), len(rows)))
        return reaches

    def data(
        self, views: Sequence[View], backdrops: Mapping[int, plots.Backdrop], aps: pd.DataFrame
    ) -> dict[str, Any]:
        rows = {bssid: row for row, bssid in enumerate(aps["bssid"])}
        columns = [
            "bssid",
            "name",
            "network",
            "band_ghz",
            "floor",
            "x",
            "y",
            "position",
            "serves_floor",
            "status",
        ]
        return {
            "floors": {floor: self._floor(floor, backdrop, rows) for floor, backdrop in backdrops.items()},
            "views": [self._view(view, aps, rows) for view in views],
            "aps": aps[columns].fillna(0).to_dict("records"),
            "rasters": self._rasters,
            "level": _scale(self._level),
            "scales": {
                layer.name: layer.scale and _scale(layer.scale)
                for view in views
                for layer in (each.judged_by(self._limits) for each in view.layers)
            },
            "colours": {
                "silent": plots.SILENT_COLOUR,
                "wall": plots.WALL_COLOUR,
                "unknown": plots.UNKNOWN_COLOUR,
            }
            | {"threshold": plots.THRESHOLD_COLOUR, **plots.ZONE_COLOURS},
        }

    def _floor(self, floor: int, backdrop: plots.Backdrop, rows: Mapping[str, int]) -> dict[str, Any]:
        plan, drawing = backdrop.plan, backdrop.drawing
        return {
            "bounds": backdrop.bounds.tolist(),
            "plan": plan
            and self._add(plan, np.select([plan.values == FREE, plan.values == OCCUPIED], [1, 2])),
            "drawing": drawing and self._add(drawing, drawing.values // INK_STEP * INK_STEP),
            "driven": self._radio_map.sample_positions(floor).round(2).tolist(),
            "aps": {rows[bssid]: layer for bssid, layer in self._aps[floor].items() if bssid in rows},
        }

    def _view(self, view: View, aps: pd.DataFrame, rows: Mapping[str, int]) -> dict[str, Any]:
        coverage = view.coverage
        return {
            "floor": view.floor,
            "network": view.network_name,
            "isEveryAp": view.network is None,
            "band": view.band,
            "bandName": view.band_name,
            "layers": [self._layer(layer.judged_by(self._limits), coverage, rows) for layer in view.layers],
            "marks": [rows[bssid] for bssid in inventory.marks(aps, view.floor, coverage.bssids)["bssid"]],
            "zones": [
                {"kind": kind, "label": zone.label, "x": zone.x, "y": zone.y}
                for kind, zones in view.findings.zones.items()
                for zone in zones[: plots.LABELLED_ZONES]
            ],
        }

    def _layer(self, layer: Layer, coverage: Coverage, rows: Mapping[str, int]) -> dict[str, Any]:
        grid, about = coverage.grids[layer.name], {"name": layer.name, "title": layer.title}
        if layer.scale:
            return about | {"raster": self._add_values(grid, layer.scale, 1)}
        cells = np.bincount(grid.values.ravel() + 1)[1:]
        named = np.argsort(-cells, kind="stable")[: np.count_nonzero(cells)]  # the largest first
        codes = np.zeros(len(cells) + 1, int)
        codes[named] = np.arange(len(named)) + 1
        aps = [None, *(rows.get(coverage.bssids[index]) for index in named)]
        return about | {"raster": self._add(grid, codes[grid.values]), "aps": aps}

    def _add_values(self, layer: Grid, scale: Scale, digits: int) -> int:
        steps = np.rint((scale.rounded(layer.values, digits) - _zero(scale)) * 10**digits)
        return self._add(layer, np.nan_to_num(np.clip(1 + steps, 1, HIGHEST_CODE)), digits)

    def _add(self, grid: Grid, codes: np.ndarray | None = None, digits: int = 0) -> int:
        """Each code is stored as its step from the one before: all the low bytes, and then the high ones."""
        codes = grid.values if codes is None else codes
        steps = np.diff(codes.astype("<u2").ravel(), prepend=np.uint16(0)).astype("<u2")
        cells = steps.view(np.uint8).reshape(-1, 2).T.tobytes()
        raster = {
            "height": codes.shape[0],
            "width": codes.shape[1],
            "resolution": grid.resolution,
            "digits": digits,
        }
        raster |= {"x": grid.origin.x, "y": grid.origin.y, "yaw": grid.origin.yaw or 0.0}
        number = self._numbers.setdefault(
            (*raster.values(), hashlib.sha1(cells).digest()), len(self._rasters)
        )
        if number == len(self._rasters):
            self._rasters.append(raster | {"data": base64.b64encode(zlib.compress(cells, 4)).decode()})
        return number


def _zero(scale: Scale) -> float:
    return min(scale.low, 0.0) if scale.silent is None else scale.silent


def _scale(scale: Scale) -> dict[str, Any]:
    ramp = [to_hex(colour) for colour in colormaps[scale.colours](np.linspace(0, 1, 121))]
    return scale._asdict() | {"colours": ramp, "zero": _zero(scale)}
