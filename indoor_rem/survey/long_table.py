"""Writes the long table, which loses nothing; and reads back what it holds beyond the samples."""

import logging
import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from indoor_rem.core import FloorPlan, LinkStats, Survey
from indoor_rem.core.text import printable, slug
from indoor_rem.survey.floor_plans import read_floor_plan, write_map_server
from indoor_rem.survey.sheet import Sheet
from indoor_rem.survey.tables import write_csv

log = logging.getLogger(__name__)

FIRST = ["t", "x", "y", "floor", "bssid", "rssi_dbm", "ssid", "frequency_mhz", "age_s"]
ROWS_AT_A_TIME = 100_000
# A sample's columns, by their names in the table, where x and y are the place of each reading.
OF_SCAN = {"x": "scan_x", "y": "scan_y", "original_x": "original_scan_x", "original_y": "original_scan_y"}


def write_table(survey: Survey, path: Path) -> None:
    """SLAM maps go into a folder beside it."""
    first_rows = {key: int(rows[0]) for key, rows in survey.rows_by_run().items()}
    files: dict[FloorPlan, str] = {}  # a map that several runs drove on is written once
    named = np.full(len(survey), None)
    for (run, floor), plan in survey.slam_maps.items():
        if (run, floor) in first_rows:
            if plan not in files:
                files[plan] = f"{path.name}.maps/{len(files)}_{slug(run)}_floor{floor}.yaml"
                write_map_server(plan, path.parent / files[plan])
            named[first_rows[run, floor]] = files[plan]

    unused = [name for name in LinkStats._fields if np.isnan(survey.samples[name]).all()]
    unused += ["width_mhz"] * (not survey.readings["width_mhz"].any()) + ["slam_map"] * (not files)
    unused += ["load_pct"] * bool(np.isnan(survey.readings["load_pct"]).all())
    left_out = tuple(unused) + ("original_",) * (not survey.is_moved.any())

    def part(rows: np.ndarray) -> pd.DataFrame:
        table = _rows(survey.take(rows))
        table["slam_map"] = np.where(table.index.duplicated(), None, named[rows][table.index])
        for axis in "xy":  # said once where it can be, so that an edit of x or y moves the scan too
            table[OF_SCAN[axis]] = table[OF_SCAN[axis]].mask(table[OF_SCAN[axis]] == table[axis])
        for name in ("ssid", "run", "receiver"):  # spaces around a cell would be taken for padding
            escaped = {text: re.sub("^ | $", r"\\x20", text) for text in table[name].dropna().unique()}
            table[name] = table[name].map(escaped)
        return table[FIRST + [name for name in table if name not in FIRST and not name.startswith(left_out)]]

    count = 1 + (len(survey.readings) + len(survey)) // ROWS_AT_A_TIME
    write_csv(map(part, np.array_split(np.arange(len(survey)), count)), path)


def with_edge_spaces(text: str) -> str:
    return printable(re.sub(r"^\\x20|\\x20$", " ", text))


def slam_maps(sheet: Sheet, samples: np.ndarray, scan: np.ndarray) -> dict[tuple[str, int], FloorPlan]:
    """`scan` has the sample of each of the sheet's rows."""
    files = sheet.text("slam_map")
    named = files != ""
    read, plans = cache(read_floor_plan), {}
    for key, file in dict(
        zip(samples[["run", "floor"]][scan[named]].tolist(), files[named], strict=True)
    ).items():
        if (path := sheet.path.parent / file).is_file():
            plans[key] = read(path)
        else:
            log.warning("%s names the SLAM map %s, which is not there", sheet.path, file)
    return plans


def _rows(survey: Survey) -> pd.DataFrame:
    """Indexed by sample. One that heard nothing has a row too."""
    samples = pd.DataFrame(survey.samples).rename(columns={"stamp": "t", **OF_SCAN})
    readings = pd.DataFrame(survey.readings).set_index("sample")
    for name in ("frequency_mhz", "width_mhz"):
        readings[name] = readings[name].astype("Int32").mask(readings[name] == 0)
    silent = samples.loc[~samples.index.isin(readings.index), list(OF_SCAN.values())].set_axis(
        list(OF_SCAN), axis=1
    )
    if len(silent):
        readings = pd.concat([readings, silent]).sort_index(kind="stable")
    rows = samples.take(readings.index)
    return rows.assign(**{name: readings[name].array for name in readings})
