"""What rem_surveyor draws: the ground that it means to cover, its tour, its goal and its progress."""

from functools import partial

import numpy as np
from visualization_msgs.msg import Marker

from indoor_rem.core import Grid, Pose
from indoor_rem.nodes.base import RemNode
from indoor_rem.nodes.view.canvas import Canvas
from indoor_rem.nodes.view.legend import Layout
from indoor_rem.nodes.view.markers import STEP_M, WHITE, disc, label, quads
from indoor_rem.nodes.view.plan_view import LAYERS_Z, WALLS_Z
from indoor_rem.planning.area import Area
from indoor_rem.planning.drivable import block_maxima
from indoor_rem.planning.goals import Goals, Outlook
from indoor_rem.report.mesh import CORNERS

TO_COVER_COLOUR, BEYOND_LINK_COLOUR, TOUR_COLOUR, FAILED_COLOUR = "#a9d3f5", "#f5c98a", "#0061a8", "#a83200"
GROUND_Z, TOUR_Z, GOAL_Z = LAYERS_Z - STEP_M / 2, WALLS_Z + 3 * STEP_M, WALLS_Z + 12 * STEP_M
MOST_ROWS = 120  # a larger floor is drawn in coarser cells
LINE_WIDTH = 0.15  # of the text's height


class SurveyView:
    def __init__(self, node: RemNode, frame: str) -> None:
        self._canvas = Canvas(node, frame)
        self._drawing = self._canvas.add("rem/view/survey")
        self._layout = Layout.around(np.empty((0, 2)))
        self._outlook: Outlook | None = None
        self._progress: object = None

    def show(self, outlook: Outlook | None, goals: Goals, goal: Pose | None, words: str) -> None:
        if outlook is not self._outlook:
            self._outlook = outlook
            if outlook and goals.plan:
                self._layout = Layout.around(goals.plan.corners())
            failed = [each[:2] for each in goals.unreachable]
            self._drawing.draw(
                "plan", partial(_plan_markers, outlook, goals.area, failed, self._layout.text_m)
            )
        if (progress := (goal, words, self._layout)) != self._progress:
            self._progress = progress
            self._drawing.draw("progress", partial(_progress_markers, *progress))
        self._canvas.send()


def _plan_markers(outlook: Outlook | None, area: Area | None, failed: list, size: float) -> list[Marker]:
    markers = _line("area", np.vstack([area.corners, area.corners[:1]]), FAILED_COLOUR, size) if area else []
    if outlook:
        floor = outlook.ground.floor
        markers += quads("to cover", _strips(outlook.unsurveyed, floor), GROUND_Z, TO_COVER_COLOUR)
        markers += quads("beyond the link", _strips(outlook.beyond_link, floor), GROUND_Z, BEYOND_LINK_COLOUR)
        markers += _line("tour", outlook.path, TOUR_COLOUR, size)
    for x, y in failed:
        markers += quads("unreachable", disc(x, y, 0.4 * size), TOUR_Z, FAILED_COLOUR)
    return markers


def _progress_markers(goal: Pose | None, words: str, layout: Layout) -> list[Marker]:
    size = layout.text_m
    markers = label("progress", words, layout.middle, layout.top + 3 * size, GOAL_Z, size)
    if goal:
        markers += quads("goal", disc(goal.x, goal.y, 0.6 * size), GOAL_Z, WHITE)
        markers += quads("goal", disc(goal.x, goal.y, 0.45 * size), GOAL_Z + STEP_M, TOUR_COLOUR)
    return markers


def _line(group: str, points: np.ndarray, colour: str, size: float) -> list[Marker]:
    starts, ends = points[:-1], points[1:]
    along = ends - starts
    aside = along[:, ::-1] * (-1, 1) * LINE_WIDTH * size / 2 / np.hypot(*along.T).clip(1e-6)[:, None]
    return quads(
        group, np.stack([starts - aside, ends - aside, ends + aside, starts + aside], 1), TOUR_Z, colour
    )


def _strips(mask: np.ndarray, floor: Grid) -> np.ndarray:
    """(n, 4, 2): each run of cells along a row."""
    step = -(-max(mask.shape) // MOST_ROWS)
    edges = np.diff(block_maxima(mask, step, False).astype(np.int8), prepend=0, append=0)
    (rows, firsts), (_, ends) = np.nonzero(edges > 0), np.nonzero(edges < 0)
    sizes = np.column_stack([ends - firsts, np.ones(len(rows))])
    corners = (CORNERS * sizes[:, None] + np.column_stack([firsts, rows])[:, None]) * step * floor.resolution
    return floor.origin.apply(corners)
