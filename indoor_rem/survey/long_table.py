"""Writes the long table, which loses nothing; and reads back what it holds beyond the samples."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from indoor_rem.core import FloorPlan, Survey
from indoor_rem.core.text import printable, slug
from indoor_rem.survey.floor_plans import read_floor_plan, write_map_server
from indoor_rem.survey.identity import Versions
from indoor_rem.survey.sheet import Sheet
from indoor_rem.survey.tables import coordinates, write_csv

log = logging.getLogger(__name__)

FIRST = ["t", "x", "y", "floor", "bssid", "rssi_dbm", "ssid", "frequency_mhz", "age_s"]
OF_SCAN = {"x": "scan_x", "y": "scan_y", "yaw": "yaw"}  # x and y are where each reading was heard


def write_table(versions: Versions, path: Path) -> None:
    """SLAM maps go into a folder beside it."""
    rows = _rows(versions.current)
    if (moved := versions.moved[rows.index]).any():
        before = _rows(versions.original)
        for name in ("x", "y", *OF_SCAN.values()):
            rows[f"original_{name}"] = np.where(moved, before[name], np.nan)
    for axis in "xy":  # said once where it can be, so that an edit of x or y moves the scan too
        rows[OF_SCAN[axis]] = rows[OF_SCAN[axis]].mask(rows[OF_SCAN[axis]] == rows[axis])
    files: dict[int, str] = {}  # by the row that names it
    for (run, floor), plan in versions.current.slam_maps.items():
        if (driven := ((rows["run"] == run) & (rows["floor"] == floor)).to_numpy()).any():
            file = files[int(driven.argmax())] = (
                f"{path.name}.maps/{len(files)}_{slug(run)}_floor{floor}.yaml"
            )
            write_map_server(plan, path.parent / file)
    rows = rows.reset_index(drop=True)
    if files:
        rows["slam_map"] = pd.Series(files)
    for name in ("ssid", "run", "receiver"):  # spaces around a cell would be taken for padding
        escaped = {text: re.sub("^ | $", r"\\x20", text) for text in rows[name].dropna().unique()}
        rows[name] = rows[name].map(escaped)
    write_csv(rows[FIRST + [name for name in rows if name not in FIRST]], path)


def with_edge_spaces(text: str) -> str:
    return printable(re.sub(r"^\\x20|\\x20$", " ", text))


def original_poses(sheet: Sheet, survey: Survey, sample_rows: np.ndarray, reading_rows: np.ndarray) -> Survey:
    """The survey as it was before it was moved, given the sheet's row for each sample and reading."""
    if "original_x" not in sheet:
        return survey
    samples, readings = survey.samples.copy(), survey.readings.copy()
    for table, rows, names in (
        (samples, sample_rows, OF_SCAN),
        (readings, reading_rows, {"x": "x", "y": "y"}),
    ):
        for ours, column in names.items():
            before = coordinates(sheet, f"original_{column}")[rows]
            table[ours] = np.where(np.isnan(before), table[ours], before)
    return replace(survey, samples=samples, readings=readings)


def slam_maps(sheet: Sheet, rows: np.ndarray) -> dict[tuple[str, int], FloorPlan]:
    """`rows` has the run and floor of each of the sheet's rows."""
    files = sheet.text("slam_map")
    named = files != ""
    plans = {}
    for key, file in dict(zip(rows[["run", "floor"]][named].tolist(), files[named], strict=True)).items():
        if (path := sheet.path.parent / file).is_file():
            plans[key] = read_floor_plan(path)
        else:
            log.warning("%s names the SLAM map %s, which is not there", sheet.path, file)
    return plans


def _rows(survey: Survey) -> pd.DataFrame:
    """Indexed by sample. One that heard nothing has a row too."""
    samples = pd.DataFrame(survey.samples).rename(columns={"stamp": "t", **OF_SCAN})
    readings = pd.DataFrame(survey.readings).set_index("sample")
    readings["frequency_mhz"] = readings["frequency_mhz"].astype("Int32").mask(readings["frequency_mhz"] == 0)
    silent = samples.loc[~samples.index.isin(readings.index), ["scan_x", "scan_y"]].set_axis(
        ["x", "y"], axis=1
    )
    if len(silent):
        readings = pd.concat([readings, silent]).sort_index(kind="stable")
    rows = samples.take(readings.index)
    return rows.assign(**{name: readings[name].array for name in readings})
