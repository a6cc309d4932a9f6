"""A floor's tiles. Each is kept until a sample falls near it, so a redraw costs what changed."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from indoor_rem.core import Grid, Pose
from indoor_rem.core.grid import cells_near
from indoor_rem.mapping.catalog import Catalog
from indoor_rem.mapping.field import Field
from indoor_rem.mapping.interpolation import Interpolation
from indoor_rem.mapping.tile import REACH_M, Tile, make_tiles
from indoor_rem.mapping.walls import BLOCK_M

TILE_M = 4.0
INFLUENCE_M = 3.0  # a sample redraws the tiles within this
MAX_GRID_CELLS = 2_000_000  # past it, cells double in size
KEPT_PAINTINGS = 16  # of one tile
GROUP = 3  # tiles are predicted in squares of this many by this many

Corner = tuple[int, int]  # a tile's column and row
Paint = Callable[[Tile], Sequence[np.ndarray]]


class Layout(NamedTuple):
    """The bounds of a floor's grids, in pixels."""

    left: int
    bottom: int
    shape: tuple[int, int]
    resolution: float

    @property
    def pixels(self) -> int:
        """Along a tile's side."""
        return max(1, round(TILE_M / self.resolution))

    def grid(self, values: np.ndarray) -> Grid:
        return Grid(values, self.resolution, Pose(self.left * self.resolution, self.bottom * self.resolution))


class CachedTile:
    """A tile, with the pixels that were last painted from it."""

    def __init__(self, tile: Tile) -> None:
        self.tile = tile
        self.audible = set(tile.aps.tolist())
        self._paintings: dict[Hashable, Sequence[np.ndarray]] = {}

    def painted(self, key: Hashable, paint: Paint) -> Sequence[np.ndarray]:
        self._paintings[key] = self._paintings.pop(key) if key in self._paintings else paint(self.tile)
        if len(self._paintings) > KEPT_PAINTINGS:
            del self._paintings[next(iter(self._paintings))]
        return self._paintings[key]


class TileCache:
    def __init__(self, model: Field, catalog: Catalog, resolution: float) -> None:
        self._model, self._catalog, self._finest = model, catalog, resolution
        self.layout = Layout(0, 0, (0, 0), resolution)
        self._is_real = np.empty(0, bool)  # the pool's, which the layout was made for
        self._corners: dict[Corner, None] = {}
        self._tiles: dict[Corner, CachedTile] = {}
        self._lattices: dict[Corner, Interpolation] = {}  # these last until a wall changes

    def invalidate_near(self, places: np.ndarray) -> None:
        if self._tiles:
            del self._tiles[next(iter(self._tiles))]  # the oldest, so that all catch up with refitted trends
            for corner in self._corners_near(places, INFLUENCE_M):
                self._tiles.pop(corner, None)

    def clear(self) -> None:
        self._tiles.clear()

    def ground(self) -> np.ndarray:
        """The centres of the cells that were surveyed."""
        return self._model.pool.centres[self._model.pool.is_real]

    def tiles(self) -> dict[Corner, CachedTile]:
        """All that the surveyed ground reaches, up to date."""
        self._lay_out()
        self._follow_walls()
        if stale := sorted(self._corners.keys() - self._tiles.keys()):
            self._predict(stale)
        for corner in (
            self._tiles.keys() - self._corners.keys() if len(self._tiles) > len(self._corners) else ()
        ):
            del self._tiles[corner]
        return self._tiles.copy()

    def _predict(self, stale: list[Corner]) -> None:
        first = np.min(stale, axis=0)
        groups = defaultdict(list)
        for corner, group in zip(stale, ((np.array(stale) - first) // GROUP).tolist(), strict=True):
            groups[tuple(group)].append(corner)
        for corners in groups.values():
            tiles = make_tiles([self._lattice(corner) for corner in corners], self._model, self._catalog)
            self._tiles.update(zip(corners, map(CachedTile, tiles), strict=True))

    def _lattice(self, corner: Corner) -> Interpolation:
        if corner not in self._lattices:
            pixels, walls = self.layout.pixels, self._model.walls
            side = pixels * self.layout.resolution
            self._lattices[corner] = Interpolation(np.array(corner) * side, side, pixels, walls)
        return self._lattices[corner]

    def _follow_walls(self) -> None:
        if len(changed := self._model.walls.take_changes()):
            for corner in self._corners_near(changed, BLOCK_M / 2 - 1e-3):
                self._tiles.pop(corner, None)
                self._lattices.pop(corner, None)

    def _lay_out(self) -> None:
        earlier, self._is_real = self._is_real, self._model.pool.is_real
        if earlier is self._is_real:
            return
        ground = self.ground()
        x, y = ground.T
        low, high = (
            np.floor(np.array([x.min(), y.min()]) - REACH_M),
            np.ceil(np.array([x.max(), y.max()]) + REACH_M),
        )
        resolution = self._finest
        while np.prod((high - low) / resolution) > MAX_GRID_CELLS:
            resolution *= 2
        if resolution != self.layout.resolution:
            self._lattices.clear()
            self.clear()
        if resolution == self.layout.resolution and np.array_equal(earlier, self._is_real[: len(earlier)]):
            ground = ground[np.count_nonzero(earlier) :]  # it has only grown
        else:
            self._corners = {}
        left, bottom = np.floor(low / resolution + 1e-6).astype(int).tolist()
        right, top = np.ceil(high / resolution - 1e-6).astype(int).tolist()
        self.layout = Layout(left, bottom, (top - bottom, right - left), resolution)
        self._corners |= dict.fromkeys(self._corners_near(ground, REACH_M - 1e-3))

    def _corners_near(self, places: np.ndarray, distance: float) -> list[Corner]:
        return cells_near(places, distance, self.layout.pixels * self.layout.resolution)
