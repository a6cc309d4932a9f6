"""Signal levels in tables: what counts as not heard, and what cannot be dBm."""

import logging
import re
from collections.abc import Collection

import numpy as np

from indoor_rem.core import RemError, limits
from indoor_rem.core.grid import SILENT_DBM
from indoor_rem.survey.column_advice import require_usable_columns
from indoor_rem.survey.columns import KNOWN
from indoor_rem.survey.sheet import Sheet

log = logging.getLogger(__name__)

NOT_HEARD = 100  # as in the public fingerprint sets
# Other things that surveys log, whose values can pass for levels.
NO_AP = re.compile(
    r"(noise|snr|lat|latitude|lon|lng|longitude|temp|temperature|roll|pitch|heading|theta)(\b|_)"
)
FILLER_SHARE = 0.2  # one extreme value in this share of the cells is no measurement


def wide_levels(
    sheet: Sheet, needed: Collection[str]
) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
    """The APs' ids; and of each level that was heard, its row, its AP and its dBm."""
    bssids = sorted(name for name in sheet.columns if name not in KNOWN)
    if len(bssids) > limits.MAX_APS:
        sheet.fail(f"it has {len(bssids):,} AP columns; the limit is {limits.MAX_APS:,}")
    faults = {name: why for name in sheet.columns if name not in KNOWN and (why := why_no_ap(sheet, name))}
    if len(faults) == len(bssids) > 0 and all(name in sheet for name in needed):
        _dbm(
            sheet,
            bssids[0],
            "; if no column has levels, give the columns bssid and rssi_dbm",
            refuse_low=False,
        )
    require_usable_columns(sheet, needed, faults)
    if not bssids:
        sheet.fail("it has no levels; give a column for each AP, or the columns bssid and rssi_dbm")

    rows, levels = [], []
    for name in bssids:
        column = _dbm(sheet, name, refuse_low=False)
        rows.append(np.flatnonzero(~np.isnan(column)))
        levels.append(column[rows[-1]])
    row, dbm, ap = (
        np.concatenate(rows),
        np.concatenate(levels),
        np.repeat(np.arange(len(rows)), list(map(len, rows))),
    )
    is_full = len(dbm) == len(sheet) * len(bssids)
    _refuse_zeros(sheet, dbm, is_full)
    filler = _filler(sheet, dbm) if is_full else None
    if (too_low := (dbm < limits.MIN_DBM) & (dbm != filler)).any():
        _dbm(sheet, bssids[ap[too_low.argmax()]], filler=filler)
    order = np.flatnonzero(dbm != filler)
    order = order[np.argsort(row[order], kind="stable")]
    return bssids, row[order], ap[order], dbm[order]


def long_levels(sheet: Sheet) -> np.ndarray:
    levels = _dbm(sheet, "rssi_dbm", refuse_low=False)
    heard, filler = levels[~np.isnan(levels)], None
    if "listened" not in sheet:  # a table that can say what was silent needs no filler
        _refuse_zeros(sheet, heard, is_full=False)
        filler = _filler(sheet, heard) if len(heard) == len(levels) else None
    return _dbm(sheet, "rssi_dbm", filler=filler)


def why_no_ap(sheet: Sheet, name: str) -> str:
    """What shows that a column holds something else; "" if it may be an AP's, be it with a bad cell."""
    if sheet.is_mostly_text(name):
        return f"holds text, such as {sheet.some_text(name)[0][:30]!r}"
    try:
        values = sheet.distinct_numbers(name)
    except RemError:
        return ""
    values = values[~np.isnan(values) & (values != NOT_HEARD)]
    if NO_AP.match(name):
        return "does not look like an AP's level in dBm"
    is_level = (values <= -10) & (values >= limits.MIN_DBM)
    is_rare_filler = len(values) == 1 and values[0] < limits.MIN_DBM and values[0] > -1_000
    if (
        is_level.sum() > len(values) / 2
        or not len(values)
        or is_rare_filler
        or (is_level.any() and len(values) < 3)
    ):
        return ""
    if (values == 0).all() and np.isnan(sheet.numbers(name)).mean() > 0.5:
        return ""
    return f"is no level in dBm, as it holds {values[~is_level][0]:g}"


def _dbm(
    sheet: Sheet, name: str, cure: str = "", refuse_low: bool = True, filler: float | None = None
) -> np.ndarray:
    levels = sheet.numbers(name, f" in dBm{cure}")
    levels[(levels == NOT_HEARD) | (levels == filler)] = np.nan
    sheet.refuse(levels > limits.MAX_DBM, name, f"levels are negative dBm, never percent or quality{cure}")
    low = f"levels go down to {limits.MIN_DBM:g} dBm, and one that was not heard is empty or {NOT_HEARD}"
    sheet.refuse((levels < limits.MIN_DBM) & refuse_low, name, low)
    return levels


def _refuse_zeros(sheet: Sheet, heard: np.ndarray, is_full: bool) -> None:
    if (heard == 0).sum() > (0 if is_full else FILLER_SHARE * len(heard)):
        sheet.fail("it has levels of 0, which no radio reports; if they mean not heard, leave them empty")


def _filler(sheet: Sheet, levels: np.ndarray) -> float | None:
    """Some tools write a floor, such as -110 or -200, for an AP that was not heard."""
    lowest = levels.min(initial=0)
    count = np.count_nonzero(levels == lowest)
    if lowest > SILENT_DBM or count <= (1 if lowest < limits.MIN_DBM else FILLER_SHARE * len(levels)):
        return None
    log.warning("%s has no empty levels and many of %g, which is taken as not heard", sheet.path, lowest)
    return float(lowest)
