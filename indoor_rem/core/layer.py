"""The description of a layer, from which its topic, files, picture and legend all follow."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from indoor_rem.core.grid import SILENT_DBM


class Scale(NamedTuple):
    """The range is fixed, so that any two maps can be compared by eye."""

    unit: str
    low: float
    high: float
    colours: str  # a matplotlib colour map; choose one that suits colour-blind readers
    threshold: float | None = None  # lower values fail, unless `fails_above`
    silent: float | None = None  # the value that stands for "listened, and heard nothing"
    fails_above: bool = False

    @property
    def span(self) -> tuple[float, float]:
        return self.low, self.high

    def fails(self, values: np.ndarray) -> np.ndarray:
        """False for NaN, and throughout if there is no threshold."""
        threshold = np.nan if self.threshold is None else self.threshold
        return values > threshold if self.fails_above else values < threshold

    def rounded(self, values: np.ndarray, digits: int) -> np.ndarray:
        """To that many decimals, but never across the threshold: what fails must read as failing."""
        rounded = values.astype(float).round(digits)
        crossed = self.fails(rounded) != self.fails(values)
        rounded[crossed] = (
            rounded[crossed] + np.sign(values[crossed] - rounded[crossed]) / 10**digits
        ).round(digits)
        return rounded

    def with_threshold(self, threshold_dbm: float) -> "Scale":
        """With the user's threshold, if it is a scale of signal levels."""
        return self._replace(threshold=threshold_dbm) if self == LEVEL else self


SPELLED_UNITS = {"%": "pct", "Mbit/s": "mbps"}
THRESHOLD_DBM = -67.0
LEVEL = Scale("dBm", -90.0, -30.0, "viridis", THRESHOLD_DBM, SILENT_DBM)


class Layer(NamedTuple):
    name: str
    title: str
    scale: Scale | None  # None for a layer whose cells each name an AP
    rank: int = 100  # lower ones are listed first
    own_topic: str = ""
    needs_scans: bool = False  # readings of the link alone cannot give it
    # "link" for a measurement of the robot's own link, and "channels" for what takes the APs' frequencies.
    # Such a layer is listed only where a survey has that, and is drawn only when it is asked for.
    needs: str = ""

    @property
    def topic(self) -> str:
        return self.own_topic or f"rem/layer/{self.name}"

    @property
    def view_topic(self) -> str:
        """Where it is drawn for RViz."""
        return f"rem/view/{self.name}"

    @property
    def column(self) -> str:
        """Its name in tables and array files."""
        if not self.scale:
            return self.name
        return f"{self.name}_{SPELLED_UNITS.get(self.scale.unit, self.scale.unit.lower())}"

    @property
    def requirement(self) -> str:
        """The name by which a limit is set on it."""
        return "signal_dbm" if self.name == "strongest" else self.column

    def judged_by(self, limits: Mapping[str, float]) -> "Layer":
        """With its own limit as its scale's threshold; for a level without one, the signal's."""
        if not self.scale:
            return self
        scale = self.scale.with_threshold(limits["signal_dbm"])
        return self._replace(scale=scale._replace(threshold=limits.get(self.requirement, scale.threshold)))
