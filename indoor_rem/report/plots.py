"""Layers over the floor plan, as PNGs. Uses no pyplot, so any thread may draw."""

import gc
import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Affine2D

from indoor_rem.analysis.findings import MIN_ON_PLAN, Findings, coarsened
from indoor_rem.analysis.incidents import ROAM, Incident
from indoor_rem.analysis.views import View
from indoor_rem.core import FloorPlan, Grid, RemError
from indoor_rem.core.grid import FREE, OCCUPIED, UNKNOWN
from indoor_rem.core.layer import Scale
from indoor_rem.mapping.radio_map import RadioMap
from indoor_rem.report.colours import (
    INCIDENT_COLOURS,
    PREDICTED_THRESHOLD_COLOUR,
    PROPOSAL_COLOUR,
    ROAM_COLOUR,
    SILENT_COLOUR,
    THRESHOLD_COLOUR,
    UNKNOWN_COLOUR,
    WALL_COLOUR,
)
from indoor_rem.report.incidents import Row
from indoor_rem.report.lettering import Labels, lettered

ZONE_COLOURS = {"weak": "#a83200", "no_roam": "#39424e", "drive_next": "#0061a8"}
LABELLED_ZONES = 5  # of each kind
LABELLED_INCIDENTS = 12
STIPPLES_ACROSS = 44
DRAWING_MARGIN, INK_OPACITY = 0.25, 0.7
PREDICTED_COLOURS = "plasma"  # which no measured layer uses
LARGE_CELLS = 200_000
DPI = 150
MAP_INCHES = (6.6, 5.6)  # at most
MARGIN_INCHES = {"left": 0.75, "right": 1.1, "bottom": 1.05, "top": 0.5}


class Backdrop(NamedTuple):
    """What every picture of one floor has in common."""

    plan: FloorPlan | None
    bounds: np.ndarray  # [[left, bottom], [right, top]] in metres
    drawing: Grid | None = None  # of ink, from 0 to 255

    @classmethod
    def of(cls, plan: FloorPlan | None, layers: list[Grid], drawing: Grid | None = None) -> "Backdrop":
        plan = plan and coarsened(plan)
        shown = [(layer, np.isfinite(layer.values)) for layer in layers]
        shown += [(plan, plan.values != UNKNOWN)] if plan else []
        points = np.vstack([grid.centres_of(_row_ends(mask)) for grid, mask in shown])
        points = points if len(points) else layers[0].corners()
        low, high = points.min(axis=0) - 0.5, points.max(axis=0) + 0.5
        if drawing:  # some of the building around the survey, to find one's way by
            margin, corners = DRAWING_MARGIN * (high - low).max(), drawing.corners()
            low, high = (
                np.clip(corners.min(axis=0), low - margin, low),
                np.clip(corners.max(axis=0), high, high + margin),
            )
        return cls(plan, np.array([low, high]), drawing)


def backdrops_of(
    radio_map: RadioMap, views: Sequence[View], drawings: Mapping[int, Grid]
) -> dict[int, Backdrop]:
    backdrops = {}
    for floor in radio_map.floors:
        if drawing := drawings.get(floor):
            sheet = replace(drawing, values=np.broadcast_to(True, drawing.values.shape))
            if (share := sheet.at(radio_map.sample_positions(floor), False).mean()) < MIN_ON_PLAN:
                raise RemError(
                    f"the background of floor {floor} holds only {share:.0%} of the ground that was driven; "
                    "check its anchors, whose pixels count from the top left corner"
                )
        layers = [view.coverage.strongest for view in views if view.floor == floor]
        backdrops[floor] = Backdrop.of(radio_map.floor_plans.get(floor), layers, drawing)
    return backdrops


def _row_ends(mask: np.ndarray) -> np.ndarray:
    """Of each run along the rows. They reach as far as the mask does."""
    padded = np.pad(mask, [(0, 0), (1, 1)])
    return mask & ~(padded[:, :-2] & padded[:, 2:])


class Stipple(NamedTuple):
    """It leaves the colours beneath it readable, and survives a black-and-white printer."""

    mask: np.ndarray  # laid out as the layer
    marker: str
    colour: str
    size: float
    meaning: str


class Proposal(NamedTuple):
    """An AP that is not there yet, or not as it will be."""

    label: str
    place: tuple[float, float]
    former_place: tuple[float, float] | None = None


def draw(
    layer: Grid,
    scale: Scale,
    backdrop: Backdrop,
    title: str,
    aps: pd.DataFrame,
    findings: Findings | None = None,
    stipples: Sequence[Stipple] = (),
    incidents: Sequence[Incident] = (),
    rows: Sequence[Row] = (),
    proposals: Sequence[Proposal] | None = None,
) -> bytes:
    """`aps` are rows of the inventory, to be marked. Each of `rows` gets a label.

    With `proposals`, even none, the picture is a prediction, and has colours and a stamp that say so.
    """
    if proposals is not None:
        scale = scale._replace(colours=PREDICTED_COLOURS + "_r" * scale.fails_above)
    if layer.values.size > LARGE_CELLS:
        gc.collect()  # the last figure's parts refer to each other, and would keep its images for long
    figure, plan = _lay_out(backdrop.bounds), backdrop.plan
    axes, bar_axes = figure.axes
    if plan:
        axes.set_facecolor(UNKNOWN_COLOUR)
        _fill(axes, plan, plan.values == FREE, "white")
    image = _show(axes, layer, layer.values, cmap=colormaps[scale.colours], vmin=scale.low, vmax=scale.high)
    bar = figure.colorbar(image, cax=bar_axes, label=scale.unit)
    legend: list = [Patch(facecolor="white", edgecolor="#8a919a", label="not surveyed")]
    if scale.silent is not None and (silent := layer.values == scale.silent).any():
        _fill(axes, layer, silent, SILENT_COLOUR)
        legend.append(Patch(facecolor=SILENT_COLOUR, label="not heard"))
    if scale.threshold is not None:
        colour = THRESHOLD_COLOUR if proposals is None else PREDICTED_THRESHOLD_COLOUR
        legend.append(_outline(axes, layer, scale.threshold, scale.unit, colour))
        bar.ax.axhline(scale.threshold, color=legend[-1].get_color(), linewidth=2)
    if findings:
        weak = Stipple(findings.weak, "x", THRESHOLD_COLOUR, 3.0, "too weak")
        stipples = [weak, Stipple(findings.no_roam, ".", WALL_COLOUR, 1.3, "no second AP")]
    legend += _stipple(axes, layer, stipples, backdrop.bounds)
    if plan:
        _fill(axes, plan, plan.values == OCCUPIED, WALL_COLOUR, zorder=3)
    if drawing := backdrop.drawing:  # its paper is clear, so that it shows through the layer
        ink = np.zeros((*drawing.values.shape, 4), np.uint8)
        ink[..., 3] = drawing.values
        _show(axes, drawing, ink, alpha=INK_OPACITY, zorder=3, interpolation="antialiased")
    legend += _trace(axes, incidents) + _mark_aps(axes, aps)
    axes.set(xlim=backdrop.bounds[:, 0], ylim=backdrop.bounds[:, 1], xlabel="x (m)", ylabel="y (m)")
    axes.ticklabel_format(useOffset=False, style="plain")

    labels = Labels(axes)
    if proposals is not None:
        legend += _mark_prediction(axes, proposals, labels)
    for kind, zones in findings.zones.items() if findings else ():
        for zone in zones[:LABELLED_ZONES]:
            labels.add(zone.label, zone.x, zone.y, ZONE_COLOURS[kind])
    for row in rows[:LABELLED_INCIDENTS]:
        labels.add(row.label, row.worst.x, row.worst.y, row.colour)
    for ap in aps[aps["name"] != ""].itertuples():
        labels.add(ap.name, ap.x, ap.y, "white", WALL_COLOUR)
    title, font = lettered(title, 80, size=11, weight="bold")
    figure.text(0.015, 1 - 0.3 / figure.get_figheight(), title, fontproperties=font)
    figure.legend(handles=legend, loc="lower center", ncol=4, frameon=False, fontsize=9)

    picture = io.BytesIO()
    FigureCanvasAgg(figure).print_png(picture, metadata={"Software": None})
    return picture.getvalue()


def _lay_out(bounds: np.ndarray) -> Figure:
    """By arithmetic: matplotlib's own layout engines would draw everything twice."""
    extent = bounds[1] - bounds[0]
    width, height = np.maximum(extent * np.min(MAP_INCHES / extent), 2.0)
    left, right, bottom, top = MARGIN_INCHES.values()
    whole = (left + MAP_INCHES[0] + right, bottom + height + top)
    figure = Figure(figsize=whole, dpi=DPI)
    left += (MAP_INCHES[0] - width) / 2
    map_box, bar_box = (left, bottom, width, height), (left + width + 0.2, bottom, 0.18, height)
    for box in (map_box, bar_box):
        figure.add_axes(tuple(np.divide(box, np.tile(whole, 2))))
    return figure


def _show(axes: Axes, grid: Grid, values: np.ndarray, **style: Any) -> AxesImage:
    height, width = np.multiply(grid.values.shape, grid.resolution)
    placed = Affine2D().rotate(grid.origin.yaw or 0.0).translate(grid.origin.x, grid.origin.y)
    return axes.imshow(
        values,
        origin="lower",
        extent=(0, width, 0, height),
        transform=placed + axes.transData,
        **{"interpolation": "nearest", **style},
    )


def _fill(axes: Axes, grid: Grid, mask: np.ndarray, colour: str, zorder: int = 0) -> None:
    _show(axes, grid, np.where(mask, np.float32(0), np.nan), cmap=ListedColormap([colour]), zorder=zorder)


def _outline(axes: Axes, layer: Grid, threshold: float, unit: str, colour: str) -> Line2D:
    if (layer.values < threshold).any() and (layer.values > threshold).any():
        x, y = (
            start + (np.arange(cells) + 0.5) * layer.resolution
            for start, cells in zip(layer.origin[:2], layer.values.shape[::-1], strict=True)
        )
        levels = np.ma.masked_invalid(layer.values)
        axes.contour(x, y, levels, [threshold], colors=colour, linestyles="solid")
    return Line2D([], [], color=colour, label=f"{threshold:g} {unit}".replace("-", "−"))


def _trace(axes: Axes, incidents: Sequence[Incident]) -> list[Line2D]:
    """Each fault's path, and where each roam was."""
    style: dict[str, Any]
    legend, halo = [], [withStroke(linewidth=5, foreground="white")]
    for kind, colour in reversed(INCIDENT_COLOURS.items()):
        if paths := [
            np.vstack([i.path, i.path[-1] + 0.01, [np.nan] * 2]) for i in incidents if i.kind == kind
        ]:
            style = {"color": colour, "linewidth": 3, "solid_capstyle": "round", "path_effects": halo}
            legend += axes.plot(*np.vstack(paths).T, label=kind, zorder=4, **style)
    if roams := [(each.x, each.y) for each in incidents if each.kind == ROAM]:
        style = {"color": ROAM_COLOUR, "markersize": 4, "markeredgecolor": "white", "markeredgewidth": 0.5}
        legend += axes.plot(*np.transpose(roams), "D", label=ROAM, zorder=4, **style)
    return legend


def _stipple(axes: Axes, layer: Grid, stipples: Sequence[Stipple], bounds: np.ndarray) -> list[Line2D]:
    step = np.ptp(bounds, axis=0).max() / STIPPLES_ACROSS
    ticks = [np.arange(low, high, step) for low, high in bounds.T]
    lattice = np.stack(np.meshgrid(*ticks), -1).reshape(-1, 2)
    legend = []
    for mask, marker, colour, size, meaning in stipples:
        if mask.any():
            x, y = lattice[Grid(mask, layer.resolution, layer.origin).at(lattice, False)].T
            axes.plot(x, y, marker, color=colour, markersize=size, markeredgewidth=0.7)
            legend.append(Line2D([], [], linestyle="", marker=marker, color=colour, label=meaning))
    return legend


def _mark_prediction(axes: Axes, proposals: Sequence[Proposal], labels: Labels) -> list[Line2D]:
    box = {"facecolor": PROPOSAL_COLOUR, "edgecolor": "none", "pad": 2}
    stamp = axes.annotate(
        "PREDICTED, NOT MEASURED", (1, 1), (-2, 4), "axes fraction", "offset points", bbox=box
    )
    stamp.set(color="white", fontsize=7, fontweight="bold", horizontalalignment="right")
    for label, place, former_place in proposals:
        if former_place:
            arrow = {"arrowstyle": "-|>", "facecolor": "white", "edgecolor": "black", "shrinkB": 8}
            axes.annotate("", place, former_place, arrowprops=arrow, zorder=5)
        labels.add(label, *place, PROPOSAL_COLOUR)
    if not proposals:
        return []
    x, y = np.transpose([proposal.place for proposal in proposals])
    style: dict[str, Any] = {"color": PROPOSAL_COLOUR, "markeredgecolor": "white", "markersize": 14}
    return axes.plot(x, y, "*", label="planned", zorder=5.7, **style)


def _mark_aps(axes: Axes, aps: pd.DataFrame) -> list[Line2D]:
    legend = []
    for kind, marker in (("given", "^"), ("estimated", "o")):
        if len(placed := aps[aps["position"] == kind]):
            legend += axes.plot(placed["x"], placed["y"], marker, label=f"AP, position {kind}", zorder=5)
            legend[-1].set(color="white", markeredgecolor="black", markersize=7)
    return legend
