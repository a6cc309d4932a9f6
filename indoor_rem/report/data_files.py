"""A report's findings and grids, for spreadsheets and programs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd

from indoor_rem.analysis.views import View
from indoor_rem.analysis.zones import Zone
from indoor_rem.core import Grid
from indoor_rem.survey.tables import write_csv

VIEW_COLUMNS = ["floor", "network", "band_ghz"]


def write_grids(path: Path, geometry: Grid, **arrays: Any) -> None:
    """As np.savez_compressed does, which cannot be told to compress quickly."""
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in {
            "resolution": geometry.resolution,
            "origin": geometry.origin[:2],
            **arrays,
        }.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array)


def write_coverage(view: View, limits: Mapping[str, float], folder: Path) -> None:
    """The layers whole as .npz, and their surveyed cells as .csv."""
    coverage, layer = view.coverage, view.coverage.strongest
    prefix = "predicted_" * view.is_predicted
    arrays = {each.column: coverage.grids[each.name].values for each in coverage.layers}
    write_grids(
        folder / f"{view.stem}.npz",
        layer,
        bssids=coverage.bssids,
        **{prefix + name: cells for name, cells in arrays.items()},
    )

    surveyed = np.isfinite(layer.values)
    table = pd.DataFrame(layer.centres_of(surveyed).round(3), columns=["x", "y"])
    for each in coverage.layers:
        values, scale = arrays[each.column][surveyed], each.judged_by(limits).scale
        table[prefix + each.column] = (
            scale.rounded(values, 1) if scale else pd.Categorical.from_codes(values, coverage.bssids)
        )
    write_csv(table, folder / f"{view.stem}.csv")


def write_findings(views: Sequence[View], threshold_dbm: float, folder: Path) -> None:
    summary, zones = [], []
    for view in views:
        which, found = (view.floor, view.network or "", view.band), view.findings
        summary.append(
            dict(zip(VIEW_COLUMNS, which, strict=True))
            | {"measures": view.subject.name, "threshold_dbm": threshold_dbm}
            | {
                name: getattr(found, name)
                for name in ("covered_share", "surveyed_m2", "unsurveyed_m2", "weak_m2", "no_roam_m2")
            }
            | {"dead_zones": len(found.dead_zones), "files": view.stem}
            | {
                "passing_share": view.compliance.passing_share,
                "failures": "; ".join(view.compliance.failures),
            }
        )
        for kind, listed in {**found.zones, "failing": view.compliance.zones}.items():
            zones += [(*which, "predicted_" * view.is_predicted + kind, *zone) for zone in listed]
    write_csv(pd.DataFrame(summary).round(3), folder / "findings.csv")
    write_csv(
        pd.DataFrame(zones, columns=[*VIEW_COLUMNS, "kind", *Zone._fields]).round(2), folder / "zones.csv"
    )
