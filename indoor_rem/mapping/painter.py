"""A floor's layers as whole grids: its tiles, painted and put side by side inside the floor plan."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from indoor_rem.core import FloorPlan, Grid, Pose
from indoor_rem.core.arrays import NONE
from indoor_rem.core.layer import Layer
from indoor_rem.mapping.catalog import Catalog
from indoor_rem.mapping.layers import LAYERS, PAINTERS
from indoor_rem.mapping.link_pool import LinkPool
from indoor_rem.mapping.pool import ALL_CHANNELS
from indoor_rem.mapping.tile import NetworkTile, Tile
from indoor_rem.mapping.tile_cache import CachedTile, Corner, Layout, TileCache

KEPT_SHEETS = 6
USUAL_LAYERS = [layer for layer in LAYERS if not layer.needs]

Tiles = dict[Corner, CachedTile]


@dataclass(frozen=True, eq=False)
class Coverage:
    """What a network offers on a floor. Each layer's grid is also an attribute, as in `strongest`.

    NaN is not surveyed. A layer that names APs holds indexes into `bssids`, or -1.
    """

    grids: Mapping[str, Grid]
    bssids: list[str]
    layers: list[Layer] = field(default_factory=USUAL_LAYERS.copy)  # that it has

    def __getattr__(self, name: str) -> Grid:
        if name not in PAINTERS:
            raise AttributeError(f"there is no layer {name!r}")
        return self.grids[name]

    def without(self, mask: np.ndarray) -> "Coverage":
        """With that ground as not surveyed."""

        def blanked(name: str) -> Grid:
            values = self.grids[name].values
            blank = values.dtype.type(NONE if values.dtype.kind == "i" else np.nan)
            return replace(self.grids[name], values=np.where(mask, blank, values))

        return replace(self, grids=_Grids(blanked))


class _Grids(Mapping[str, Grid]):
    """Draws each layer when it is first asked for. One that was not measured is all NaN."""

    def __init__(self, draw: Callable[[str], Grid]) -> None:
        self._draw, self._drawn = draw, dict[str, Grid]()

    def __getitem__(self, name: str) -> Grid:
        if name not in self._drawn:
            self._drawn[name] = self._draw(name)
        return self._drawn[name]

    def __iter__(self) -> Iterator[str]:
        return iter(PAINTERS)

    def __len__(self) -> int:
        return len(PAINTERS)


class Painter:
    def __init__(self, cache: TileCache, catalog: Catalog, links: LinkPool, plan: FloorPlan | None) -> None:
        self._links = links
        self._cache, self._catalog, self.plan = cache, catalog, plan
        self._inside: dict[tuple[Corner, float], np.ndarray] = {}  # by resolution too
        # The latest sheets, with the tiles that are on them, so that a redraw costs what changed.
        self._sheets: dict[Hashable, tuple[np.ndarray, Tiles]] = {}

    def ap_layer(self, ap: int) -> Grid:
        tiles, frequency = self._cache.tiles(), int(self._catalog.frequencies[ap])

        def paint(tile: CachedTile) -> np.ndarray:
            number = ap if ap in tile.audible else NONE  # all the APs of a channel share their silence
            return tile.painted((number, frequency), lambda tile: [tile.level(number, frequency)])[0]

        layout = self._cache.layout
        return layout.grid(self._sheet((ap, frequency), layout, tiles, paint, np.float32(np.nan)).copy())

    def coverage(self, network: str | None, band: str, without: frozenset[str]) -> Coverage:
        catalog, tiles = self._catalog, self._cache.tiles()
        bssids = catalog.bssids_of(network, band)
        numbers = catalog.numbers(bssids)
        index = np.full(len(catalog.bssids) + 1, NONE, np.int32)
        index[numbers] = np.arange(len(numbers))
        index[catalog.numbers(list(without))] = NONE
        frequencies = np.unique(catalog.frequencies[numbers]) if bssids else np.array([ALL_CHANNELS])
        key, layout = (network, band, without, frequencies.tobytes(), catalog.revision), self._cache.layout
        layers = [layer for layer in LAYERS if not layer.needs or self._has(layer, bssids, frequencies)]

        def draw(name: str) -> Grid:
            layer = {layer.name: layer for layer in LAYERS}[name]
            if layer not in layers:
                return layout.grid(np.full(layout.shape, np.nan, np.float32))
            together = [layer] if layer.needs else USUAL_LAYERS  # these share most of their work

            def paint_all(tile: Tile) -> list[np.ndarray]:
                pixels = NetworkTile(tile, index != NONE, frequencies, catalog, self._links)
                return [PAINTERS[each.name](pixels) for each in together]

            def paint(tile: CachedTile) -> np.ndarray:
                return tile.painted((key, together[0].name), paint_all)[together.index(layer)]

            sheet = self._sheet(
                (key, name), layout, tiles, paint, np.float32(np.nan) if layer.scale else np.int32(NONE)
            )
            return layout.grid(sheet.copy() if layer.scale else index.take(sheet, mode="wrap"))

        return Coverage(_Grids(draw), bssids, layers)

    def known_space(self, corner: Corner, layout: Layout) -> np.ndarray:
        """A mask of a tile's pixels."""
        pixels, resolution = layout.pixels, layout.resolution
        if self.plan is None:
            return np.broadcast_to(True, (pixels, pixels))
        if (corner, resolution) not in self._inside:
            x, y = np.multiply(corner, pixels * resolution)
            square = Grid(np.empty((pixels, pixels), bool), resolution, Pose(x, y))
            self._inside[corner, resolution] = self.plan.is_known(square.centres()).reshape(pixels, pixels)
        return self._inside[corner, resolution]

    def _has(self, layer: Layer, bssids: list[str], frequencies: np.ndarray) -> bool:
        if layer.needs == "channels":
            return self._catalog.has_scans and bool(frequencies.any())
        return layer.column in self._links.measured and self._catalog.was_held(bssids)

    def _sheet(
        self,
        key: Hashable,
        layout: Layout,
        tiles: Tiles,
        paint: Callable[[CachedTile], np.ndarray],
        blank: np.generic,
    ) -> np.ndarray:
        """The tiles' pixels side by side. `key` names what `paint` paints."""
        sheet, pasted = self._sheets.pop((key, layout), (None, {}))
        if sheet is None or not pasted.keys() <= tiles.keys():
            sheet, pasted = np.full(layout.shape, blank), {}
        pixels, (height, width) = layout.pixels, layout.shape
        for corner in [corner for corner, tile in tiles.items() if pasted.get(corner) is not tile]:
            x, y = corner[0] * pixels - layout.left, corner[1] * pixels - layout.bottom
            target = np.s_[max(y, 0) : y + pixels, max(x, 0) : x + pixels]
            source = np.s_[max(-y, 0) : height - y, max(-x, 0) : width - x]
            np.copyto(
                sheet[target], paint(tiles[corner])[source], where=self.known_space(corner, layout)[source]
            )
        self._sheets[key, layout] = sheet, tiles
        if len(self._sheets) > KEPT_SHEETS:
            del self._sheets[next(iter(self._sheets))]
        return sheet
