"""Array chores that several parts share."""

import numpy as np
from numpy.typing import ArrayLike

NONE = -1  # in place of an index
NEWEST_KEYS = 20_000


def with_room(array: np.ndarray, rows: int, fill: ArrayLike) -> np.ndarray:
    """`array` with at least `rows` rows. It grows by half at a time, so appending is cheap on average."""
    if rows <= len(array):
        return array
    grown = np.empty((max(rows, len(array) * 3 // 2), *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    grown[len(array) :] = fill
    return grown


def run_starts(keys: np.ndarray) -> np.ndarray:
    """Where each run of equal keys begins."""
    return np.flatnonzero(np.r_[len(keys) > 0, keys[1:] != keys[:-1]])


def renumbered(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """np.unique with its inverse, for indexes, without the sort."""
    is_used = np.zeros(numbers.max(initial=NONE) + 1, bool)
    is_used[numbers] = True
    used = np.flatnonzero(is_used)
    ranks = np.empty(len(is_used), np.int32)
    ranks[used] = np.arange(len(used))
    return used, ranks[numbers]


def spans(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All the ranges from `starts` to `stops` end to end, and which range each element is from."""
    lengths = stops - starts
    which = np.repeat(np.arange(len(starts)), lengths)
    return np.arange(len(which)) + (stops - np.cumsum(lengths))[which], which


class RowQueue:
    """An array that grows at its end and is cut at its beginning. Views of it stay as they were."""

    def __init__(self, columns: np.dtype) -> None:
        self._buffer, self._start, self._stop = np.empty(0, columns), 0, 0

    @property
    def rows(self) -> np.ndarray:
        return self._buffer[self._start : self._stop]

    def extend(self, new: np.ndarray) -> None:
        if self._stop + len(new) > len(self._buffer):
            kept = self.rows
            self._buffer = np.empty(len(kept) * 5 // 4 + len(new), kept.dtype)
            self._buffer[: len(kept)], self._start, self._stop = kept, 0, len(kept)
        self._buffer[self._stop : self._stop + len(new)] = new
        self._stop += len(new)

    def keep_last(self, count: int) -> None:
        self._start = self._stop - count


class KeyIndex:
    """Gives int64 keys the rows 0, 1, 2… as they are first seen: a dict for whole arrays of keys."""

    def __init__(self) -> None:
        # The newest keys are kept apart, so that adding a few does not move all the others.
        self._settled, self._newest = _SortedKeys(), _SortedKeys()

    def __len__(self) -> int:
        return len(self._settled.keys) + len(self._newest.keys)

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Each key's row, or NONE."""
        return np.maximum(self._settled.find(keys), self._newest.find(keys))

    def insert(self, keys: np.ndarray) -> np.ndarray:
        """Each key's row, a new one where it had none."""
        rows = self.find(keys)
        unseen = rows == NONE
        if unseen.any():
            fresh, inverse = np.unique(keys[unseen], return_inverse=True)
            rows[unseen] = len(self) + inverse
            self._newest.merge(fresh, np.arange(len(fresh)) + len(self))
            if len(self._newest.keys) > NEWEST_KEYS:
                self._settled.merge(self._newest.keys, self._newest.rows)
                self._newest = _SortedKeys()
        return rows

    def between(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of all keys in each range [low, high), and which range each is in."""
        parts = [part.between(low, high) for part in (self._settled, self._newest) if len(part.keys)]
        if len(parts) < 2:
            return parts[0] if parts else self._newest.between(low, high)
        return np.append(parts[0][0], parts[1][0]), np.append(parts[0][1], parts[1][1])


class _SortedKeys:
    def __init__(self) -> None:
        self.keys, self.rows = np.empty(0, np.int64), np.empty(0, np.int32)

    def find(self, keys: np.ndarray) -> np.ndarray:
        if not len(self.keys):
            return np.full(keys.shape, NONE)
        places = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.rows[places], NONE)

    def merge(self, keys: np.ndarray, rows: np.ndarray) -> None:
        """Keys that are sorted, and new."""
        places = np.searchsorted(self.keys, keys)
        self.keys, self.rows = np.insert(self.keys, places, keys), np.insert(self.rows, places, rows)

    def between(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places, which = spans(np.searchsorted(self.keys, low), np.searchsorted(self.keys, high))
        return self.rows[places], which


def columns_of(keys: np.ndarray, wanted: np.ndarray, missing: int) -> np.ndarray:
    """Where each of `wanted` is in the sorted `keys`."""
    places = np.searchsorted(keys, wanted)
    return np.where(np.append(keys, NONE)[places] == wanted, places, missing)
