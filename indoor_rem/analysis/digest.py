"""All that a report needs of a survey, gathered as its pieces go by."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree

from indoor_rem.analysis.incident_finder import IncidentFinder
from indoor_rem.core import Survey
from indoor_rem.core.dates import is_date, when
from indoor_rem.core.grid import one_in_each_cell
from indoor_rem.core.pieces import Pieces
from indoor_rem.core.requirements import Requirements
from indoor_rem.core.text import printable
from indoor_rem.mapping.radio_map import RadioMap
from indoor_rem.mapping.tile import REACH_M

SCANNED_CELL_M = 0.25
LATEST_SAMPLES, LATEST_READINGS = 20_000, 400_000
RUN = ["run", "receiver", "floor"]


class Digest:
    def __init__(
        self,
        survey: Survey | Pieces,
        requirements: Requirements,
        networks: Collection[str] = (),
        **map_options: Any,
    ) -> None:
        """`networks` are those that the report is of, if they are known yet."""
        self._requirements, self._networks = requirements, set[str | None](map(printable, networks))
        self._finder = IncidentFinder()
        self._scanned: defaultdict[int, np.ndarray] = defaultdict(lambda: np.empty((0, 2)))
        self._runs: list[pd.DataFrame] = []
        self.latest = Survey()  # the newest samples, with those networks' readings
        self.radio_map = RadioMap.of_pieces(Pieces.of(survey), self._note, **map_options)
        self.incidents = self._finder.finish()

    @property
    def runs(self) -> pd.DataFrame:
        """A row for each run, receiver and floor, in the order they were driven."""
        parts = pd.concat(self._runs).groupby(RUN, sort=False)
        return parts.agg({"start": "min", "end": "max", "samples": "sum", "height_m": "median"}).reset_index()

    @property
    def span(self) -> str:
        """The days on which it was driven; "" if they are unknown."""
        stamps = self.runs[["start", "end"]].to_numpy(float)
        stamps = stamps[is_date(stamps)]
        days = [when(stamp)[:10] for stamp in (stamps.min(), stamps.max())] if len(stamps) else []
        return " to ".join(dict.fromkeys(days))

    def unscanned_share(self, floor: int) -> float:
        """Of the ground driven on a floor, the share near which only the connected AP was read."""
        gaps = cKDTree(self._scanned[floor]).query(self.radio_map.sample_positions(floor))[0]
        return float(np.mean(gaps > REACH_M))

    @property
    def unscanned_floors(self) -> list[int]:
        return [floor for floor in self.radio_map.floors if self.unscanned_share(floor) == 1]

    def _note(self, radio_map: RadioMap, piece: Survey) -> None:
        self._finder.add(piece, self._requirements)
        samples = pd.DataFrame({name: piece.samples[name] for name in (*RUN, "stamp", "z")})
        self._runs.append(
            samples.groupby(RUN, sort=False).agg(
                start=("stamp", "min"), end=("stamp", "max"), samples=("z", "size"), height_m=("z", "median")
            )
        )
        for floor in set(samples["floor"]):
            scans = piece.positions[(piece.samples["floor"] == floor) & ~piece.is_link]
            self._scanned[floor] = one_in_each_cell(np.vstack([self._scanned[floor], scans]), SCANNED_CELL_M)

        networks = list(self._networks) or [radio_map.default_network]
        piece = piece.of_aps([bssid for network in networks for bssid in radio_map.bssids_of(network)])
        both = Survey.concatenate([self.latest, Survey(piece.samples, piece.readings)])
        share = max(len(both) / LATEST_SAMPLES, len(both.readings) / LATEST_READINGS, 1)
        self.latest = both if share == 1 else both.select(np.arange(len(both)) >= len(both) * (1 - 1 / share))
