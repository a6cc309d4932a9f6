"""Everything that is wrong with a table's columns in one refusal, with the options that put it right."""

import logging
import re
import shlex
from collections.abc import Collection, Mapping

import numpy as np

from indoor_rem.core import RemError
from indoor_rem.core.text import is_mac_address
from indoor_rem.survey.columns import IGNORE, KNOWN
from indoor_rem.survey.sheet import Sheet

log = logging.getLogger(__name__)

_PLACE = r"(pos|position|pose|coord|coordinate|loc|location|map|robot|real|true|gt|ref|point|p)"
# What else logs call our columns, in lower case and without punctuation or units.
GUESSES = {
    "x": rf"{_PLACE}*x{_PLACE}?(m|meters?|metres?)?|e(ast|asting)?(coord)?|lo?n(g|gitude)?",
    "y": rf"{_PLACE}*y{_PLACE}?(m|meters?|metres?)?|n(orth|orthing)?(coord)?|lat(itude)?",
    "floor": r"(floor|stor(e?y)|level|etage|piso)(id|no|nr|num|number|index)?",
    "t": r"(unix|epoch|utc|scan)?(time|timestamp|date)(s|sec|ms|ns|utc)?",
    "bssid": r".*(bssid|macaddr|address|addr).*|(ap|src|source|beacon)?mac|ap(id|name)?|beacon(id)?",
    "rssi_dbm": r".*(rssi?|signal|dbm|strength).*|level|power|pwr",
    "ssid": r"e?ssid|network(name)?",
}
SHOWN = 12


def require_usable_columns(
    sheet: Sheet, needed: Collection[str], faults: Mapping[str, str] | None = None
) -> None:
    """`faults` has each column of a wide table that is no AP's, with what shows that."""
    faults, guesses = faults or {}, guess_columns(sheet, faults or None)
    missing = [name for name in needed if name not in sheet]
    # Passed over, such a column would put several floors on one map.
    floor = guesses.get("floor") if "x" in needed else None
    if not (missing or faults or (floor and len(np.unique(sheet.numbers(floor))) > 1)):
        for header in sheet.ignored if "floor" not in sheet and "x" in needed else ():
            if _matches("floor", header):
                log.warning("%s: %s is ignored, so all its rows are on floor 0", sheet.path, header)
        return

    problems = [f"no column is named {' or '.join(missing)}"] if missing else []
    problems += [f"{sheet.header(name)} {why}" for name, why in list(faults.items())[:SHOWN]]
    problems += [f"{len(faults) - SHOWN} more are no AP's either"] * (len(faults) > SHOWN)
    problems += [f"{sheet.header(floor)} seems to hold floors"] if floor and floor not in faults else []
    meant = {theirs: ours for ours, theirs in guesses.items()}
    options = [f"{meant.get(name, IGNORE)}={sheet.header(name)}" for name in dict.fromkeys([*meant, *faults])]
    options += [f"{name}=NAME" for name in missing if name not in guesses]
    advice = " ".join(f"--column {shlex.quote(option)}" for option in options[: 2 * SHOWN])
    found = ", ".join(map(sheet.header, sheet.columns[:8])) + ", …" * (len(sheet.columns) > 8)
    among = f" Its columns are {found}." if missing and not guesses.keys() >= set(missing) else ""
    sheet.fail(f"{'; '.join(problems)}.{among} Mend the table, or add: {advice}")


def guess_columns(sheet: Sheet, among: Collection[str] | None = None) -> dict[str, str]:
    """For each of our columns that the table lacks, the one that seems to stand for it."""
    guesses: dict[str, str] = {}
    strangers = [name for name in sheet.columns if name not in KNOWN]
    for ours in (name for name in GUESSES if name not in sheet):
        for name in strangers if among is None or ours in "xy" else among:
            is_address = ours == "bssid" and all(map(is_mac_address, sheet.some_text(name) or [""]))
            if (
                name not in guesses.values()
                and (is_address or _matches(ours, sheet.header(name)))
                and _fits(sheet, ours, name)
            ):
                guesses.setdefault(ours, name)
    if "bssid" not in guesses and "bssid" not in sheet and among:  # a wide table has many such columns
        guesses.pop("rssi_dbm", None)
    return guesses


def _matches(ours: str, header: str) -> bool:
    return re.fullmatch(GUESSES[ours], re.sub(r"[(\[].*|[\W_]", "", header.lower())) is not None


def _fits(sheet: Sheet, ours: str, name: str) -> bool:
    if ours in ("bssid", "ssid", "t"):
        return ours == "t" or not all(re.fullmatch(r"-[\d.]+", cell) for cell in sheet.some_text(name))
    try:
        values = sheet.numbers(name)
    except RemError:
        return False
    values = values[~np.isnan(values)]
    if ours == "floor":
        return bool(len(values) and (values % 1 == 0).all() and values.min() > -10)
    return bool(len(values) and (ours != "rssi_dbm" or np.median(values) < -10))
