"""A table's header and cells, found in text as people save it. A long file is parsed a block at a time."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd

from indoor_rem.core import RemError, limits
from indoor_rem.survey import columns as names
from indoor_rem.survey.text_files import open_text

MAX_TABLE_CELLS = 250_000_000
BLOCK_CELLS, FEWEST_BLOCK_LINES = 1_000_000, 2_000
HEADER_WITHIN_LINES = 50
SEPARATORS = ",;\t| "
NO_NUMBER = ["", "nan", "NaN", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "-", "--", "–", "—"]
# Later releases are exact by default, and deprecate the option.
EXACT_FLOATS = {"float_precision": "round_trip"} if re.match(r"[12]\.|3\.0", pd.__version__) else {}

Lines = dict[int, str]  # by their numbers


class Column(NamedTuple):
    """Row n holds `values[codes[n]]`, and an empty cell is NaN. Values repeat, so this is small."""

    codes: np.ndarray
    values: np.ndarray
    header: str  # as the file has it
    unit: str  # that the header states


class Cells:
    def __init__(self, path: Path, renames: Mapping[str, str]) -> None:
        self._path, self._cells = path, 0
        with open_text(path) as stream:
            head = list(islice(stream, HEADER_WITHIN_LINES + 1))
            start, self.separator, headers = self._find_header(head, renames)
            parsed = [names.parse(cell, renames) for cell in headers]
            self._names = [name for name, _ in parsed]
            self.ignored = [
                cell for cell, name in zip(headers, self._names, strict=True) if name == names.IGNORE
            ]
            self._refuse_doubles(headers)
            if path.is_file() and path.stat().st_size > MAX_TABLE_CELLS / 2:  # refuse it before any parsing
                with open_text(path) as again:
                    self._refuse_many(len(headers) * sum(not line.isspace() for line in again))
            blocks = self._blocks(chain(head[start + 1 :], stream), start + 2, head[start].rstrip("\n"))
            parts = list(map(self._parse, blocks))
        self.lines = np.concatenate([numbers for numbers, _ in parts])
        self.columns = {
            name: Column(*_joined([columns.pop(index) for _, columns in parts]), headers[index].strip(), unit)
            for index, (name, unit) in enumerate(parsed)
            if name not in ("", names.IGNORE)
        }

    def _fail(self, problem: str) -> NoReturn:
        raise RemError(f"{self._path}: {problem}")

    def _refuse_doubles(self, headers: list[str]) -> None:
        doubles = [
            f"{count} columns stand for {name} ("
            + ", ".join(cell.strip() for cell, own in zip(headers, self._names, strict=True) if own == name)[
                :80
            ]
            + ")"
            for name, count in Counter(self._names).items()
            if count > 1 and name not in ("", names.IGNORE)
        ]
        if doubles:
            self._fail(f"{'; '.join(doubles[:8])}; keep one of each, or use --column ignore=NAME")

    def _refuse_many(self, cells: int) -> None:
        if cells > MAX_TABLE_CELLS:
            self._fail(f"it has {cells:,} cells; the limit is {MAX_TABLE_CELLS:,}")

    def _find_header(self, lines: list[str], renames: Mapping[str, str]) -> tuple[int, str, list[str]]:
        """The line and separator that give the most of our names or, failing that, the most words."""
        best, found = (0, 0), None
        for number, line in enumerate(lines[:HEADER_WITHIN_LINES]):
            if max(map(line.count, SEPARATORS[:-1])) > limits.MAX_APS + len(names.KNOWN):
                self._fail(f"line {number + 1} has too many columns; the limit is {limits.MAX_APS:,} APs")
            for separator in SEPARATORS:
                try:
                    cells = next(csv.reader([line.strip("# \n")], delimiter=separator, skipinitialspace=True))
                except csv.Error:
                    continue
                words = [cell for cell in cells if re.search(r"[^\W\d]|:.*:", cell)]
                ours = len({names.parse(word, renames)[0] for word in words} & names.KNOWN)
                if (
                    separator == " "
                    and ours < max(2, len(words) / 2)
                    and not _heads(cells, lines[number + 1 :])
                ):
                    continue  # more likely a sentence
                score = (ours if ours > 1 else 0, len(words) + ours)
                if score > best:
                    best, found = score, (number, separator, cells)
        if found is None:
            self._fail("found no header; the first row must name the columns")
        return found

    def _blocks(self, lines: Iterator[str], first: int, header: str) -> Iterator[Lines]:
        """The lines that are rows. No block ends within quotation marks, and the last may be empty."""
        separator, size = self.separator, max(BLOCK_CELLS // len(self._names), FEWEST_BLOCK_LINES)
        full, blank = header.count(separator), " \t".replace(separator, "") + " \x1a"
        block: Lines = {}
        is_quoted, fewest = False, None  # separators in a row
        for number, whole in enumerate(lines, first):
            line = whole.rstrip("\n")
            if (
                not line.strip(blank)
                or line == header  # files joined end to end repeat it
                or (line[0] == "#" and line.rstrip(separator).count(separator) < max(full, 1))
            ):
                continue
            count = line.count(separator)
            if line == whole and fewest is not None and count < full <= fewest:
                self._fail(f"line {number}, the last, is cut short; complete or remove it")
            block[number], fewest = line, count if fewest is None or count < fewest else fewest
            is_quoted ^= '"' in line and line.count('"') % 2 == 1
            if len(block) >= size and not is_quoted:
                yield block
                block = {}
        yield block

    def _parse(self, block: Lines) -> tuple[np.ndarray, dict[int, tuple[np.ndarray, np.ndarray]]]:
        """Each row's line number, and the codes and values of each column."""
        separator, counts = self.separator, (line.count(self.separator) for line in block.values())
        width = max(len(self._names), 0 if separator == " " else max(counts, default=0) + 1)
        width = max([width, *(len(line.split()) for line in block.values() if separator == " ")])
        self._cells += width * len(block)
        self._refuse_many(self._cells)
        header = self._names + [""] * (width - len(self._names))
        textual = [index for index, name in enumerate(header) if name in names.TEXT]
        text = "\n".join([separator.join(["-"] * width), *block.values(), ""])
        if "\0" in text:
            self._fail("it has zero bytes, as a file does that a power loss cut short; remove them")
        try:
            frame = pd.read_csv(
                io.BytesIO(text.encode()),
                sep=r"\s+" if separator == " " else separator,
                header=0,
                names=range(width),
                dtype=dict.fromkeys(textual, object),
                na_values={index: [""] if index in textual else NO_NUMBER for index in range(width)},
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                **EXACT_FLOATS,
            )
        except pd.errors.ParserError:
            self._fail("a quotation mark is never closed")
        frame.index = list(block)[: len(frame)]
        for index, name in enumerate(header):
            # An unnamed first column is the row number that pandas and R write.
            if index and not name and (line := frame[index].first_valid_index()):
                self._fail(f"line {line} has a value in column {index + 1}, which has no name in the header")
        used = [index for index, name in enumerate(header) if name not in ("", names.IGNORE)]
        return np.array(frame.index, np.int32), {index: _coded(frame[index]) for index in used}


def _heads(cells: list[str], following: list[str]) -> bool:
    """Whether the next line has as many cells between its spaces, most of them numbers."""
    below = next((line.split() for line in following if line.strip()), [])
    numbers = sum(cell in NO_NUMBER or bool(re.fullmatch(r"[-−+]?[\d.,]*\d", cell)) for cell in below)
    return len(below) == len(cells) > 1 and 2 * numbers > len(below)


def _coded(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    codes, values = pd.factorize(cells)
    small = np.min_scalar_type(len(values))
    if (codes < 0).any():
        return (codes + 1).astype(small), np.insert(values.to_numpy(_kind(values)), 0, np.nan)
    return codes.astype(small), values.to_numpy(None if values.dtype.kind == "i" else _kind(values))


def _kind(values: pd.Index) -> type:
    return float if values.dtype.kind in "iuf" else object


def _joined(parts: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    parts = [part for part in parts if len(part[0])] or parts
    firsts = np.cumsum([0, *(len(values) for _, values in parts)])
    codes = np.concatenate(
        [codes.astype(np.int32) + first for (codes, _), first in zip(parts, firsts.tolist(), strict=False)]
    )
    return codes.astype(np.min_scalar_type(firsts[-1])), np.concatenate([values for _, values in parts])
