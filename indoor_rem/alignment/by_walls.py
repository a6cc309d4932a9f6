"""Whether two SLAM maps share a frame: their walls coincide, and no other placement fits them far better."""

from collections.abc import Sequence

import numpy as np
from scipy import fft, ndimage

from indoor_rem.alignment.verdict import Verdict, as_pose, lengths, moved, nudged, travel
from indoor_rem.core import FloorPlan
from indoor_rem.core.grid import OCCUPIED, UNKNOWN, one_in_each_cell
from indoor_rem.core.pose import rotated

CELL_M = 0.1
MAX_CELLS = 600  # along a side; larger maps get coarser cells
SEARCH_CELLS = 64  # the same, in the search over all placements
MAX_POINTS = 1500
SLACK_M = 0.6  # a frame this close is the same frame, to a radio map
MIN_WALL_M = 10.0  # of wall that both maps could have seen


def judge_by_walls(plan: FloorPlan, earlier: Sequence[FloorPlan]) -> Verdict | None:
    """By the first earlier map that has enough ground in common with `plan`; None if none has."""
    if any(map(plan.is_copy_of, earlier)):
        return Verdict()
    return next(filter(None, (_compare(plan, other) for other in earlier)), None)


def _compare(plan: FloorPlan, earlier: FloorPlan) -> Verdict | None:
    cell = max(CELL_M, *(max(p.values.shape) * p.resolution / MAX_CELLS for p in (plan, earlier)))
    points = _wall_points(plan, cell)
    if not len(points) or not (earlier.values == OCCUPIED).any():
        return None
    rng = np.random.default_rng(0)
    metres_a_point = cell * max(1.0, len(points) / MAX_POINTS)
    points = rng.permutation(points)[:MAX_POINTS]
    walls = _Walls(earlier, cell)

    as_recorded = walls.refine(points, np.zeros(3), rng, within_m=SLACK_M)
    seen, share = walls.agreement(points, as_recorded)
    if seen * metres_a_point < MIN_WALL_M:
        return None
    # One shared outer wall says little, so a match needs much of the smaller map.
    smaller_m = min(len(points) * metres_a_point, walls.length_m)
    match = Verdict() if seen * metres_a_point >= smaller_m / 2 else None
    if share >= 0.92:
        return match

    # Furniture moves between days, so a low share alone proves little; a far better placement does.
    best = walls.search(points, rng)
    best_seen, best_share = walls.agreement(points, best)
    fault = f"only {share:.0%} of its SLAM map's walls lie on theirs"
    clearly_better = best_share >= 0.6 and best_seen >= seen / 2 and 1 - share > 2 * (1 - best_share) + 0.05
    if clearly_better and travel(points, best[None])[0] > SLACK_M:
        return Verdict(fault, as_pose(best))
    return match if share >= 0.6 else Verdict(fault)


def _wall_points(plan: FloorPlan, cell: float) -> np.ndarray:
    """One point for each `cell` metres of wall."""
    return one_in_each_cell(plan.centres_of(plan.values == OCCUPIED), cell)


class _Walls:
    """The earlier map as a field that rewards a wall point: 1 on a wall, −1 in the open, 0 where unknown."""

    def __init__(self, plan: FloorPlan, cell: float) -> None:
        corners = plan.corners()
        self.cell = cell
        self.corner = corners.min(axis=0) - 5 * cell
        self.shape = tuple((np.ptp(corners, axis=0) / cell).astype(int) + 11)
        centres = (np.indices(self.shape).reshape(2, -1).T + 0.5) * cell + self.corner
        self.known = (plan.at(centres, UNKNOWN) != UNKNOWN).reshape(self.shape)
        clear = np.ones(self.shape, bool)
        clear[self._cells(_wall_points(plan, cell))] = False
        self.length_m = (~clear).sum() * cell
        self.cells_to_wall = ndimage.distance_transform_edt(clear)
        self.reward = self._reward(2.5)

    def _reward(self, reach_cells: float) -> np.ndarray:
        return np.maximum(1 - self.cells_to_wall / reach_cells, np.where(self.known, -1, 0))

    def _cells(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points off the map land on its margin, which is unknown."""
        cells = (points - self.corner) / self.cell
        return (
            np.clip(cells[..., 0], 0, self.shape[0] - 1).astype(int),
            np.clip(cells[..., 1], 0, self.shape[1] - 1).astype(int),
        )

    def agreement(self, points: np.ndarray, move: np.ndarray) -> tuple[int, float]:
        """How many of the points this map could have seen, and the share of those that it has too."""
        cells = self._cells(moved(points, move[None]))
        on_wall = self.cells_to_wall[cells] <= 2
        seen = int((on_wall | self.known[cells]).sum())
        return seen, on_wall.sum() / max(seen, 1)

    def _scores(self, points: np.ndarray, moves: np.ndarray) -> np.ndarray:
        return self.reward[self._cells(moved(points, moves))].sum(axis=1)

    def refine(
        self, points: np.ndarray, move: np.ndarray, rng: np.random.Generator, within_m: float = np.inf
    ) -> np.ndarray:
        for step in (4, 4, 2, 2, 1, 0.5, 0.25):
            moves = nudged(move, points, step * self.cell, rng)
            moves = moves[travel(points, moves) <= within_m]
            move = moves[self._scores(points, moves).argmax()]
        return move

    def search(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The best of all placements: for each turn, one FFT scores every shift on a coarse grid."""
        centre = points.mean(axis=0)
        radius = lengths(points - centre).max()
        stride = int(np.ceil(max(*self.shape, 2 * radius / self.cell) / SEARCH_CELLS))
        coarse = stride * self.cell
        field = self._reward(max(2.5, stride))[stride // 2 :: stride, stride // 2 :: stride]
        size = (2 * SEARCH_CELLS, 2 * SEARCH_CELLS)
        spectrum = fft.rfft2(field, size)
        found = []
        for turn in np.radians(np.arange(0, 360, 2.5)):
            cells = np.round(rotated(points - centre, turn) / coarse)
            counts = np.zeros(size)
            np.add.at(counts, tuple(cells.astype(int).T), 1)
            scores = fft.irfft2(spectrum * fft.rfft2(counts).conj(), size)
            peak = np.array(np.unravel_index(scores.argmax(), size))
            peak = np.where(peak > np.add(field.shape, size) / 2, peak - size, peak)
            shift = self.corner + (peak + 0.5) * coarse - rotated(centre, turn)
            found.append((scores.max(), *shift, turn))
        moves = np.array([self.refine(points, np.array(move), rng) for _, *move in sorted(found)[-5:]])
        return moves[self._scores(points, moves).argmax()]
