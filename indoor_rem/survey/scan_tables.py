"""Surveys as tables: wide, with a column an AP, and long, with a row a reading."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from indoor_rem.core import Observation, RemError, Survey, limits
from indoor_rem.core.channels import WIDEST_MHZ
from indoor_rem.core.link_stats import HIGHEST_NOISE_DBM, LOWEST_NOISE_DBM, RANGES
from indoor_rem.core.scan import HIDDEN, LINK, format_listened, parse_listened
from indoor_rem.core.survey import READING_COLUMNS, SAMPLE_COLUMNS, blank_rows
from indoor_rem.core.text import canonical_bssid
from indoor_rem.survey.checks import require_metres, require_motion
from indoor_rem.survey.column_advice import guess_columns, require_usable_columns
from indoor_rem.survey.columns import KNOWN
from indoor_rem.survey.identity import KEY, fingerprint
from indoor_rem.survey.levels import long_levels, why_no_ap, wide_levels
from indoor_rem.survey.log_kinds import hide_placeholders, kind_of, stand_ins
from indoor_rem.survey.long_table import OF_SCAN, slam_maps, with_edge_spaces
from indoor_rem.survey.readers import ReadOptions
from indoor_rem.survey.sheet import Sheet
from indoor_rem.survey.tables import coordinates, floors, frequencies

log = logging.getLogger(__name__)

SAME_SCAN_S = 0.01
LAST_STAMP_S = 1e11  # in the year 5138


def read_survey(path: Path, options: ReadOptions) -> Survey:
    sheet = Sheet(path, options.columns)
    survey = _read(sheet, placed=True)
    if "seq" not in sheet:
        require_motion(survey, path)
        if not sheet.unit("x"):
            require_metres(survey, path, (sheet.header("x"), sheet.header("y")))
    if "run" in sheet and "seq" in sheet:
        return survey
    # Named by its content, a table is a duplicate of itself and of no other.
    name = f"table-{fingerprint(survey)}"
    survey.samples["run"][survey.samples["run"] == ""] = name
    plans = {(run or name, floor): plan for (run, floor), plan in survey.slam_maps.items()}
    return replace(survey, slam_maps=plans)


def read_scans(path: Path, options: ReadOptions) -> list[Observation]:
    """Positions are neither needed nor read."""
    return _read(Sheet(path, options.columns), placed=False).observations()


def _read(sheet: Sheet, placed: bool) -> Survey:
    # Where there are only AP columns, an empty row is the only way to write a scan that heard nothing.
    if KNOWN.intersection(sheet.columns):
        sheet.drop_empty_rows()
    if not len(sheet):
        sheet.fail("it has no rows below its header")
    survey = _long(sheet, placed) if _is_long(sheet) else _wide(sheet, placed)
    if "seq" not in sheet:
        survey.samples["seq"] = pd.DataFrame(survey.samples[KEY]).groupby(KEY[:2]).cumcount()
    return survey


def _is_long(sheet: Sheet) -> bool:
    if "bssid" in sheet or "rssi_dbm" in sheet:
        return True
    return guess_columns(sheet).keys() >= {"bssid", "rssi_dbm"}


def _samples(sheet: Sheet, placed: bool, scan: np.ndarray) -> np.ndarray:
    """`scan` numbers each row's. A scan is as its first row says, but may give a statistic on any."""
    first_rows = np.unique(scan, return_index=True)[1]
    samples = blank_rows(len(first_rows), SAMPLE_COLUMNS)
    for name, column in _scan_columns(sheet, placed):
        samples[name] = column[first_rows]
    for name in filter(sheet.__contains__, RANGES):
        column = sheet.bounded(name, *RANGES[name])
        samples[name][scan[~np.isnan(column)]] = column[~np.isnan(column)]
    _blank_fillers(samples)
    return samples


def _scan_columns(sheet: Sheet, placed: bool) -> Iterator[tuple[str, np.ndarray]]:
    """What each row says about its scan, a column at a time."""
    for name in ("receiver", "run"):
        yield name, sheet.text(name, with_edge_spaces)
    try:
        yield "listened", sheet.text("listened", lambda text: format_listened(parse_listened(text)))
    except RemError as error:
        sheet.fail(str(error))
    yield "connected", sheet.text("connected", canonical_bssid)
    yield "seq", sheet.integers("seq", 0, 2**53)
    yield "stamp", _stamps(sheet)

    x, y = coordinates(sheet, "odom_x"), coordinates(sheet, "odom_y")
    sheet.refuse(
        np.isnan(x) != np.isnan(y),
        "odom_x" if "odom_x" in sheet else "odom_y",
        "give odom_x and odom_y, or neither",
    )
    yield from {"odom_x": x, "odom_y": y, "odom_yaw": _angles(sheet, "odom_yaw")}.items()
    yield "yaw", _angles(sheet, "yaw") if placed else np.full(len(sheet), np.nan)
    if placed:
        for name in "xy":
            of_scan = coordinates(sheet, OF_SCAN[name])
            yield name, np.where(np.isnan(of_scan), coordinates(sheet, name, required=True), of_scan)
            yield f"original_{name}", coordinates(sheet, OF_SCAN[f"original_{name}"])
        yield "original_yaw", coordinates(sheet, "original_yaw")
        yield "z", np.nan_to_num(coordinates(sheet, "z"))
        yield "floor", floors(sheet)


def _blank_fillers(rows: np.ndarray) -> None:
    """Loggers write 0 for a round trip that never ended, and for what the driver lacks."""
    rows["rtt_ms"][(rows["rtt_ms"] == 0) | (rows["loss_pct"] == 100)] = np.nan
    for name in ("tx_mbps", "rx_mbps"):
        rows[name][rows[name] == 0] = np.nan
    noise = rows["noise_dbm"]
    noise[(noise <= LOWEST_NOISE_DBM) | (noise >= HIGHEST_NOISE_DBM)] = np.nan


def _stamps(sheet: Sheet) -> np.ndarray:
    stamps = sheet.bounded("t", -LAST_STAMP_S, LAST_STAMP_S * 1e9)
    known = stamps[~np.isnan(stamps)]
    if len(known) and not sheet.unit("t"):
        while known.max() > LAST_STAMP_S:  # milli-, micro- or nanoseconds since 1970
            stamps, known = stamps / 1e3, known / 1e3
        steps = np.diff(np.unique(known))
        if 30_000 < known[0] < 70_000 and len(steps) and np.median(steps) < 0.005:
            sheet.fail("t seems to count days, as spreadsheets do; write seconds, or as 2026-05-17 14:30:00")
    sheet.refuse(stamps > LAST_STAMP_S, "t", f"that is no time in {sheet.unit('t')}; mend the header's unit")
    return stamps


def _angles(sheet: Sheet, name: str) -> np.ndarray:
    angles = sheet.bounded(name, -1e6, 1e6)
    # Radians may be unwrapped, but then they do not leap by more than a turn.
    if not sheet.unit(name):
        leaps = np.abs(np.diff(angles, prepend=np.nan)) > math.tau + 0.1
        sheet.refuse(
            leaps, name, f"that seems to be degrees; name the column '{name} (deg)' or '{name} (rad)'"
        )
    return angles


def _wide(sheet: Sheet, placed: bool) -> Survey:
    bssids, row, column, dbm = wide_levels(sheet, "xy" if placed else "")
    samples = _samples(sheet, placed, np.arange(len(sheet)))
    if not KNOWN.intersection(sheet.columns) and (empty := len(sheet) - len(set(row.tolist()))):
        log.info("%s: %d empty rows are taken as scans that heard nothing", sheet.path, empty)
    readings = blank_rows(len(row), READING_COLUMNS)
    readings["sample"], readings["bssid"], readings["ssid"] = row, np.array(bssids, object)[column], ""
    readings["rssi_dbm"] = dbm
    readings["x"], readings["y"] = samples["x"][row], samples["y"][row]
    if "seq" in sheet:
        repeated = pd.DataFrame(samples[KEY]).duplicated().to_numpy()
        sheet.refuse(repeated, "seq", "its run already has a scan of that number")
    return Survey(samples, readings)


def _long(sheet: Sheet, placed: bool) -> Survey:
    unused = [name for name in sheet.columns if name not in KNOWN]
    # One column of levels, and none that could name its AP, is a log of the connected AP.
    is_nameless = "bssid" not in sheet and "bssid" not in guess_columns(sheet)
    is_nameless = is_nameless and all(why_no_ap(sheet, name) for name in unused)
    require_usable_columns(sheet, [*"xy" * placed, *["bssid"] * (not is_nameless), "rssi_dbm"])
    if unused:
        log.warning("%s: not using the columns %s; --column can map them", sheet.path, ", ".join(unused[:8]))

    readings = _readings(sheet, placed)
    heard = ~np.isnan(readings["rssi_dbm"])
    if is_nameless:
        is_hidden = heard & (len(set(readings["ssid"][heard])) > 1)
        held = sheet.text("connected", canonical_bssid)
        readings["bssid"] = np.where(held == "", "rssi_dbm", held)
        readings["bssid"][is_hidden] = stand_ins(readings["ssid"][is_hidden])
    else:
        is_hidden = heard & ("seq" not in sheet and hide_placeholders(readings, sheet.path))
    sheet.refuse(heard & (readings["bssid"] == ""), "bssid", "a level needs the AP that it came from")
    if is_hidden.any():
        heard &= _is_strongest(sheet, readings) | ~is_hidden

    scan = readings["sample"] = _scan_of_each_row(sheet, readings["bssid"], heard | ~is_hidden, is_nameless)
    if "seq" in sheet:
        heard &= ~_copied_rows(sheet, readings)
    samples = _samples(sheet, placed, scan)
    if not heard.all() or (np.diff(scan) < 0).any():
        readings = readings[np.flatnonzero(heard)[np.argsort(scan[heard], kind="stable")]]
    survey = Survey(samples, readings, slam_maps(sheet, samples, scan) if placed else {})
    if "listened" not in sheet:
        samples["listened"] = LINK if is_nameless or is_hidden[heard].all() else kind_of(survey, sheet.path)
    if is_hidden.any() and not survey.is_link.all():  # among scans, it would pass for one more AP
        return survey.of_aps([bssid for bssid in survey.bssids if not bssid.startswith(HIDDEN)])
    return survey


def _readings(sheet: Sheet, placed: bool) -> np.ndarray:
    """One for each row."""
    readings = blank_rows(len(sheet), READING_COLUMNS)
    readings["bssid"], readings["ssid"] = (
        sheet.text("bssid", canonical_bssid),
        sheet.text("ssid", with_edge_spaces),
    )
    readings["rssi_dbm"] = long_levels(sheet)
    readings["frequency_mhz"] = frequencies(sheet)
    readings["width_mhz"] = np.nan_to_num(sheet.bounded("width_mhz", 0, WIDEST_MHZ))
    readings["load_pct"] = sheet.bounded("load_pct", 0, 100).round()
    readings["age_s"] = np.nan_to_num(sheet.bounded("age_s", 0, limits.MAX_READING_AGE_S))
    for name in OF_SCAN if placed else ():
        readings[name] = coordinates(sheet, name)
    return readings


def _is_strongest(sheet: Sheet, readings: np.ndarray) -> np.ndarray:
    """Of a network's nameless APs that were heard at one time and place, only the strongest is of use."""
    stamps = _stamps(sheet)
    moments = _groups(
        np.where(np.isnan(stamps), np.arange(len(sheet)), stamps),
        readings["x"],
        readings["y"],
        readings["bssid"],
    )
    levels = pd.Series(np.nan_to_num(readings["rssi_dbm"], nan=-np.inf))
    return np.isin(np.arange(len(sheet)), levels.groupby(moments).idxmax())


def _copied_rows(sheet: Sheet, readings: np.ndarray) -> np.ndarray:
    """Of a table that numbers its scans. Rows that contradict each other are refused."""
    stamps, scan = np.nan_to_num(_stamps(sheet)), readings["sample"]
    first_rows = np.unique(scan, return_index=True)[1]
    sheet.refuse(stamps != stamps[first_rows][scan], "seq", "its run has a scan of that number at another t")
    repeated = pd.Index(_groups(scan, readings["bssid"])).duplicated()
    copies = pd.DataFrame(readings).duplicated().to_numpy() if repeated.any() else repeated
    sheet.refuse(repeated & ~copies, "bssid", "the same scan has another reading of it")
    return copies


def _groups(*keys: np.ndarray) -> np.ndarray:
    """Numbers the distinct rows of these columns, in the order in which they first appear."""
    numbers = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        codes, values = pd.factorize(key)
        numbers = pd.factorize(numbers * (len(values) + 1) + codes)[0]
    return numbers


def _scan_of_each_row(sheet: Sheet, bssids: np.ndarray, counts: np.ndarray, is_nameless: bool) -> np.ndarray:
    """Numbers the scans by their first rows. Only a row that `counts` can begin a further one."""
    drives = _groups(sheet.text("receiver", with_edge_spaces), sheet.text("run", with_edge_spaces))
    if "seq" in sheet:
        return _groups(drives, sheet.integers("seq", 0, 2**53))
    if is_nameless and counts.all():
        return np.arange(len(sheet))
    stamps = _stamps(sheet)
    timed = not np.isnan(stamps).any()
    if not timed and "x" not in sheet:
        sheet.fail("nothing tells which rows belong to one scan; add a column t or seq")
    # Readings that have an age were heard along the way, at places of their own.
    where = [] if timed and "age_s" in sheet else [sheet.numbers(name) for name in ("x", "y", "floor")]
    moments, moment = np.unique(np.nan_to_num(stamps), return_inverse=True)
    if where and len(moments) > len(sheet) / 2:  # a logger that reads the clock anew for each row of a scan
        moment = (np.diff(moments, prepend=0) > SAME_SCAN_S).astype(int).cumsum()[moment]
    stop = _groups(drives, moment, *where)
    # Unless the table is sorted by AP, coming back to a place is a new scan.
    if not timed and np.count_nonzero(bssids[1:] != bssids[:-1]) >= len(set(bssids)):
        stop = np.cumsum(np.diff(stop, prepend=-1) != 0)
    again = pd.Series(counts).groupby(_groups(stop, bssids)).cumsum().to_numpy()
    return _groups(stop, np.maximum(again, 1))
