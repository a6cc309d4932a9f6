"""A floor's layers as grids. A tile is kept until a sample falls near it: a redraw costs what changed."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from indoor_rem.core import FloorPlan, Grid, Pose
from indoor_rem.mapping.arrays import NONE
from indoor_rem.mapping.catalog import Catalog
from indoor_rem.mapping.field import Field
from indoor_rem.mapping.pool import ALL_CHANNELS
from indoor_rem.mapping.tile import REACH_M, Tile, make_tiles

TILE_M = 4.0
INFLUENCE_M = 3.0  # a sample redraws the tiles within this
MAX_GRID_CELLS = 2_000_000  # past it, cells double in size
KEPT_LAYERS = 16  # whose pixels a tile remembers
GROUP = 3  # tiles are predicted in squares of this many by this many

Corner = tuple[int, int]  # a tile's column and row
Painter = Callable[[Tile], Sequence[np.ndarray]]


@dataclass(frozen=True, eq=False)
class Coverage:
    """What a network offers on a floor. Levels are in dBm: NaN is not surveyed, and SILENT_DBM is dead."""

    strongest: Grid
    second: Grid  # the strongest from another device, to roam to
    serving: Grid  # an index into `bssids`, or -1
    uncertainty: Grid  # dB: the standard deviation of a reading of the serving AP
    bssids: list[str]


@dataclass
class _Drawn:
    tile: Tile
    audible: set[int]
    patches: dict[Hashable, Sequence[np.ndarray]] = field(default_factory=dict)

    def remembered(self, layer: Hashable, paint: Painter) -> Sequence[np.ndarray]:
        self.patches[layer] = self.patches.pop(layer) if layer in self.patches else paint(self.tile)
        if len(self.patches) > KEPT_LAYERS:
            del self.patches[next(iter(self.patches))]
        return self.patches[layer]


class Canvas:
    def __init__(self, model: Field, catalog: Catalog, resolution: float) -> None:
        self._model, self._catalog, self._finest = model, catalog, resolution
        self._plan: FloorPlan | None = None
        self._resolution = resolution
        self._low = self._high = np.zeros(2, int)  # the grids' bounds, in pixels
        self._laid_out = 0  # the number of cells that the bounds were made for
        self._ground = np.empty((0, 2))
        self._corners: list[Corner] = []
        self._drawn: dict[Corner, _Drawn] = {}
        self._inside: dict[Corner, np.ndarray] = {}
        self._silence: dict[int, list[np.ndarray]] = {}  # the layer of an unheard AP, on the last frequency

    def set_floor_plan(self, plan: FloorPlan | None) -> None:
        if plan is not self._plan:
            self._plan = plan
            self._silence.clear()
            self._inside.clear()

    def touch(self, places: np.ndarray) -> None:
        if self._drawn:
            del self._drawn[next(iter(self._drawn))]  # the oldest, so that all catch up with refitted trends
            for corner in self._corners_near(places, INFLUENCE_M):
                self._drawn.pop(corner, None)

    def clear(self) -> None:
        self._drawn.clear()

    def ground(self) -> np.ndarray:
        """The centres of the cells that were surveyed."""
        self._lay_out()
        return self._ground.copy()

    def ap_layer(self, ap: int) -> Grid:
        self._refresh()
        frequency = int(self._catalog.frequencies[ap])

        def paste(sheets: list[np.ndarray], corners: list[Corner], number: int) -> list[np.ndarray]:
            return self._paste(
                sheets,
                corners,
                (number, frequency),
                lambda tile: [tile.level(number, frequency, self._pixels)],
            )

        # On a large site an AP is silent in most tiles, and all those on a channel share that silence.
        audible = [corner for corner in self._corners if ap in self._drawn[corner].audible]
        if 2 * len(audible) > len(self._corners):
            return self._grid(*paste(self._sheets(np.nan), self._corners, ap))
        if frequency not in self._silence:
            self._silence = {frequency: paste(self._sheets(np.nan), self._corners, NONE)}
        return self._grid(*paste([self._silence[frequency][0].copy()], audible, ap))

    def coverage(self, network: str | None, band: str) -> Coverage:
        catalog = self._catalog
        bssids = catalog.bssids_of(network, band)
        numbers = catalog.numbers(bssids)
        index = np.full(len(catalog.bssids) + 1, NONE, np.int32)
        index[numbers] = np.arange(len(numbers))
        frequencies = np.unique(catalog.frequencies[numbers]) if bssids else np.array([ALL_CHANNELS])
        chosen = index != NONE
        self._refresh()
        sheets = self._paste(
            self._sheets(np.nan, np.nan, NONE, np.nan),
            self._corners,
            (network, band, frequencies.tobytes(), catalog.revision),
            lambda tile: tile.cover(chosen, frequencies, self._pixels, catalog),
        )
        strongest, second, serving, uncertainty = map(self._grid, sheets)
        index.take(serving.values, out=serving.values, mode="wrap")
        return Coverage(strongest, second, serving, uncertainty, bssids)

    @property
    def _pixels(self) -> int:
        """Along a tile's side."""
        return max(1, round(TILE_M / self._resolution))

    def _sheets(self, *blanks: float) -> list[np.ndarray]:
        shape = (self._high - self._low)[::-1]
        return [np.full(shape, blank, np.int32 if blank == NONE else np.float32) for blank in blanks]

    def _grid(self, sheet: np.ndarray) -> Grid:
        x, y = (self._low * self._resolution).tolist()
        return Grid(sheet, self._resolution, Pose(x, y))

    def _paste(
        self, sheets: list[np.ndarray], corners: list[Corner], layer: Hashable, paint: Painter
    ) -> list[np.ndarray]:
        """Copy some tiles' patches of a layer onto its sheets, and return those."""
        pixels = self._pixels
        (height, width), (left, bottom) = sheets[0].shape, self._low.tolist()
        for corner in corners:
            x, y = corner[0] * pixels - left, corner[1] * pixels - bottom
            target = np.s_[max(y, 0) : y + pixels, max(x, 0) : x + pixels]
            source = np.s_[max(-y, 0) : height - y, max(-x, 0) : width - x]
            inside = True if self._plan is None else self._known_space(self._plan, corner)[source]
            for sheet, patch in zip(sheets, self._drawn[corner].remembered(layer, paint), strict=True):
                np.copyto(sheet[target], patch[source], where=inside)
        return sheets

    def _known_space(self, plan: FloorPlan, corner: Corner) -> np.ndarray:
        if corner not in self._inside:
            x, y = np.multiply(corner, self._pixels * self._resolution)
            square = Grid(np.empty((self._pixels, self._pixels), bool), self._resolution, Pose(x, y))
            self._inside[corner] = plan.is_known(square.centres()).reshape(square.values.shape)
        return self._inside[corner]

    def _lay_out(self) -> None:
        pool = self._model.pool
        if self._laid_out == len(pool.centres):
            return
        self._laid_out = len(pool.centres)
        self._silence.clear()
        ground = self._ground = pool.centres[pool.is_real]
        low, high = np.floor(ground.min(axis=0) - REACH_M), np.ceil(ground.max(axis=0) + REACH_M)
        resolution = self._finest
        while np.prod((high - low) / resolution) > MAX_GRID_CELLS:
            resolution *= 2
        if resolution != self._resolution:
            self._resolution = resolution
            self._drawn.clear()
            self._inside.clear()
        self._low = np.floor(low / resolution + 1e-6).astype(int)
        self._high = np.ceil(high / resolution - 1e-6).astype(int)
        self._corners = self._corners_near(ground, REACH_M - 1e-3)

    def _corners_near(self, places: np.ndarray, distance: float) -> list[Corner]:
        side = self._pixels * self._resolution
        steps = np.linspace(-distance, distance, int(np.ceil(2 * distance / side)) + 1)
        columns, rows = np.floor((places.T[:, :, None] + steps) / side)
        corners = np.unique(columns[:, :, None] + 1j * rows[:, None, :])
        return [(int(corner.real), int(corner.imag)) for corner in corners.tolist()]

    def _refresh(self) -> None:
        self._lay_out()
        stale = [corner for corner in self._corners if corner not in self._drawn]
        if not stale:
            return
        self._silence.clear()
        first, side = np.min(stale, axis=0), self._pixels * self._resolution
        groups = defaultdict(list)
        for corner, group in zip(stale, ((np.array(stale) - first) // GROUP).tolist(), strict=True):
            groups[tuple(group)].append(corner)
        for corners in groups.values():
            tiles = make_tiles(np.array(corners) * side, side, self._model, self._catalog)
            for corner, tile in zip(corners, tiles, strict=True):
                self._drawn[corner] = _Drawn(tile, set(tile.aps.tolist()))
