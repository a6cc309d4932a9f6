"""Consecutive samples, with numbers in place of names."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from indoor_rem.core import Survey
from indoor_rem.core.scan import parse_listened
from indoor_rem.mapping import pool

# `clock` counts the seconds of driving, so it stands still between runs and never goes back.
SAMPLE = np.dtype(
    [
        *pool.SAMPLE.descr,
        *((name, int) for name in ("floor", "run", "block")),
        ("stamp", float),
        ("clock", float),
    ]
)
# `answered_in` is the block where the scan was taken, or NONE for a link's reading.
READING = np.dtype([*pool.READING.descr, ("block", np.int32), ("answered_in", np.int32)])


class Stretch(NamedTuple):
    """Rows of SAMPLE and of READING. A reading's `sample` is its row plus `first`."""

    samples: np.ndarray
    readings: np.ndarray
    first: int = 0

    @property
    def end(self) -> int:
        return self.first + len(self.samples)

    def between(self, start: int, stop: int) -> "Stretch":
        start = max(start, self.first)
        stop = max(start, stop)
        owners = self.readings["sample"]  # np.searchsorted would copy them all first
        low, high = bisect_left(owners, start), bisect_left(owners, stop)
        return Stretch(self.samples[start - self.first : stop - self.first], self.readings[low:high], start)

    def of_aps(self, aps: list[int]) -> "Stretch":
        return self._replace(readings=self.readings[np.isin(self.readings["ap"], aps)])

    def on_floor(self, floor: int) -> tuple[np.ndarray, np.ndarray]:
        """Samples and readings, as a Pool takes them."""
        here = self.samples["floor"] == floor
        readings = self.readings[here[self.readings["sample"] - self.first]]
        readings["sample"] = (np.cumsum(here) - 1)[readings["sample"] - self.first]
        return self.samples[here], readings

    def scans_by_channel(self, blocks: int) -> dict[int, np.ndarray]:
        """How many scans in each block listened to ALL_CHANNELS, and how many to each one of a few."""
        texts = self.samples["listened"]
        scans: dict[int, np.ndarray] = {}
        for text in set(texts.tolist()):
            if listened := parse_listened(text):
                counts = np.bincount(self.samples["block"][texts == text], minlength=blocks)
                for channel in (pool.ALL_CHANNELS,) if listened == "all" else listened:
                    scans[channel] = scans.get(channel, 0) + counts
        return scans


def numbered(survey: Survey, aps: np.ndarray, receivers: np.ndarray) -> Stretch:
    """A survey whose readings' APs, and samples' receivers, have these numbers. The log fills in the rest."""
    samples, readings = np.zeros(len(survey), SAMPLE), np.zeros(len(survey.readings), READING)
    samples["place"], samples["receiver"] = survey.positions, receivers
    for name in ("listened", "floor", "stamp"):
        samples[name] = survey.samples[name]
    heard = survey.readings
    readings["sample"], readings["ap"] = heard["sample"], aps
    readings["place"] = np.column_stack([heard["x"], heard["y"]])
    readings["dbm"], readings["frequency_mhz"] = heard["rssi_dbm"], heard["frequency_mhz"]
    return Stretch(samples, readings)
