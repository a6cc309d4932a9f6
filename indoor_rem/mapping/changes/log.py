"""The latest samples, one by one and in the order of time, so that a change can be dated back."""

import math

import numpy as np

from indoor_rem.core import Survey
from indoor_rem.core.arrays import NONE, RowQueue
from indoor_rem.core.pieces import rows_in_time
from indoor_rem.mapping.changes.stretch import READING, SAMPLE, Stretch, numbered
from indoor_rem.mapping.changes.totals import Totals

LONGEST_STEP_S = 10.0  # a longer wait between two samples is not driving
UNTIMED_STEP_S = 1.0
KEPT_SAMPLES, KEPT_READINGS = 10_000, 200_000


class Log:
    def __init__(self, totals: Totals) -> None:
        self._totals = totals
        self.run_names: list[str] = []
        self.run_starts: list[int] = []
        self.end = 0
        self.clock = 0.0
        self._runs: dict[tuple[str, str], int] = {}
        self._stamp = math.nan
        self._samples, self._readings = RowQueue(SAMPLE), RowQueue(READING)

    def append(self, survey: Survey, aps: np.ndarray, receivers: np.ndarray) -> Stretch:
        """Add a survey whose readings' APs, and samples' receivers, have these numbers."""
        order = rows_in_time(survey.samples["stamp"])
        given, heard = survey.samples[["run", "receiver"]][order], survey.readings
        samples, readings, _ = numbered(survey, aps, receivers)
        samples = samples[order]
        samples["run"] = [self._run(key, row) for row, key in enumerate(given.tolist())]
        steps = np.diff(samples["stamp"], prepend=self._stamp)
        samples["clock"] = (
            self.clock + np.nan_to_num(steps, nan=UNTIMED_STEP_S).clip(0, LONGEST_STEP_S).cumsum()
        )

        rows = np.argsort(order)[heard["sample"]]
        readings["sample"] = self.end + rows
        samples["block"], readings["block"] = np.split(
            self._totals.blocks_at(
                np.concatenate([samples["place"], readings["place"]]),
                np.concatenate([samples["floor"], samples["floor"][rows]]),
            ),
            [len(samples)],
        )
        readings["answered_in"] = np.where(survey.is_link[heard["sample"]], NONE, samples["block"][rows])
        if (np.diff(rows) < 0).any():
            readings = readings[np.argsort(rows, kind="stable")]

        self._samples.extend(samples)
        self._readings.extend(readings)
        new = Stretch(samples, readings, self.end)
        self.end, self.clock, self._stamp = (
            self.end + len(samples),
            samples["clock"][-1],
            samples["stamp"][-1],
        )
        return new

    def move(self, moved: Stretch) -> None:
        """Give those of these samples that are still kept their new places. Their blocks stay."""
        kept = self.stretch()
        rows = np.flatnonzero(np.isin(kept.samples["stamp"], moved.samples["stamp"]))
        key = ["receiver", "stamp", "listened"]
        numbers = {sample: number for number, sample in enumerate(moved.samples[key].tolist())}
        for row, sample in zip(rows.tolist(), kept.samples[key][rows].tolist(), strict=True):
            if (number := numbers.get(sample)) is not None:
                old, new = (
                    kept.between(kept.first + row, kept.first + row + 1),
                    moved.between(number, number + 1),
                )
                if len(old.readings) == len(new.readings):
                    old.samples["place"], old.readings["place"] = new.samples["place"], new.readings["place"]

    def stretch(self) -> Stretch:
        """All that is kept."""
        return Stretch(self._samples.rows, self._readings.rows, self.end - len(self._samples.rows))

    def trim(self) -> None:
        kept = self.stretch()
        start = max(kept.first, kept.end - KEPT_SAMPLES)
        if len(kept.readings) > KEPT_READINGS:
            start = max(start, kept.readings["sample"][-KEPT_READINGS])
        kept = kept.between(start, kept.end)
        self._samples.keep_last(len(kept.samples))
        self._readings.keep_last(len(kept.readings))

    def _run(self, key: tuple[str, str], row: int) -> int:
        if key not in self._runs:
            self._runs[key] = len(self.run_names)
            self.run_names.append(key[0])
            self.run_starts.append(self.end + row)
        return self._runs[key]
