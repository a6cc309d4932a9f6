"""The polygon that a survey is confined to."""

import numpy as np

from indoor_rem.core import RemError
from indoor_rem.core.limits import MAX_COORDINATE_M

MOST_CORNERS = 200
LEAST_M2 = 1.0


class Area:
    def __init__(self, corners: np.ndarray) -> None:
        self.corners = corners  # (n, 2), in the map frame

    @classmethod
    def parse(cls, given: object) -> "Area | None":
        """From x and y in turn, as numbers or as text. None if there are none."""
        text = given if isinstance(given, str) else "" if given is None else repr(np.ravel(given).tolist())
        try:
            numbers = np.array(text.translate(str.maketrans("[](),;'", 7 * " ")).split(), float)
        except ValueError:
            numbers = np.array([np.nan])
        if not len(numbers):
            return None
        is_sound = (np.abs(numbers) <= MAX_COORDINATE_M).all()
        if len(numbers) % 2 or not 3 <= len(numbers) // 2 <= MOST_CORNERS or not is_sound:
            raise RemError(
                f"area is {text[:80]!r}; it must be the x and y of 3 to {MOST_CORNERS} corners, in metres, "
                "such as '0,0 8,0 8,5 0,5'"
            )
        area = cls(numbers.reshape(-1, 2))
        x, y = (area.corners - area.corners[0]).T
        if abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 < LEAST_M2:
            raise RemError(f"area encloses under {LEAST_M2:g} m²; give its corners in order, round its edge")
        return area

    def contains(self, points: np.ndarray) -> np.ndarray:
        """For (n, 2) points, by the number of edges to their right."""
        x, y = points.T
        inside = np.zeros(len(points), bool)
        for (x0, y0), (x1, y1) in zip(self.corners, np.roll(self.corners, 1, axis=0), strict=True):
            if y0 != y1:
                inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * ((x1 - x0) / (y1 - y0)))
        return inside
