"""An architect's drawing, placed on a floor by two known points."""

import cmath
from typing import NamedTuple

import numpy as np

from indoor_rem.core.errors import RemError
from indoor_rem.core.grid import Grid
from indoor_rem.core.pose import Pose

FEWEST_PIXELS_APART = 10


class Anchor(NamedTuple):
    """A pixel, counted from the image's top left corner, and where it lies in metres."""

    column: float
    row: float
    x: float
    y: float


def place(ink: np.ndarray, size: tuple[int, int], anchors: tuple[Anchor, Anchor]) -> Grid:
    """`ink` is from 0 to 255, top row first. The anchors count in the `size` that it had in its file."""
    width, height = size
    for anchor in anchors:
        if not (0 <= anchor.column <= width and 0 <= anchor.row <= height):
            raise RemError(f"the pixel {anchor.column:g},{anchor.row:g} is outside its {width} × {height}")
    first, second = (complex(anchor.column, height - anchor.row) for anchor in anchors)
    start, end = (complex(anchor.x, anchor.y) for anchor in anchors)
    if abs(second - first) < FEWEST_PIXELS_APART or start == end:
        raise RemError("its two anchors are too close together; choose points far apart")
    turn = (end - start) / (second - first)  # it scales too
    corner = start - turn * first
    return Grid(
        ink[::-1], abs(turn) * width / ink.shape[1], Pose(corner.real, corner.imag, cmath.phase(turn))
    )
