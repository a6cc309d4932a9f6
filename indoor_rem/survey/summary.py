"""What a survey holds, as text."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from indoor_rem.core import FloorPlan, Survey
from indoor_rem.core.dates import when
from indoor_rem.core.runs import is_adrift
from indoor_rem.core.scan import LINK, PACKET, band_of
from indoor_rem.core.text import printable

MIN_PAUSE_S, PAUSE_IN_STEPS = 10.0, 5  # a pause is this long, and this many times the run's usual step
MAX_GAPS = 20

Row = tuple[object, ...]


def summarize(
    survey: Survey,
    plans: Mapping[int, FloorPlan],
    unmatched: Mapping[tuple[str, int], str],
    warnings: Iterable[str],
) -> str:
    samples = pd.DataFrame(survey.samples)
    gaps = list(_gaps(samples))
    more = [f"and {len(gaps) - MAX_GAPS} more"] if len(gaps) > MAX_GAPS else []
    sections = [
        [f"{len(survey)} samples, {len(survey.readings)} readings of {len(survey.bssids)} APs"],
        _table(
            ("run", "receiver", "floor", "samples", "scans", "from (UTC)", "to", ""),
            _runs(samples, unmatched),
        ),
        _table(("floor", "samples", "x (m)", "y (m)", "floor plan"), _floors(samples, plans)),
        _table(("network", "APs", "bands (GHz)", "readings", "strongest (dBm)"), _networks(survey)),
        ["Gaps:", *gaps[:MAX_GAPS], *more] if gaps else ["No gaps."],
        list(warnings),
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in sections if lines)


def _runs(samples: pd.DataFrame, unmatched: Mapping[tuple[str, int], str]) -> Iterator[Row]:
    for (run, receiver, floor), part in samples.groupby(["run", "receiver", "floor"], sort=False):
        kinds = {
            {"all": "full", LINK: "link", PACKET: "packet"}.get(text, "partial")
            for text in part["listened"].unique()
        }
        scans = "+".join(sorted(kinds))
        span = when(part["stamp"].min()) or "-", when(part["stamp"].max()) or "-"
        yield (
            run or "-",
            receiver or "-",
            floor,
            len(part),
            scans,
            *span,
            "LEFT OUT" * ((run, floor) in unmatched),
        )


def _floors(samples: pd.DataFrame, plans: Mapping[int, FloorPlan]) -> Iterator[Row]:
    for floor, part in samples.groupby("floor"):
        extent = (f"{part[axis].min():.1f} to {part[axis].max():.1f}" for axis in "xy")
        yield floor, len(part), *extent, "yes" if floor in plans else "no"


def _networks(survey: Survey) -> Iterator[Row]:
    readings = pd.DataFrame(survey.readings[["ssid", "bssid", "frequency_mhz", "rssi_dbm"]])
    for ssid, part in sorted(readings.groupby("ssid"), key=lambda group: -len(group[1])):
        bands = sorted({band_of(int(mhz)) for mhz in part["frequency_mhz"].unique()} - {""})
        strongest = f"{part['rssi_dbm'].max():.0f}"
        yield ssid or "(no name)", part["bssid"].nunique(), ", ".join(bands) or "-", len(part), strongest


def _gaps(samples: pd.DataFrame) -> Iterator[str]:
    """Samples that never arrived show in the numbering; pauses and jumps of the clock, in the stamps."""
    for (run, receiver), part in samples.groupby(["run", "receiver"], sort=False):
        if is_adrift(run):  # its numbers skip the samples that SLAM placed after all
            continue
        who = f"run {run or '-'}" + (f" of {receiver}" if receiver else "")
        part = part.sort_values("seq")
        seq, stamps = part["seq"].to_numpy(), part["stamp"].to_numpy()
        steps, missing = np.diff(stamps, prepend=np.nan), np.diff(seq, prepend=-1) - 1
        usual = np.median(steps[steps > 0]) if (steps > 0).any() else 0.0
        longest = max(MIN_PAUSE_S, PAUSE_IN_STEPS * usual)
        for row in np.flatnonzero((missing > 0) | (np.abs(steps) > longest)):
            if missing[row]:
                what = f"{missing[row]} samples are missing (seq {seq[row] - missing[row]} to {seq[row] - 1})"
            else:
                what = "no scans for" if steps[row] > 0 else "the clock went back by"
                what += f" {abs(steps[row]):.0f} s"
            yield f"{who}: {what}" + ("" if np.isnan(stamps[row]) else f" before {when(stamps[row])}")


def _table(header: Row, rows: Iterator[Row]) -> list[str]:
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
