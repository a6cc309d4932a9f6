"""A few metres square of a floor: the model's answers on a coarse lattice, and the pixels drawn from them."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from indoor_rem.core.arrays import columns_of
from indoor_rem.core.grid import SILENT_DBM
from indoor_rem.mapping.catalog import Catalog
from indoor_rem.mapping.field import AUDIBLE, Field, Prediction
from indoor_rem.mapping.interpolation import LATTICE, Interpolation
from indoor_rem.mapping.link_pool import LinkPool
from indoor_rem.mapping.pool import ALL_CHANNELS

REACH_M = 2.0  # ground farther than this from where the robot listened, around any wall, is not surveyed
NOT_HEARD = np.float32(-np.inf)
FAR_M, STEEPNESS = 3.0, 9.0  # exp(-STEEPNESS * FAR_M²) is still a normal float32
# Among several APs, one counts where it was tried at most this much farther off than the nearest was.
# A link reads one AP at a time, so there only the nearest tells what the robot had.
SCAN_SLACK_M, LINK_SLACK_M = 2.0, 0.1
RIM_M = 2.8  # and never beyond this, where gaps begin to level off toward FAR_M


class Tile(NamedTuple):
    """Tables with a row for each node of the lattice. Those of the many APs are float16."""

    aps: np.ndarray  # those that are audible somewhere in it
    prediction: Prediction
    ap_gaps: np.ndarray  # metres to where each AP was heard or listened for
    channels: np.ndarray
    channel_gaps: np.ndarray
    interpolation: Interpolation

    def level(self, ap: int, frequency_mhz: int) -> np.ndarray:
        levels = self.levels(np.flatnonzero(self.aps == ap)).max(axis=0, initial=NOT_HEARD)
        return np.where(levels > NOT_HEARD, levels, self.silence(np.array([frequency_mhz])))

    def levels(self, columns: np.ndarray, slack_m: float = 0.0) -> np.ndarray:
        """(columns, pixels, pixels) in dBm, or NOT_HEARD."""
        if not len(columns):
            return np.empty((0, *[self.interpolation.pixels] * 2), np.float32)
        tables = (self.prediction.dbm, self.prediction.heard, self.ap_gaps)
        images = self.interpolation.enlarge(np.hstack([table[:, columns] for table in tables]))
        dbm, heard, gap = images.reshape(len(tables), len(columns), *images.shape[1:])
        np.maximum(dbm, SILENT_DBM + 1, out=dbm)
        np.putmask(gap, heard < AUDIBLE, FAR_M)
        # All end at one rim, or a faint AP that reaches a little farther would show as a weak strip.
        nearest = gap.min(axis=0)
        reach = np.where(nearest <= REACH_M, np.minimum(nearest + slack_m, RIM_M), 0)
        np.putmask(dbm, gap > reach, NOT_HEARD)
        return dbm

    def each_level(self, picks: np.ndarray) -> np.ndarray:
        """(aps, picks, picks): as `level` gives each, at some pixels, but NaN where it is not heard."""
        tables = (self.prediction.dbm, self.prediction.heard, self.ap_gaps)
        dbm, heard, gap = np.split(self.interpolation.enlarge(np.hstack(tables), picks), len(tables))
        return np.where((heard >= AUDIBLE) & (gap <= REACH_M), np.maximum(dbm, SILENT_DBM + 1), np.nan)

    def was_listened_to(self, picks: np.ndarray) -> np.ndarray:
        """(channels, picks, picks)."""
        return self.interpolation.enlarge(self.channel_gaps, picks) <= REACH_M

    def silence(self, frequencies: np.ndarray) -> np.ndarray:
        """What unheard APs show as: SILENT_DBM where most of `frequencies` were listened to, and else NaN."""
        gaps = np.sort(self.channel_gaps[:, columns_of(self.channels, frequencies, ALL_CHANNELS)], axis=1)
        gap = self.interpolation.enlarge(gaps[:, [len(frequencies) // 2]])[0]
        return np.where(gap <= REACH_M, np.float32(SILENT_DBM), np.float32(np.nan))


class NetworkTile:
    """One network's APs in a tile, pixel by pixel. Every layer is painted from this."""

    def __init__(
        self, tile: Tile, chosen: np.ndarray, frequencies: np.ndarray, catalog: Catalog, links: LinkPool
    ) -> None:
        """`chosen` is a mask over the catalog's APs, and `frequencies` are those that they use."""
        self.tile, self.catalog, self._frequencies = tile, catalog, frequencies
        self._links = links
        self.pixels = tile.interpolation.pixels
        self.columns = np.flatnonzero(chosen[tile.aps])  # in the tile's tables
        self.aps = tile.aps[self.columns]

    @cached_property
    def levels(self) -> np.ndarray:
        return self.tile.levels(self.columns, SCAN_SLACK_M if self.catalog.has_scans else LINK_SLACK_M)

    @cached_property
    def strongest(self) -> np.ndarray:
        return self.levels.max(axis=0, initial=NOT_HEARD)

    @cached_property
    def _served(self) -> dict[int, np.ndarray]:
        """The pixels at which each of `aps` is the strongest."""
        is_served = self.strongest > NOT_HEARD
        best = self.levels.argmax(axis=0) if is_served.any() else np.zeros(is_served.shape, int)
        return {index: is_served & (best == index) for index in set(best[is_served].tolist())}

    def of_serving_ap(self, values_of: Callable[[int], ArrayLike], blank: np.generic) -> np.ndarray:
        """Each pixel from `values_of` the index in `aps` of its strongest AP; `blank` where none is heard."""
        patch = np.full((self.pixels, self.pixels), blank)
        for index, where in self._served.items():
            np.copyto(patch, values_of(index), where=where)
        return patch

    def of_link(self, quantity: str) -> np.ndarray:
        """What the robots' own links measured, by a name that `LinkPool` knows."""
        return self._links.paint(quantity, self.tile.interpolation)

    def or_silence(self, levels: np.ndarray) -> np.ndarray:
        """The levels, with silence or NaN in place of NOT_HEARD."""
        if levels.min() > NOT_HEARD:
            return levels
        return np.where(levels > NOT_HEARD, levels, self.tile.silence(self._frequencies))


def make_tiles(lattices: list[Interpolation], model: Field, catalog: Catalog) -> Iterator[Tile]:
    """The tiles on these lattices, which should be near each other."""
    nodes = np.concatenate([lattice.nodes for lattice in lattices])
    aps, prediction = model.predict_group(nodes)
    low, high = nodes[:: len(LATTICE)], nodes[len(LATTICE) - 1 :: len(LATTICE)]
    around = model.pool.nearest.query_ball_point((low + high) / 2, (high - low).max() / 2 + FAR_M, p=np.inf)
    cells = np.unique(np.concatenate(around)).astype(int)
    channels, ap_gaps, channel_gaps = _gaps(nodes, cells, aps, model, catalog)
    for number, lattice in enumerate(lattices):
        rows = slice(number * len(LATTICE), (number + 1) * len(LATTICE))
        audible = prediction.heard[rows].max(axis=0) >= AUDIBLE
        dbm, std, heard, gaps = (
            table[rows].compress(audible, axis=1).astype(np.float16) for table in (*prediction, ap_gaps)
        )
        yield Tile(
            aps[audible], Prediction(dbm, std, heard), gaps, channels, channel_gaps[rows].copy(), lattice
        )


def _gaps(
    nodes: np.ndarray, cells: np.ndarray, aps: np.ndarray, model: Field, catalog: Catalog
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Channels, and the metres, up to FAR_M, to the nearest of `cells` that tried each AP and channel."""
    channels, scans = model.pool.listening(cells, catalog.has_scans)
    statistics = model.pool.statistics(cells, catalog.offsets, aps)
    was_tried = scans[:, columns_of(channels, catalog.frequencies[aps], ALL_CHANNELS)] > 0
    was_heard = np.isin(aps, statistics.aps)
    was_tried[:, was_heard] |= statistics.of(aps[was_heard]).readings > 0
    # A sum of steep exponentials is all but its largest term, so one product finds each column's nearest.
    nearness = np.exp(-STEEPNESS * np.minimum(model.squared_ways(nodes, model.places(cells))[0], FAR_M**2))
    nearest = nearness @ np.hstack([was_tried, scans > 0]).astype(np.float32) + math.exp(
        -STEEPNESS * FAR_M**2
    )
    gaps = np.sqrt(np.maximum(np.log(nearest) / -STEEPNESS, 0))
    return channels, gaps[:, : len(aps)], gaps[:, len(aps) :]
