"""Extra-Trees that grow as points arrive.

A node's cut is uniform over the bounding box of its points, on one of two axes that each tree turns at
random. When new points widen that box, the cut is drawn again: if it falls in the new margin it goes in
above the node, whose subtree stays as it is, and otherwise the old cut stands. The trees are therefore
distributed exactly as if they had been grown on all the points at once.
"""

import numpy as np
from scipy import sparse

from indoor_rem.core.arrays import NONE, renumbered, run_starts, with_room

POINTS_AT_A_TIME = 3_000  # bounds the memory of an insertion
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))  # spreads any number of directions evenly


class Forest:
    """Trees over points in a plane. They say which points are alike; the values are kept elsewhere."""

    def __init__(self, leaf_sizes: np.ndarray, blur_m: float, rng: np.random.Generator) -> None:
        """One tree for each of `leaf_sizes`, the most points that its leaves hold."""
        self.points = np.empty((0, 2))
        self._leaf_sizes = leaf_sizes
        self._rng = rng
        trees = len(leaf_sizes)
        turns = (rng.permutation(trees) + rng.random()) * (np.pi / 2 / trees)
        self._axes = np.stack([_directions(turns), _directions(turns + np.pi / 2)], axis=2)
        # Each tree is asked a little to one side, by a Gaussian step, which smooths the mean of all.
        steps = np.sqrt(-2 * np.log((np.arange(trees) + 0.5) / trees)) * blur_m
        self._offsets = rng.permutation(steps[:, None] * _directions(np.arange(trees) * GOLDEN_ANGLE))

        self._nodes = 0  # tree t's root is node t
        self._box = np.empty((0, 2, 2))  # [node, low or high, axis]
        self._axis = np.empty(0, np.int64)
        self._cut = np.empty(0)
        self._below = np.empty(0, np.int64)  # the other child is the next node; a leaf is its own child
        self._members = np.empty((0, leaf_sizes.max()), np.int32)
        self._new_leaves(trees)

    def add(self, points: np.ndarray) -> None:
        """Insert (n, 2) points, which must differ from each other and from those already in."""
        first, trees = len(self.points), len(self._leaf_sizes)
        self.points = np.concatenate([self.points, points])
        for start in range(first, len(self.points), POINTS_AT_A_TIME):
            tree, point = np.indices((trees, min(POINTS_AT_A_TIME, len(self.points) - start))).reshape(2, -1)
            pending_points = np.array([tree, tree, point + start])
            while pending_points.size:
                pending_points = self._descend(self._empty_leaves(pending_points))

    def votes(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The members of the leaves that `points` fall in, and (points, members): their share of the mean."""
        leaves = self._leaves(points)
        reached, in_leaf = renumbered(leaves.ravel())
        slots = self._members[reached]
        sizes = (slots != NONE).sum(axis=1)
        members, member = renumbered(slots[slots != NONE])
        trees = leaves.shape[1]
        to_leaves = (np.full(leaves.size, 1 / trees), in_leaf, np.arange(len(points) + 1) * trees)
        to_members = (np.repeat(1 / sizes, sizes), member, np.r_[0, np.cumsum(sizes)])
        first, second = (sparse.csr_matrix(step, dtype=np.float32) for step in (to_leaves, to_members))
        return members, (first @ second).toarray()

    def _leaves(self, points: np.ndarray) -> np.ndarray:
        """(n, trees): the leaf that each point falls in."""
        trees = len(self._leaf_sizes)
        turned = ((points + self._offsets[:, None]) @ self._axes).ravel()
        nodes = np.repeat(np.arange(trees), len(points))
        slots = np.arange(len(nodes)) * 2
        leaves = np.empty_like(nodes)
        while len(nodes):
            for _ in range(4):  # a leaf leads to itself, so arrivals need not be set aside at each step
                nodes = self._below[nodes] + (turned[slots + self._axis[nodes]] > self._cut[nodes])
            leaves[slots >> 1] = nodes
            under_way = np.flatnonzero(self._below[nodes] != nodes)
            nodes, slots = nodes[under_way], slots[under_way]
        return leaves.reshape(trees, -1).T

    def _empty_leaves(self, pending_points: np.ndarray) -> np.ndarray:
        """Add to the (node, tree, point) rows the members of the leaves they reach, and sort by node."""
        node, tree, _ = pending_points
        arrived = np.flatnonzero(self._members[node, 0] != NONE)
        if len(arrived):
            leaves, first = np.unique(node[arrived], return_index=True)
            row, slot = np.nonzero(self._members[leaves] != NONE)
            evicted = [leaves[row], tree[arrived[first]][row], self._members[leaves[row], slot]]
            self._members[leaves] = NONE
            pending_points = np.concatenate([pending_points, evicted], axis=1)
        return pending_points.take(np.argsort(pending_points[0], kind="stable"), axis=1)

    def _descend(self, pending_points: np.ndarray) -> np.ndarray:
        """Move each point one level down, or settle it in a leaf. Returns those still under way."""
        node, tree, point = pending_points
        starts = run_starts(node)
        nodes, counts = node[starts], np.diff(starts, append=len(node))
        axes, places = self._axes.take(tree, axis=0), self.points.take(point, axis=0)
        turned = np.einsum("pi,pij->pj", places, axes)
        old_low, old_high = self._box[nodes, 0], self._box[nodes, 1]
        low = np.minimum(old_low, np.minimum.reduceat(turned, starts))
        high = np.maximum(old_high, np.maximum.reduceat(turned, starts))

        is_leaf = self._below[nodes] == nodes
        stays_leaf = is_leaf & (counts <= self._leaf_sizes[tree[starts]])
        settles = np.repeat(stays_leaf, counts)
        slot = np.arange(len(node)) - np.repeat(starts, counts)
        self._members[node[settles], slot[settles]] = point[settles]

        axis, cut = self._draw_cuts(low, high)
        on_axis = (np.arange(len(nodes)), axis)
        above_old = cut >= old_high[on_axis]
        recut = ~stays_leaf & (is_leaf | above_old | (cut < old_low[on_axis]))
        if recut.any():
            self._insert_cuts(nodes[recut], axis[recut], cut[recut], above_old[recut])
        self._box[nodes[~stays_leaf]] = np.stack([low, high], axis=1)[~stays_leaf]

        rows = np.flatnonzero(~settles)
        node = node[rows]
        child = self._below[node] + (turned[rows, self._axis[node]] > self._cut[node])
        return np.array([child, tree[rows], point[rows]])

    def _draw_cuts(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An axis, chosen in proportion to the box's sides, and a uniform cut on it."""
        width, height = high[:, 0] - low[:, 0], high[:, 1] - low[:, 1]
        along = self._rng.random(len(low)) * (width + height)
        second = along >= width
        return second.astype(int), np.where(second, low[:, 1] + along - width, low[:, 0] + along)

    def _insert_cuts(self, nodes: np.ndarray, axis: np.ndarray, cut: np.ndarray, above: np.ndarray) -> None:
        """Cut each node, moving what it held into its lower child where the cut is `above` that."""
        below = self._new_leaves(2 * len(nodes))[::2]
        has_subtree = self._below[nodes] != nodes
        moved = (below + ~above)[has_subtree]
        for column in (self._box, self._axis, self._cut, self._below):
            column[moved] = column[nodes[has_subtree]]
        self._axis[nodes], self._cut[nodes], self._below[nodes] = axis, cut, below

    def _new_leaves(self, count: int) -> np.ndarray:
        leaves = np.arange(self._nodes, self._nodes + count)
        self._nodes += count
        self._box = with_room(self._box, self._nodes, [[np.inf], [-np.inf]])
        self._axis = with_room(self._axis, self._nodes, 0)
        self._cut = with_room(self._cut, self._nodes, np.inf)
        self._below = with_room(self._below, self._nodes, NONE)
        self._members = with_room(self._members, self._nodes, NONE)
        self._below[leaves] = leaves
        return leaves


def _directions(angles: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(angles), np.sin(angles)])
