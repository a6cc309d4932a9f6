"""Writes each layer of a report as a picture and as data."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from indoor_rem.analysis import inventory
from indoor_rem.analysis.views import View
from indoor_rem.core.layer import LEVEL, Layer
from indoor_rem.core.requirements import Requirements
from indoor_rem.core.text import slug
from indoor_rem.mapping.radio_map import RadioMap
from indoor_rem.report import data_files
from indoor_rem.report.incidents import Row
from indoor_rem.report.plots import Backdrop, draw


class Artist:
    def __init__(
        self, folder: Path, backdrops: Mapping[int, Backdrop], aps: pd.DataFrame, requirements: Requirements
    ) -> None:
        self._folder, self._backdrops, self._aps, self._requirements = folder, backdrops, aps, requirements

    def write_view(self, view: View) -> bytes:
        data_files.write_coverage(view, self._requirements.limits, self._folder)
        return self._write_picture(view, view.layers[0], view.stem, findings=view.findings)

    def write_details(self, view: View) -> None:
        for layer in view.layers[1:]:
            if layer.scale:
                self._write_picture(view, layer, f"{view.stem}.{layer.name}")

    def write_incidents(self, view: View, rows: Sequence[Row]) -> bytes:
        """Over the level that the link had, where that is known."""
        layer = next((layer for layer in view.layers if layer.name == "link"), view.layers[0])
        rows = [row for row in rows if row.worst in view.incidents]
        return self._write_picture(view, layer, f"{view.stem}.incidents", incidents=view.incidents, rows=rows)

    def write_ap(self, radio_map: RadioMap, bssid: str) -> None:
        for floor, backdrop in self._backdrops.items():
            layer = radio_map.ap_layer(bssid, floor)
            title = f"AP {radio_map.aps[bssid].name or bssid}, floor {floor}"
            aps = inventory.marks(self._aps, floor, [bssid])
            picture = draw(
                layer, LEVEL.with_threshold(self._requirements.threshold_dbm), backdrop, title, aps
            )
            stem = f"ap_{slug(bssid)}_floor{floor}"
            (self._folder / f"{stem}.png").write_bytes(picture)
            data_files.write_grids(self._folder / f"{stem}.npz", layer, dbm=layer.values)

    def _write_picture(self, view: View, layer: Layer, stem: str, **marks: Any) -> bytes:
        grid, scale = view.coverage.grids[layer.name], layer.judged_by(self._requirements.limits).scale
        assert scale
        aps = inventory.marks(self._aps, view.floor, view.coverage.bssids)
        picture = draw(grid, scale, self._backdrops[view.floor], f"{layer.title}: {view.title}", aps, **marks)
        (self._folder / f"{stem}.png").write_bytes(picture)
        return picture
