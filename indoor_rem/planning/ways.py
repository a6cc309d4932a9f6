"""The shortest ways from one node of the ground."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra


class Ways:
    def __init__(self, graph: sparse.csr_matrix, start: int, limit_m: float = np.inf) -> None:
        self.start = start
        self.metres, self.previous = dijkstra(graph, indices=start, return_predecessors=True, limit=limit_m)

    def to(self, node: int) -> list[int]:
        """The nodes from the start to this one, which must be reachable."""
        path = [node]
        while path[-1] != self.start:
            path.append(int(self.previous[path[-1]]))
        return path[::-1]


def without(graph: sparse.csr_matrix, barred: np.ndarray) -> sparse.csr_matrix:
    """No edge leads into these nodes, but a robot that is on one can leave it."""
    if not barred.any():
        return graph
    graph = graph.copy()
    graph.data[barred[graph.indices]] = 0
    graph.eliminate_zeros()
    return graph
