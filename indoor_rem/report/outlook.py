"""The predicted part of a report: planned APs or advice, as pictures and tables that say what they are."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from indoor_rem.analysis import inventory
from indoor_rem.analysis.advice.advisor import Advice
from indoor_rem.analysis.advice.step import CHANNEL, Step
from indoor_rem.analysis.forecast import Forecast
from indoor_rem.analysis.outlook import Outlook
from indoor_rem.core.channels import channel_of
from indoor_rem.core.layer import LEVEL
from indoor_rem.core.requirements import Requirements
from indoor_rem.core.scan import band_of
from indoor_rem.core.text import slug
from indoor_rem.mapping.layers import overlapping
from indoor_rem.propagation.planned import ADDED, PlannedAp
from indoor_rem.report import data_files
from indoor_rem.report.colours import PREDICTED_THRESHOLD_COLOUR
from indoor_rem.report.plots import Backdrop, Proposal, Stipple, draw
from indoor_rem.survey.tables import write_csv

ADVICE_COLUMNS = ["action", "bssid", "floor", "x", "y", "channel", "gain_m2", "gain_low_m2", "gain_high_m2"]
ADVICE_COLUMNS += ["label", "name", "channels", "from_x", "from_y", "from_channel"]


class Pair(NamedTuple):
    """Pictures of before and after."""

    title: str
    before: bytes
    after: bytes


class OutlookWriter:
    def __init__(
        self, folder: Path, backdrops: Mapping[int, Backdrop], aps: pd.DataFrame, requirements: Requirements
    ) -> None:
        self._folder, self._backdrops, self._aps, self._requirements = folder, backdrops, aps, requirements

    def write(self, outlook: Outlook, measured: Mapping[str, bytes]) -> list[Pair]:
        """`measured` has each view's heatmap, by its stem. Returns the pictures for the page."""
        advice, planned = outlook.advice, outlook.planned
        floors = {each.ap.floor for each in planned}
        pairs = [
            Pair(
                each.before.title,
                measured[each.before.stem],
                self._write_forecast(each, planned, advice.steps if advice else []),
            )
            for each in outlook.forecasts
            if not advice or each.before.floor in floors
        ]
        if advice:
            write_csv(_advice_table(advice.steps), self._folder / "advice.csv")
            if planned:
                write_csv(_planned_table(planned), self._folder / "advice_planned.csv")
            pairs += self._write_channels(advice)
        return pairs

    def _write_forecast(
        self, forecast: Forecast, planned: Sequence[PlannedAp], steps: Sequence[Step]
    ) -> bytes:
        """`steps` give the marks their labels, where the planned APs were advised."""
        view = forecast.after
        own = {each.ap.position: each.ap for each in planned if each.radios and each.ap.floor == view.floor}
        proposals = [Proposal(ap.name or ap.bssid, place) for place, ap in own.items() if place]
        proposals = _proposals([step for step in steps if step.action != CHANNEL], view.floor) or proposals
        gone = {each.ap.bssid for each in planned if each.kind != ADDED}
        picture = draw(
            view.coverage.strongest,
            LEVEL.with_threshold(self._requirements.threshold_dbm),
            self._backdrops[view.floor],
            f"Predicted signal: {view.title}",
            inventory.marks(self._aps, view.floor, set(view.coverage.bssids) - gone),
            stipples=[
                Stipple(forecast.gained, "o", "black", 1.5, "gained"),
                Stipple(
                    view.findings.weak & ~forecast.lost,
                    "x",
                    PREDICTED_THRESHOLD_COLOUR,
                    3.0,
                    "still too weak",
                ),
                Stipple(forecast.lost, "v", PREDICTED_THRESHOLD_COLOUR, 3.0, "lost"),
            ],
            proposals=proposals,
        )
        (self._folder / f"{view.stem}.png").write_bytes(picture)
        data_files.write_coverage(view, self._requirements.limits, self._folder)
        return picture

    def _write_channels(self, advice: Advice) -> Iterator[Pair]:
        scale = overlapping.LAYER.judged_by(self._requirements.limits).scale
        assert scale
        for tuning in advice.tunings:
            steps = [step for step in advice.steps if band_of(step.former_mhz) == tuning.band]
            for floor in sorted({step.floor for step in steps} & tuning.contenders.keys()):
                marks = inventory.marks(self._aps, floor, set(self._aps["bssid"][self._aps["chosen"]]))
                title = f"APs on the serving channel: {tuning.band} GHz, floor {floor}"
                old, new = tuning.contenders[floor]
                before = draw(old, scale, self._backdrops[floor], title, marks)
                after = draw(
                    new,
                    scale,
                    self._backdrops[floor],
                    f"Predicted {title}",
                    marks,
                    proposals=_proposals(steps, floor),
                )
                stem = f"advice_floor{floor}_{slug(tuning.band)}ghz"
                (self._folder / f"{stem}.png").write_bytes(before)
                (self._folder / f"{stem}.predicted.png").write_bytes(after)
                yield Pair(title, before, after)


def _proposals(steps: Sequence[Step], floor: int) -> list[Proposal]:
    return [
        Proposal(s.label, s.position, s.former_position) for s in steps if s.floor == floor and s.position
    ]


def _advice_table(steps: Sequence[Step]) -> pd.DataFrame:
    rows = []
    for step in steps:
        channels = [channel_of(mhz) for mhz in step.frequencies_mhz]
        where, former = (place or (float("nan"),) * 2 for place in (step.position, step.former_position))
        first, gain = "".join(channels[:1]), [round(area, 1) + 0.0 for area in step.gain]
        more = step.label, step.name, " ".join(channels), *former, channel_of(step.former_mhz)
        rows.append((step.action, step.bssid, step.floor, *where, first, *gain, *more))
    return pd.DataFrame(rows, columns=ADVICE_COLUMNS).round(2)


def _planned_table(planned: Sequence[PlannedAp]) -> pd.DataFrame:
    """As `--planned` reads it."""
    rows = [(ap.bssid, ap.name, ap.floor, *(ap.position or ())) for _, ap, _ in planned]
    return pd.DataFrame(rows, columns=["id", "name", "floor", "x", "y"])
