"""Text on pictures: in a font that has its letters, and where it covers no other text."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties

LABEL_POINTS = 9.0
LETTER_WIDTH = 0.68  # of the font's size
# Where a label may go, in its own heights from its place: nearest first.
OFFSETS = [
    (ring * across, ring * up)
    for ring in (1, 2, 3, 4)
    for across, up in ((0, 1), (0, -1), (2, 0), (-2, 0), (1.6, 1), (-1.6, 1), (1.6, -1), (-1.6, -1))
]


def lettered(text: str, length: int, **style: Any) -> tuple[str, FontProperties]:
    """Text for matplotlib, and its font. A letter that the font lacks is written as [U+1F4F6]."""
    font = FontProperties(**style)
    if not text.isascii():
        font.set_file(
            best := max(_font_files(), key=lambda file: sum(ord(c) in _letters(file) for c in text))
        )
        text = "".join(c if ord(c) in _letters(best) else f"[U+{ord(c):04X}]" for c in text)
    # Matplotlib would read what lies between two dollar signs as a formula.
    return (text if len(text) <= length else text[: length - 1] + "…").replace("$", r"\$"), font


@cache
def _font_files() -> list[str]:
    """The usual one first. Matplotlib's others are for formulas, or draw boxes."""
    usual = font_manager.findfont(FontProperties())
    fonts = [
        font
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight in (400, "normal")
    ]
    return [usual, *sorted({font.fname for font in fonts if "mpl-data" not in font.fname})]


@cache
def _letters(file: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(file).get_charmap())


class Labels:
    """Each goes beside its place, on a stem. The axes' limits must be final."""

    def __init__(self, axes: Axes) -> None:
        self._axes = axes
        self.boxes: list[np.ndarray] = []  # in points: [[left, bottom], [right, top]]

    def add(self, text: str, x: float, y: float, colour: str, ink: str = "white") -> None:
        """One that finds no room is left out."""
        text, font = lettered(text, 24, size=LABEL_POINTS, weight="bold" if ink == "white" else "normal")
        size = LABEL_POINTS * np.array(
            [LETTER_WIDTH * sum(1.5 if ord(c) > 0x2E7F else 1 for c in text) + 0.6, 1.5]
        )
        if (offset := next(self._room(np.array([x, y]), size), None)) is None:
            return
        box = {"boxstyle": "round,pad=0.2", "facecolor": colour, "edgecolor": "white", "linewidth": 0.6}
        stem = {"arrowstyle": "-", "color": colour, "shrinkA": 0, "shrinkB": 0, "patchA": None, "zorder": 5.5}
        self._axes.annotate("", (x, y), offset, textcoords="offset points", arrowprops=stem, zorder=5.5)
        label = self._axes.annotate(text, (x, y), offset, textcoords="offset points", fontproperties=font)
        label.set(bbox=box, color=ink, horizontalalignment="center", verticalalignment="center", zorder=6)

    def _room(self, place: np.ndarray, size: np.ndarray) -> Iterator[tuple[float, float]]:
        to_points = 72 / self._axes.figure.dpi
        anchor, frame = (
            self._axes.transData.transform(place) * to_points,
            self._axes.bbox.get_points() * to_points,
        )
        frame = frame + np.outer([-1, 1], size[1])
        for offset in np.multiply(OFFSETS, size[1]):
            box = anchor + offset + [-size / 2, size / 2]
            is_inside = (box[0] >= frame[0]).all() and (box[1] <= frame[1]).all()
            if is_inside and not any(
                (box[0] < other[1]).all() and (other[0] < box[1]).all() for other in self.boxes
            ):
                self.boxes.append(box)
                yield offset[0], offset[1]
