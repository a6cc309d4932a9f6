"""A table as people save it, with its columns as numbers, times or text."""

import math
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd

from indoor_rem.core import RemError
from indoor_rem.core.text import printable
from indoor_rem.survey import columns as names
from indoor_rem.survey.cells import NO_NUMBER, Cells

# Where a spreadsheet could start a formula. Some split a comma-separated file at semicolons.
FORMULA_START = r"""(^|;){}(?=[\s"]*[=+\-@'])"""
SOME_CELLS = 50
ISO_DATE = r"\d{4}[-/]\d\d?[-/]\d\d?([T ]\d.*)?"


def iso_seconds(dates: list[str]) -> np.ndarray:
    """Seconds since 1970, NaN for what is no ISO date. A time with no offset is UTC."""

    def seconds(date: str) -> float:
        try:
            return pd.Timestamp(date).timestamp() if re.fullmatch(ISO_DATE, date) else math.nan
        except ValueError:
            return math.nan

    return np.array([seconds(date) for date in dates])


class Sheet:
    """Blank lines are no rows. A line of bare separators is one, until `drop_empty_rows`."""

    def __init__(self, path: Path, renames: Mapping[str, str] | None = None) -> None:
        """`renames` maps a header in the file to one of our names, or to "ignore"."""
        self.path = path
        cells = Cells(path, {names.plain(theirs): ours for theirs, ours in (renames or {}).items()})
        self.ignored = cells.ignored  # headers
        self._separator, self._lines, self._columns = cells.separator, cells.lines, cells.columns

    def __len__(self) -> int:
        return len(self._lines)

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    @property
    def columns(self) -> list[str]:
        return list(self._columns)

    def header(self, name: str) -> str:
        """As the file has it."""
        return self._columns[name].header

    def fail(self, problem: str) -> NoReturn:
        raise RemError(f"{self.path}: {problem}")

    def refuse(self, wrong: np.ndarray, name: str, why: str) -> None:
        """Stop at the first row where `wrong` is true, if there is one."""
        if wrong.any():
            row = int(np.argmax(wrong))
            cell = self._columns[name].values[self._columns[name].codes[row]]
            shown = "missing" if pd.isna(cell) or cell == "" else repr(str(cell)[:40])
            raise RemError(f"{self.path}, line {self._lines[row]}: {name} is {shown}; {why}")

    def require(self, *wanted: str) -> None:
        for name in wanted:
            if name not in self:
                found = ", ".join(self.columns[:8]) + (", …" if len(self.columns) > 8 else "")
                self.fail(
                    f"no column is named {name}, among {found}; rename one, or use --column {name}=NAME"
                )

    def drop_empty_rows(self) -> None:
        empty = np.arange(len(self))
        for codes, values, *_ in self._columns.values():
            if len(empty):
                is_blank = pd.isna(values)
                if values.dtype == object:
                    is_blank |= np.array([isinstance(cell, str) and cell.isspace() for cell in values], bool)
                empty = empty[is_blank[codes[empty]]]
        if len(empty):
            self._lines = np.delete(self._lines, empty)
            self._columns = {n: c._replace(codes=np.delete(c.codes, empty)) for n, c in self._columns.items()}

    def text(self, name: str, clean: Callable[[str], str] = printable) -> np.ndarray:
        """An object array; a missing column is as an empty one."""
        if name not in self:
            return np.full(len(self), clean(""), object)
        codes, values, *_ = self._columns[name]
        guarded, cells = re.compile(FORMULA_START.format("'")), pd.Series(values, dtype=object).fillna("")
        cleaned = {cell: clean(guarded.sub(r"\1", cell.strip())) for cell in set(cells)}
        return np.array([cleaned[cell] for cell in cells], object)[codes]

    def some_text(self, name: str) -> list[str]:
        """A few of a column's cells that are not empty."""
        values = self._columns[name].values[:SOME_CELLS]
        return [cell for cell in (str(value).strip() for value in values) if cell not in NO_NUMBER]

    def is_mostly_text(self, name: str) -> bool:
        cells = self.some_text(name) if self._columns[name].values.dtype == object else []
        return 2 * sum(not re.fullmatch(r"'?[-−–+]?[\d.,]+ ?(?i:dbm|%)?", cell) for cell in cells) > len(
            cells
        )

    def numbers(self, name: str, hint: str = "") -> np.ndarray:
        """In our unit for `name`; NaN where empty, or if there is no such column."""
        if name not in self:
            return np.full(len(self), np.nan)
        return self.distinct_numbers(name, hint)[self._columns[name].codes]

    def distinct_numbers(self, name: str, hint: str = "") -> np.ndarray:
        """The same, with most repeats left out."""
        codes, values, *_ = self._columns[name]
        if values.dtype != object:
            return values.astype(float) * self._scale(name)

        values = ["" if pd.isna(value) else str(value) for value in values]
        cells = pd.Series(values, dtype=object).str.normalize("NFKC").str.strip().str.lstrip("'")
        cells = cells.str.replace("^[−–](?=.)", "-", regex=True)
        empty = cells.isin(NO_NUMBER).to_numpy()
        if name == "t" and cells.str.contains(r"\d[-/:]\d|\d\.\d+\.\d").any():
            times = iso_seconds(cells.tolist())
            self.refuse((np.isnan(times) & ~empty)[codes], name, "write seconds, or as 2026-05-17 14:30:00")
            return times
        cells = cells.str.replace(
            rf"(?i)(?<=\d) ?{self.unit(name) or names.unit_of(name)}$".replace("pct", "%"), "", regex=True
        )
        self._refuse_thousands(name, cells, codes)
        cells = cells.str.replace(",", ".", regex=False).where(~empty, "nan")
        wrong = pd.to_numeric(cells, errors="coerce").isna().to_numpy() & ~empty
        self.refuse(wrong[codes], name, f"it must be a number{hint}")
        return cells.to_numpy().astype(float) * self._scale(name)

    def bounded(self, name: str, low: float, high: float, *, required: bool = False) -> np.ndarray:
        if required:
            self.require(name)
        values = self.numbers(name)
        wrong = (values < low) | (values > high) | (required & np.isnan(values))
        self.refuse(wrong, name, f"it must be a number from {low:g} to {high:g}")
        return values

    def integers(self, name: str, low: float, high: float) -> np.ndarray:
        """All 0 if there is no such column, or it is empty throughout."""
        values = self.bounded(name, low, high)
        if np.isnan(values).all():
            return np.zeros(len(self), np.int64)
        self.refuse(values != np.round(values), name, "it must be a whole number")
        return values.astype(np.int64)

    def unit(self, name: str) -> str:
        """The unit that the header states, if any."""
        return self._columns[name].unit if name in self else ""

    def _refuse_thousands(self, name: str, cells: pd.Series, codes: np.ndarray) -> None:
        """1,234 has a decimal comma only where nothing speaks against that."""
        commas = cells.str.contains(",").to_numpy()
        grouped = cells.str.match(r"-?[1-9]\d{0,2}[.,]\d{3}(?!\d)").to_numpy()
        both_marks = cells.str.contains(".", regex=False).any()
        # As a frequency, 2,412 is the same either way: in MHz or in GHz.
        if (
            commas.any()
            and name != "frequency_mhz"
            and (both_marks or (self._separator == "," and grouped[commas].all()))
        ):
            suspect = grouped & commas if (grouped & commas).any() else grouped
            self.refuse(suspect[codes], name, "that may be thousands or decimals; write it without grouping")

    def _scale(self, name: str) -> float:
        known = names.UNITS.get(names.unit_of(name), {})
        if self.unit(name) and self.unit(name) not in known:
            self.fail(f"{name} is in {self.unit(name)}, but must be in {' or '.join(known) or 'no unit'}")
        return known.get(self.unit(name), 1.0)
