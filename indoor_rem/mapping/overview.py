"""The layers of all of a floor's APs at once, in coarser cells, each cut to where it is heard."""

import math
from collections.abc import Iterator

import numpy as np

from indoor_rem.core import Grid, Pose
from indoor_rem.core.arrays import columns_of, run_starts
from indoor_rem.mapping.catalog import Catalog
from indoor_rem.mapping.painter import Painter
from indoor_rem.mapping.pool import ALL_CHANNELS
from indoor_rem.mapping.tile_cache import TileCache

MOST_CELLS = 8_000_000  # of all the APs together


class Overview:
    def __init__(self, cache: TileCache, painter: Painter, catalog: Catalog) -> None:
        tiles, layout = cache.tiles(), cache.layout
        audible = max(sum(len(cached.audible) for cached in tiles.values()), 1)
        side = max(min(layout.pixels // 2, int(math.sqrt(MOST_CELLS / audible))), 1)
        picks = ((np.arange(side) + 0.5) * layout.pixels / side).astype(int)
        self._tile_m, self._bssids = layout.pixels * layout.resolution, catalog.bssids
        self._corners = np.array(list(tiles))
        self._frequencies = np.unique(np.append(catalog.frequencies, ALL_CHANNELS))

        levels, listened = [], []
        for corner, cached in tiles.items():
            tile, inside = cached.tile, painter.known_space(corner, layout)[np.ix_(picks, picks)]
            levels.append(np.where(inside, tile.each_level(picks), np.nan).astype(np.float16))
            channels = columns_of(tile.channels, self._frequencies, ALL_CHANNELS)
            listened.append(tile.was_listened_to(picks)[channels] & inside)
        self._levels, self._listened = np.concatenate(levels), np.array(listened)
        self._aps = np.concatenate([cached.tile.aps for cached in tiles.values()])
        self._tile_of = np.repeat(np.arange(len(tiles)), list(map(len, levels)))

    def listened(self, frequency_mhz: int) -> Grid:
        """A mask of the ground where that channel was listened to."""
        column = np.searchsorted(self._frequencies, frequency_mhz)
        return self._joined(self._corners, self._listened[:, column], np.False_)

    def heard(self) -> Iterator[tuple[str, Grid]]:
        """Each AP that is heard somewhere, with its dBm; NaN elsewhere."""
        rows = np.flatnonzero(np.isfinite(self._levels).any(axis=(1, 2)))
        rows = rows[np.argsort(self._aps[rows], kind="stable")]
        for own in np.split(rows, run_starts(self._aps[rows]))[1:]:
            grid = self._joined(self._corners[self._tile_of[own]], self._levels[own], np.float32(np.nan))
            yield self._bssids[self._aps[own[0]]], grid

    def _joined(self, corners: np.ndarray, squares: np.ndarray, blank: np.generic) -> Grid:
        low, side = corners.min(axis=0), squares.shape[-1]
        columns, rows = (corners - low).T
        sheet = np.full((rows.max() + 1, side, columns.max() + 1, side), blank)
        sheet[rows, :, columns] = squares
        return Grid(
            sheet.reshape(len(sheet) * side, -1), self._tile_m / side, Pose(*(low * self._tile_m).tolist())
        )
