"""Tables of points and of APs, and the one CSV writer."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from indoor_rem.core import AccessPoint, limits
from indoor_rem.core.scan import Plan
from indoor_rem.core.text import canonical_bssid, printable
from indoor_rem.survey.column_advice import require_usable_columns
from indoor_rem.survey.columns import KNOWN
from indoor_rem.survey.output import atomically
from indoor_rem.survey.sheet import FORMULA_START, Sheet

FORMULA = re.compile(FORMULA_START.format(""))
CELLS_AT_A_TIME = 1_000_000


def coordinates(sheet: Sheet, name: str, *, required: bool = False) -> np.ndarray:
    return sheet.bounded(name, -limits.MAX_COORDINATE_M, limits.MAX_COORDINATE_M, required=required)


def floors(sheet: Sheet) -> np.ndarray:
    return sheet.integers("floor", -limits.MAX_FLOOR, limits.MAX_FLOOR)


def frequencies(sheet: Sheet) -> np.ndarray:
    values = np.nan_to_num(sheet.bounded("frequency_mhz", 0, 100_000))
    if not sheet.unit("frequency_mhz"):
        values = np.where((values > 2.4) & (values < 7.2) & (values % 1 > 0), values * 1e3, values)  # GHz
    sheet.refuse((values > 0) & (values < 700), "frequency_mhz", "it must be in MHz, such as 2437")
    return np.rint(values)


def read_points(
    path: Path | str, columns: Mapping[str, str] | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """(n, 2) positions, and their floors if the table gives them. Other columns are passed over."""
    sheet = Sheet(Path(path), columns)
    sheet.drop_empty_rows()
    require_usable_columns(sheet, "xy")
    points = np.column_stack([coordinates(sheet, name, required=True) for name in "xy"])
    return points, None if np.isnan(sheet.numbers("floor")).all() else floors(sheet)


def read_access_points(path: Path | str) -> dict[str, AccessPoint]:
    """aps.csv: `id`, and any of `x`, `y`, `floor`, `name` and `frequency_mhz`. An id may have wildcards."""
    return _access_points(Sheet(Path(path)), keep_bare=False)


def read_planned(path: Path | str) -> Plan:
    """planned.csv: as aps.csv, and maybe `ssid`. A row without `x` and `y` removes its AP."""
    sheet = Sheet(Path(path))
    rows = _access_points(sheet, keep_bare=True)
    if not rows:
        sheet.fail("it lists no AP")
    if "x" not in sheet and (unknown := [name for name in sheet.columns if name not in KNOWN]):
        sheet.fail(f"it has no x and y, so it would remove every AP in it; is {unknown[0]} one of them?")
    return Plan(rows, has_floors=not np.isnan(sheet.numbers("floor")).all())


def _access_points(sheet: Sheet, keep_bare: bool) -> dict[str, AccessPoint]:
    """`keep_bare` is for a plan, in which an id alone says something, and a new AP may name its network."""
    sheet.drop_empty_rows()
    key = "bssid" if "bssid" in sheet else "id"
    if key not in sheet:
        sheet.fail(f"no column is named id, among {', '.join(sheet.columns[:8])}")
    bssids = sheet.text(key, _bssid_or_pattern)
    sheet.refuse(bssids == "", key, "each row needs its AP's BSSID")
    x, y = coordinates(sheet, "x"), coordinates(sheet, "y")
    sheet.refuse(np.isnan(x) != np.isnan(y), "x" if "x" in sheet else "y", "give both x and y, or neither")
    floor = sheet.bounded("floor", -limits.MAX_FLOOR, limits.MAX_FLOOR)
    if not np.isnan(floor).all():
        unknown = np.isnan(floor) & np.isnan(x)  # an AP that is only named needs no floor
        sheet.refuse((floor != np.round(floor)) & ~unknown, "floor", "it must be a whole number")
    listed = [
        AccessPoint(bssid, ssid * keep_bare, int(mhz), None if np.isnan(xy[0]) else xy, int(level), name)
        for bssid, ssid, mhz, xy, level, name in zip(
            bssids,
            sheet.text("ssid"),
            frequencies(sheet),
            zip(x.tolist(), y.tolist(), strict=True),
            np.nan_to_num(floor),
            sheet.text("name", lambda name: printable(" ".join(name.split()))),
            strict=True,
        )
    ]
    by_bssid = {ap.bssid: ap for ap in listed if keep_bare or ap.position or ap.name or ap.frequency_mhz}
    differs = np.array([ap != by_bssid.get(ap.bssid, ap) for ap in listed], bool)
    sheet.refuse(differs, key, "a later row says otherwise about the same AP")
    return by_bssid


def _bssid_or_pattern(text: str) -> str:
    """A pattern's digits are spelled as those of an address are."""
    if match := re.fullmatch(r"([0-9a-f?]{2}[0-9a-f?:.-]*)(\*?)", text.lower()):
        digits = re.sub("[:.-]", "", match[1])
        if (match[2] or "?" in digits) and 6 <= len(digits) <= 12:
            return ":".join(re.findall("..?", digits)) + match[2]
    return canonical_bssid(text)


def write_csv(frames: pd.DataFrame | Iterable[pd.DataFrame], path: Path | str) -> None:
    """One table, whole or in parts. Text that a spreadsheet would run as a formula gets an apostrophe."""
    with atomically(Path(path)) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        for number, frame in enumerate([frames] if isinstance(frames, pd.DataFrame) else frames):
            if not number:
                stream.write(",".join(map(_cell, frame.columns)) + "\n")
            step = max(CELLS_AT_A_TIME // frame.shape[1], 1)
            for first in range(0, len(frame), step):
                columns = [_cells(column) for _, column in frame.iloc[first : first + step].items()]
                stream.write("\n".join(map(",".join, zip(*columns, strict=True))) + "\n")


def _cells(column: pd.Series) -> list[str]:
    """Each distinct value is spelled once. On a grid that is several times quicker than pandas."""
    codes, values = pd.factorize(column)
    spell = str if pd.api.types.is_numeric_dtype(values.dtype) else _cell
    distinct = values.to_numpy().astype(str).tolist() if column.dtype == np.float32 else values.tolist()
    return np.array([*map(spell, distinct), ""], object)[codes].tolist()


def _cell(value: object) -> str:
    """Our readers take the apostrophe off again."""
    text = FORMULA.sub(r"\1'", printable(value)) if isinstance(value, str) else str(value)
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text
