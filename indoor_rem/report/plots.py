"""Layers over the floor plan, as PNGs. Uses no pyplot, so any thread may draw."""

import io
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import Affine2D

from indoor_rem.core import FloorPlan, Grid
from indoor_rem.core.grid import FREE, OCCUPIED, SILENT_DBM, UNKNOWN
from indoor_rem.report.findings import Findings, coarsened

SILENT_COLOUR, WALL_COLOUR, UNKNOWN_COLOUR = "#d55e00", "#15181c", "#e3e6ea"
ZONE_COLOURS = {"weak": "#a83200", "no_roam": "#39424e", "drive_next": "#0061a8"}
LABELLED_ZONES = 6  # of each kind
MAX_MARKED_APS = 40
DPI = 130
MAP_INCHES = (8.0, 6.6)  # at most
MARGIN_INCHES = {"left": 0.75, "right": 1.2, "bottom": 1.15, "top": 0.5}


class Scale(NamedTuple):
    """Fixed, so that any two reports can be compared by eye. Both ramps suit colour-blind readers."""

    colours: str
    low: float
    high: float
    unit: str


LEVEL = Scale("viridis", -90.0, -30.0, "dBm")
UNCERTAINTY = Scale("cividis", 0.0, 15.0, "dB")


class Backdrop(NamedTuple):
    """What every picture of one floor has in common."""

    plan: FloorPlan | None
    bounds: np.ndarray  # [[left, bottom], [right, top]] in metres

    @classmethod
    def of(cls, plan: FloorPlan | None, layers: list[Grid]) -> "Backdrop":
        plan = plan and coarsened(plan)
        shown = [(layer, np.isfinite(layer.values)) for layer in layers]
        shown += [(plan, plan.values != UNKNOWN)] if plan else []
        points = np.vstack([grid.centres()[mask.ravel()] for grid, mask in shown])
        points = points if len(points) else layers[0].centres()
        return cls(plan, np.array([points.min(axis=0) - 0.5, points.max(axis=0) + 0.5]))


def draw(
    layer: Grid,
    scale: Scale,
    backdrop: Backdrop,
    title: str,
    aps: pd.DataFrame,
    threshold_dbm: float,
    findings: Findings | None = None,
) -> bytes:
    """`aps` are rows of the inventory, to be marked where they have a position."""
    axes, bar_axes = _lay_out(backdrop.bounds)
    figure, plan = axes.figure, backdrop.plan
    if plan:
        axes.set_facecolor(UNKNOWN_COLOUR)
        _fill(axes, plan, plan.values == FREE, "white")
    image = _show(axes, layer, layer.values, cmap=colormaps[scale.colours], vmin=scale.low, vmax=scale.high)
    bar = figure.colorbar(image, cax=bar_axes, label=scale.unit)
    legend: list = [Patch(facecolor="white", edgecolor="#8a919a", label="not surveyed")]
    if scale is LEVEL:
        if (silent := layer.values == SILENT_DBM).any():
            _fill(axes, layer, silent, SILENT_COLOUR)
            legend.append(Patch(facecolor=SILENT_COLOUR, label="not heard"))
        legend.append(_outline(axes, layer, threshold_dbm))
        bar.ax.axhline(threshold_dbm, color=legend[-1].get_color(), linewidth=2)
    if findings:
        legend += _mark_findings(axes, layer, findings)
    if plan:
        _fill(axes, plan, plan.values == OCCUPIED, WALL_COLOUR, zorder=3)
    legend += _mark_aps(axes, aps)

    axes.set(xlim=backdrop.bounds[:, 0], ylim=backdrop.bounds[:, 1], xlabel="x (m)", ylabel="y (m)")
    axes.ticklabel_format(useOffset=False, style="plain")
    figure.text(0.015, 1 - 0.3 / figure.get_figheight(), _plain(title, 90), size=11, weight="bold")
    figure.legend(handles=legend, loc="lower center", ncol=3, frameon=False, fontsize=9)
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # an SSID may be in any script
        FigureCanvasAgg(figure).print_png(picture, metadata={"Software": None})
    return picture.getvalue()


def _lay_out(bounds: np.ndarray) -> tuple[Axes, Axes]:
    """By arithmetic: matplotlib's own layout engines would draw everything twice."""
    extent = bounds[1] - bounds[0]
    size = np.maximum(extent * np.min(MAP_INCHES / extent), (MAP_INCHES[0], 2.0))
    left, right, bottom, top = MARGIN_INCHES.values()
    whole = size + np.array([left + right, bottom + top])
    figure = Figure(figsize=tuple(whole), dpi=DPI)
    map_box, bar_box = (left, bottom, *size), (left + size[0] + 0.2, bottom, 0.18, size[1])
    axes, bar_axes = (figure.add_axes(tuple(np.divide(box, np.tile(whole, 2)))) for box in (map_box, bar_box))
    return axes, bar_axes


def _show(axes: Axes, grid: Grid, values: np.ndarray, **style: object) -> object:
    height, width = np.multiply(values.shape, grid.resolution)
    placed = Affine2D().rotate(grid.origin.yaw or 0.0).translate(grid.origin.x, grid.origin.y)
    return axes.imshow(
        values,
        origin="lower",
        extent=(0, width, 0, height),
        transform=placed + axes.transData,
        interpolation="nearest",
        **style,
    )


def _fill(axes: Axes, grid: Grid, mask: np.ndarray, colour: str, zorder: int = 0) -> None:
    _show(axes, grid, np.where(mask, np.float32(0), np.nan), cmap=ListedColormap([colour]), zorder=zorder)


def _axes_of(layer: Grid) -> tuple[np.ndarray, np.ndarray]:
    height, width = layer.values.shape
    return (
        layer.origin.x + (np.arange(width) + 0.5) * layer.resolution,
        layer.origin.y + (np.arange(height) + 0.5) * layer.resolution,
    )


def _outline(axes: Axes, layer: Grid, threshold_dbm: float) -> Line2D:
    style = {"color": "#ff8a5c", "linewidth": 1.5}
    if (layer.values < threshold_dbm).any() and (layer.values > threshold_dbm).any():
        levels = np.ma.masked_invalid(layer.values)
        lines = {"colors": style["color"], "linewidths": style["linewidth"], "linestyles": "solid"}
        axes.contour(*_axes_of(layer), levels, [threshold_dbm], **lines)
    return Line2D([], [], label=f"{threshold_dbm:g} dBm".replace("-", "−"), **style)


def _mark_findings(axes: Axes, layer: Grid, findings: Findings) -> list[Patch]:
    for kind, zones in findings.zones.items():
        for zone in zones[:LABELLED_ZONES]:
            box = {"boxstyle": "round,pad=0.25", "facecolor": ZONE_COLOURS[kind], "edgecolor": "white"}
            text = {"color": "white", "size": 9, "weight": "bold", "ha": "center", "va": "center"}
            axes.text(zone.x, zone.y, zone.label, bbox=box, zorder=6, **text)
    if not findings.no_roam.any():
        return []
    axes.contourf(*_axes_of(layer), findings.no_roam.astype(float), [0.5, 1.5], colors="none", hatches=["//"])
    return [Patch(facecolor="white", edgecolor="black", hatch="//", label="no second AP")]


def _mark_aps(axes: Axes, aps: pd.DataFrame) -> list[Line2D]:
    aps = aps[aps["position"] != ""].head(MAX_MARKED_APS)
    legend = []
    for kind, marker in (("given", "^"), ("estimated", "o")):
        if len(placed := aps[aps["position"] == kind]):
            style = {"color": "white", "markeredgecolor": "black", "markersize": 7, "zorder": 5}
            legend += axes.plot(placed["x"], placed["y"], marker, label=f"AP, position {kind}", **style)
    for ap in (
        aps[(aps["name"] != "") & (aps["position"] == "given")].drop_duplicates(["x", "y"]).itertuples()
    ):
        box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "linewidth": 0, "alpha": 0.85}
        place = {"xytext": (0, 8), "textcoords": "offset points", "ha": "center", "zorder": 5}
        axes.annotate(_plain(ap.name, 24), (ap.x, ap.y), size=8, bbox=box, **place)
    return legend


def _plain(text: str, length: int) -> str:
    """Matplotlib would read what lies between two dollar signs as a formula."""
    return (text if len(text) <= length else text[: length - 1] + "…").replace("$", r"\$")
