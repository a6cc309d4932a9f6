"""A short way through some stops: the travelling salesman's problem, by 2-opt and or-opt."""

import numpy as np

LEAST_SAVING_M = 0.5  # a smaller one is not worth a change of plan
LONGEST_MOVED = 6  # stops in a row


def shortened(metres: np.ndarray, order: list[int]) -> list[int]:
    """`order` indexes the table of distances. Its first and its last keep their places."""
    stops = np.array(order)
    while len(stops) > 3:
        between = metres[np.ix_(stops, stops)]
        moves = [_best_reversal(between), *(_best_move(between, n) for n in range(1, LONGEST_MOVED + 1))]
        saving, better = max(moves, key=lambda move: move[0])
        if saving < LEAST_SAVING_M:
            break
        stops = stops[better]
    return stops.tolist()


def _best_reversal(between: np.ndarray) -> tuple[float, np.ndarray]:
    legs, order = np.diagonal(between, 1), np.arange(len(between))
    savings = np.triu(legs[:, None] + legs - between[:-1, :-1] - between[1:, 1:], 2)
    before, last = np.unravel_index(savings.argmax(), savings.shape)
    order[before + 1 : last + 1] = order[last:before:-1]
    return savings.max(), order


def _best_move(between: np.ndarray, count: int) -> tuple[float, np.ndarray]:
    """Of `count` stops in a row into another leg, either way round."""
    legs, order = np.diagonal(between, 1), np.arange(len(between))
    firsts = np.arange(1, len(between) - count)
    if not len(firsts):
        return 0.0, order
    lasts = firsts + count - 1
    freed = legs[firsts - 1] + legs[lasts] - between[firsts - 1, lasts + 1]
    ways = [between[:-1, a].T + between[b, 1:] - legs for a, b in ((firsts, lasts), (lasts, firsts))]
    is_elsewhere = (order[:-1] < firsts[:, None] - 1) | (order[:-1] > lasts[:, None])
    savings = np.where(is_elsewhere, freed[:, None] - np.array(ways), 0)
    is_reversed, row, leg = np.unravel_index(savings.argmax(), savings.shape)
    moved = order[firsts[row] : lasts[row] + 1]
    at = leg + 1 if leg < firsts[row] else leg + 1 - count
    return savings.max(), np.insert(
        np.delete(order, moved), max(at, 0), moved[::-1] if is_reversed else moved
    )
