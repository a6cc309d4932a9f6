"""Signal levels in tables: what counts as not heard, and what cannot be dBm."""

import logging
import re

import numpy as np

from indoor_rem.core import limits
from indoor_rem.core.grid import SILENT_DBM
from indoor_rem.survey.columns import KNOWN
from indoor_rem.survey.sheet import Sheet

log = logging.getLogger(__name__)

NOT_HEARD = 100  # as in the public fingerprint sets
# Other things that surveys log, whose values can pass for levels.
NO_AP = re.compile(
    r"(noise|snr|lat|latitude|lon|lng|longitude|temp|temperature|roll|pitch|heading|theta)(\b|_)"
)
FILLER_SHARE = 0.2  # one extreme value in this share of the cells is no measurement


def wide_levels(sheet: Sheet) -> tuple[list[str], np.ndarray]:
    """The APs' ids, and (rows, APs) in dBm with NaN where not heard."""
    bssids = sorted(name for name in sheet.columns if name not in KNOWN or name == "rssi_dbm")
    if not bssids:
        sheet.fail("it has no levels; give a column for each AP, or the columns bssid and rssi_dbm")
    if len(bssids) > limits.MAX_APS:
        sheet.fail(f"it has {len(bssids):,} AP columns; the limit is {limits.MAX_APS:,}")
    levels = np.empty((len(bssids), len(sheet)))
    for column, name in zip(levels, bssids, strict=True):
        cure = f"if {name} is no AP, use --column 'ignore={name}'"
        column[:] = _dbm(sheet, name, f"; {cure}")
        heard = column[~np.isnan(column)]
        if NO_AP.match(name) or (len(heard) > len(sheet) / 2 and heard.min() > -10):
            sheet.fail(f"column {name} does not look like an AP's level in dBm; {cure}")
    _blank_filler(sheet, levels)
    return bssids, levels.T


def long_levels(sheet: Sheet) -> np.ndarray:
    levels = _dbm(sheet, "rssi_dbm")
    if "listened" not in sheet:  # a table that can say what was silent needs no filler
        _blank_filler(sheet, levels)
    return levels


def _dbm(sheet: Sheet, name: str, cure: str = "") -> np.ndarray:
    levels = sheet.numbers(name, f" in dBm{cure}")
    levels = np.where(levels == NOT_HEARD, np.nan, levels)
    sheet.refuse(levels > limits.MAX_DBM, name, f"levels are negative dBm, never percent or quality{cure}")
    low = f"levels go down to {limits.MIN_DBM:g} dBm, and one that was not heard is empty or {NOT_HEARD}"
    sheet.refuse(levels < limits.MIN_DBM, name, low + cure)
    return levels


def _blank_filler(sheet: Sheet, levels: np.ndarray) -> None:
    """Some tools write 0, or a floor such as -110, for an AP that was not heard."""
    heard = levels[~np.isnan(levels)]
    if not len(heard):
        return
    if np.mean(heard == 0) > FILLER_SHARE or (len(heard) == levels.size and levels.ndim == 2 and 0 in heard):
        sheet.fail("it has levels of 0, which no radio reports; if they mean not heard, leave them empty")
    lowest = heard.min()
    if len(heard) == levels.size and lowest <= SILENT_DBM and np.mean(heard == lowest) > FILLER_SHARE:
        log.warning("%s has no empty levels and many of %g, which is taken as not heard", sheet.path, lowest)
        levels[levels == lowest] = np.nan
