"""A floor's readings and silences, pooled into cells: memory follows the area, not the time spent."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from indoor_rem.core.arrays import NONE, KeyIndex, columns_of, renumbered, run_starts, spans, with_room
from indoor_rem.core.scan import parse_listened
from indoor_rem.mapping.extent import BLOCK_M, is_real_ground
from indoor_rem.mapping.glitches import without_glitches

CELL_M = 0.5
SHARED_NOISE = 0.2  # the correlation of readings in one cell: a cell's effective count never exceeds 1 / this
NEIGHBOURS, NEIGHBOURHOOD_M = 9, 2.0  # the cells that a glitch is judged against, its own included
CELLS_AT_A_TIME = 256  # whose glitches are judged together
INDEX_GROWTH = 1.1  # of the entries, after which they are sorted by AP again
SEARCH_GROWTH = 1.05  # of the cells, after which they are searched for wild ones again
EXCUSED_M = 3.0  # silence from before an AP changed stops counting this far around where it is heard since

# Channels are in MHz, but for these two: every channel, and a link reading that found no link.
ALL_CHANNELS, LOST_LINK = 0, 1
CELL_STRIDE, RECEIVER_STRIDE = 1 << 32, 1 << 16  # keys sort by cell first

SAMPLE = np.dtype([("place", float, 2), ("receiver", int), ("listened", object)])
READING = np.dtype(
    [("place", float, 2), ("sample", int), ("ap", int), ("frequency_mhz", int), ("dbm", float)]
)
# One row for each cell, receiver and AP. `answered` counts the scans taken in the cell that heard the AP,
# wherever they did, and those from before it changed. `mean` and `variance` leave glitches out.
ENTRY = np.dtype(
    [(name, np.int32) for name in ("cell", "receiver", "ap", "count", "answered")]
    + [(name, np.float32) for name in ("low", "high", "mean", "variance")]
    + [("sum", float), ("squares", float)]
)
BLANK = np.zeros((), ENTRY)
BLANK["low"], BLANK["high"] = np.inf, -np.inf
TALLY = np.dtype([("channel", np.int32), ("scans", np.int32)])


class CellStatistics(NamedTuple):
    """Some cells, by the APs that were heard in any of them."""

    aps: np.ndarray
    readings: np.ndarray  # (cells, aps)
    answered: np.ndarray
    mean: np.ndarray  # dBm
    variance: np.ndarray

    def of(self, aps: np.ndarray) -> "CellStatistics":
        """Only some of its APs."""
        columns = np.searchsorted(self.aps, aps)
        return CellStatistics(aps, *(table.take(columns, axis=1) for table in self[1:]))


def effective_count(count: np.ndarray) -> np.ndarray:
    """The effective sample size of `count` correlated readings in one cell."""
    return count / (1 + SHARED_NOISE * (count - 1))


class Pool:
    def __init__(self) -> None:
        self.centres = np.empty((0, 2))
        self.samples = np.empty(0, int)  # in each cell
        self.uses = np.empty(0, int)  # its samples and readings
        self.nearest = cKDTree(self.centres)
        self._cells, self._entry_rows, self._tally_rows = KeyIndex(), KeyIndex(), KeyIndex()
        self._entries = np.zeros(0, ENTRY)
        self._rows_by_ap, self._ap_starts = np.empty(0, np.int32), np.zeros(RECEIVER_STRIDE + 1, int)
        self._tallies = np.zeros(0, TALLY)
        self._is_real, self._searched = np.empty(0, bool), 0
        self._old_scans: dict[int, np.ndarray] = {}  # in each cell, before an AP changed, and not yet excused

    @property
    def is_real(self) -> np.ndarray:
        """For each cell, false if it is the trace of a wild pose, or if all that it held was moved away.

        The array is replaced when it changes, and never written to.
        """
        known = len(self._is_real)
        if known < len(self.centres):
            # Cells are searched for wild ones only now and then, while all are real and new ones adjoin them.
            latest = self.centres[max(known - 1, 0) :]
            adjoins = np.abs(latest - latest[0]).max() < BLOCK_M and self._is_real.all()
            if adjoins and len(self.centres) < self._searched * SEARCH_GROWTH:
                self._is_real = np.ones(len(self.centres), bool)
            else:
                self._is_real = is_real_ground(self.centres, self.samples) & (self.uses > 0)
                self._searched = len(self.centres)
        return self._is_real

    @property
    def entries(self) -> np.ndarray:
        return self._entries[: len(self._entry_rows)]

    def rows_of(self, aps: np.ndarray) -> np.ndarray:
        """The rows of these APs' entries, sorted by AP."""
        indexed = len(self._rows_by_ap)
        if len(self.entries) > indexed * INDEX_GROWTH:
            self._rows_by_ap = np.argsort(self.entries["ap"].astype(np.uint16), kind="stable").astype(
                np.int32
            )
            self._ap_starts = np.r_[0, np.cumsum(np.bincount(self.entries["ap"], minlength=RECEIVER_STRIDE))]
            indexed = len(self._rows_by_ap)
        later = indexed + np.flatnonzero(np.isin(self.entries["ap"][indexed:], aps))
        rows = np.append(self._rows_by_ap[spans(self._ap_starts[aps], self._ap_starts[aps + 1])[0]], later)
        return rows[np.argsort(self._entries["ap"][rows], kind="stable")]

    def add(self, samples: np.ndarray, readings: np.ndarray) -> np.ndarray:
        """Pool rows of SAMPLE and of READING. Returns the cells that changed."""
        cells = self._cells_at(np.concatenate([samples["place"], readings["place"]]))
        stood, heard_in = cells[: len(samples)], cells[len(samples) :]
        self._count_uses(stood, cells, 1)
        keys, asked = _listening(stood, samples["listened"], readings)
        self._add_tallies(keys, 1)
        self._add_readings(samples, readings, stood, heard_in, asked)
        return np.unique(cells)

    def remove(self, samples: np.ndarray, readings: np.ndarray) -> np.ndarray:
        """Take out what was added before. Returns the cells that changed."""
        cells = self._cells_at(np.concatenate([samples["place"], readings["place"]]))
        stood, heard_in = cells[: len(samples)], cells[len(samples) :]
        self._count_uses(stood, cells, -1)
        keys, asked = _listening(stood, samples["listened"], readings)
        self._add_tallies(keys, -1)
        self._add_readings(samples, readings, stood, heard_in, asked, -1)
        return np.unique(cells)

    def restart(
        self, ap: int, frequency_mhz: int, samples: np.ndarray, readings: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Of one AP, keep only these readings, and the silences of these samples. All were added before.

        Returns the cells where it had been heard, and its mean level there.
        """
        rows = self.rows_of(np.array([ap]))
        former = self._entries[rows[self._entries["count"][rows] > 0]]
        for name in ("count", "answered", "low", "high", "mean", "variance", "sum", "squares"):
            self._entries[name][rows] = BLANK[name]
        stood, heard_in = self._cells_at(samples["place"]), self._cells_at(readings["place"])
        keys, asked = _listening(stood, samples["listened"], readings)
        later = self._scans_of(keys, frequency_mhz)
        channels, scans = self.listening(np.arange(len(self.centres)), has_scans=True)
        (column,) = columns_of(channels, np.array([frequency_mhz]), ALL_CHANNELS)
        self._old_scans[ap] = scans[:, column].astype(np.int32) - later
        self._excuse(ap, np.unique(former["cell"]))
        self._add_readings(samples, readings, stood, heard_in, asked)
        return former["cell"], former["mean"]

    def excuse(self, ap: int, frequency_mhz: int, samples: np.ndarray) -> None:
        """These samples were taken while the AP was away: they are no silence where it is heard."""
        keys, _ = _listening(self._cells_at(samples["place"]), samples["listened"], np.empty(0, READING))
        scans, earlier = self._scans_of(keys, frequency_mhz), self._old_scans.get(ap, np.empty(0, int))
        scans[: len(earlier)] += earlier
        self._old_scans[ap] = scans
        entries = self.entries
        self._excuse_around(ap, entries["cell"][(entries["ap"] == ap) & (entries["count"] > 0)])

    def statistics(
        self, cells: np.ndarray, offsets: np.ndarray, of: np.ndarray | None = None
    ) -> CellStatistics:
        """What was heard in `cells`, of these APs or of all, with each receiver's offset taken off."""
        rows, which = self._entry_rows.between(cells * CELL_STRIDE, (cells + 1) * CELL_STRIDE)
        if of is not None:
            is_wanted = np.zeros(RECEIVER_STRIDE, bool)
            is_wanted[of] = True
            kept = is_wanted[self._entries["ap"][rows]]
            rows, which = rows[kept], which[kept]
        entries = self._entries.take(rows)
        aps, column = renumbered(entries["ap"])
        slots = which * len(aps) + column

        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(slots, values, len(cells) * len(aps)).reshape(len(cells), len(aps))

        count, level = entries["count"], entries["mean"] - offsets[entries["receiver"]]
        readings = total(count)
        mean = total(count * level) / np.maximum(readings, 1)
        squares = total(count * (entries["variance"] + level**2)) / np.maximum(readings, 1)
        tables = (readings, total(entries["answered"]), mean, np.maximum(squares - mean**2, 0))
        return CellStatistics(aps, *(table.astype(np.float32) for table in tables))

    def by_extent(self, cells: np.ndarray) -> np.ndarray:
        """The APs that `cells` know of, those heard in the most of them first."""
        rows, _ = self._entry_rows.between(cells * CELL_STRIDE, (cells + 1) * CELL_STRIDE)
        aps, column = renumbered(self._entries["ap"][rows])
        return aps[np.argsort(-np.bincount(column, self._entries["count"][rows] > 0), kind="stable")]

    def listening(self, cells: np.ndarray, has_scans: bool) -> tuple[np.ndarray, np.ndarray]:
        """Channels, ALL_CHANNELS first, and the (cells, channels) count of the scans that covered each.

        A lost link counts as silence only in a survey that has no scans to say better.
        """
        rows, which = self._tally_rows.between(cells * CELL_STRIDE, (cells + 1) * CELL_STRIDE)
        tallies = self._tallies[rows]
        channels = np.union1d(tallies["channel"], [ALL_CHANNELS, LOST_LINK])
        scans = np.zeros((len(cells), len(channels)), np.float32)
        scans[which, np.searchsorted(channels, tallies["channel"])] = tallies["scans"]
        scans[:, ALL_CHANNELS] += (not has_scans) * scans[:, LOST_LINK]
        scans[:, 1:] += scans[:, :1]
        return np.delete(channels, LOST_LINK), np.delete(scans, LOST_LINK, axis=1)

    def _cells_at(self, places: np.ndarray) -> np.ndarray:
        steps = np.rint(places / CELL_M).astype(np.int64)
        cells = self._cells.insert(steps[:, 0] * CELL_STRIDE + steps[:, 1])
        if fresh := len(self._cells) - len(self.centres):
            self.centres = np.concatenate([self.centres, np.empty((fresh, 2))])
            self.centres[cells] = steps * CELL_M
            self.samples, self.uses = (np.append(n, np.zeros(fresh, int)) for n in (self.samples, self.uses))
            self.nearest = cKDTree(self.centres, balanced_tree=False, compact_nodes=False)
        return cells.astype(np.int64)

    def _entries_for(self, keys: np.ndarray) -> np.ndarray:
        rows = self._entry_rows.insert(keys)
        entries = self._entries = with_room(self._entries, len(self._entry_rows), BLANK)
        entries["cell"][rows], source = np.divmod(keys, CELL_STRIDE)
        entries["receiver"][rows], entries["ap"][rows] = np.divmod(source, RECEIVER_STRIDE)
        return rows

    def _add_readings(
        self,
        samples: np.ndarray,
        readings: np.ndarray,
        stood: np.ndarray,
        heard_in: np.ndarray,
        asked: np.ndarray,
        sign: int = 1,
    ) -> None:
        source = samples["receiver"][readings["sample"]] * RECEIVER_STRIDE + readings["ap"]
        self._add_levels(heard_in * CELL_STRIDE + source, readings["dbm"], sign)
        keys, counts = np.unique(
            (stood[readings["sample"]] * CELL_STRIDE + source)[asked], return_counts=True
        )
        rows = self._entries_for(keys)
        self._entries["answered"][rows] += sign * counts
        for ap in self._old_scans.keys() & np.unique(readings["ap"]).tolist():
            self._excuse_around(ap, heard_in[readings["ap"] == ap])

    def _scans_of(self, keys: np.ndarray, frequency_mhz: int) -> np.ndarray:
        """For each cell, how many of the scans with these keys covered a channel."""
        is_tuned = np.isin(keys % CELL_STRIDE, [ALL_CHANNELS, frequency_mhz])
        return np.bincount(keys[is_tuned] // CELL_STRIDE, minlength=len(self.centres))

    def _excuse_around(self, ap: int, cells: np.ndarray) -> None:
        if len(cells):
            around = self.nearest.query_ball_point(self.centres[np.unique(cells)], EXCUSED_M)
            self._excuse(ap, np.unique(np.concatenate(around)))

    def _excuse(self, ap: int, cells: np.ndarray) -> None:
        """Let the scans from before the AP changed no longer count as silence in these cells."""
        scans = self._old_scans[ap]
        cells = cells[cells < len(scans)].astype(np.int64)
        cells = cells[scans[cells] > 0]
        rows = self._entries_for(cells * CELL_STRIDE + ap)
        self._entries["answered"][rows] += scans[cells]
        scans[cells] = 0

    def _count_uses(self, stood: np.ndarray, cells: np.ndarray, sign: int) -> None:
        judged = cells[cells < len(self._is_real)]
        was_used = self.uses[judged] > 0
        self.samples += sign * np.bincount(stood, minlength=len(self.samples))
        self.uses += sign * np.bincount(cells, minlength=len(self.uses))
        if (was_used != (self.uses[judged] > 0)).any():
            self._is_real, self._searched = np.empty(0, bool), 0

    def _add_levels(self, keys: np.ndarray, levels: np.ndarray, sign: int) -> None:
        if not len(keys):
            return
        order = np.argsort(keys)
        keys, levels = keys[order], levels[order]
        starts = run_starts(keys)
        rows = self._entries_for(keys[starts])
        own = self._entries.take(rows)
        own["count"] += sign * np.diff(starts, append=len(keys))
        own["sum"] += sign * np.add.reduceat(levels, starts)
        own["squares"] += sign * np.add.reduceat(levels**2, starts)
        low, high = np.minimum.reduceat(levels, starts), np.maximum.reduceat(levels, starts)
        if sign > 0:
            own["low"], own["high"] = np.minimum(own["low"], low), np.maximum(own["high"], high)
        else:
            _forget_extremes(own, low, high)
        self._entries[rows] = own

        # New readings may show an earlier one nearby to be a glitch, or to be true after all.
        self._leave_out_glitches(np.setdiff1d(self._leave_out_glitches(rows), rows, assume_unique=True))

    def _leave_out_glitches(self, rows: np.ndarray) -> np.ndarray:
        """Work out these entries' means and variances. Returns them and their neighbours."""
        entries, reached = self._entries, [np.empty(0, int)]
        cells = entries["cell"][rows]
        order = np.argsort(cells, kind="stable")
        for some in np.split(rows[order], run_starts(cells[order])[CELLS_AT_A_TIME::CELLS_AT_A_TIME]):
            if len(some):
                nearby, around = self._neighbours(some)
                entries["mean"][some], entries["variance"][some] = without_glitches(
                    entries.take(nearby), around
                )
                reached.append(nearby[renumbered(around[around != NONE])[0]])
        return np.unique(np.concatenate(reached))

    def _neighbours(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The entries in the cells around these, and (rows, NEIGHBOURS) indexes into those.

        Each entry comes first, and then those of its receiver and AP in the nearest cells, or NONE.
        """
        own = self._entries.take(rows)
        cells, cell_of = np.unique(own["cell"], return_inverse=True)
        _, near = self.nearest.query(self.centres[cells], NEIGHBOURS, distance_upper_bound=NEIGHBOURHOOD_M)
        around, near = np.unique(near, return_inverse=True)
        nearby, in_cell = self._entry_rows.between(around * CELL_STRIDE, (around + 1) * CELL_STRIDE)
        receivers, aps = (self._entries[name][np.append(nearby, rows)] for name in ("receiver", "ap"))
        sources, source_of = renumbered(receivers * (aps.max() + 1) + aps)
        table = np.full((len(around), len(sources)), NONE, np.int32)
        table[in_cell, source_of[: len(nearby)]] = np.arange(len(nearby))
        return nearby, table[near.reshape(-1, NEIGHBOURS)[cell_of], source_of[len(nearby) :, None]]

    def _add_tallies(self, keys: np.ndarray, sign: int) -> None:
        distinct, counts = np.unique(keys, return_counts=True)
        rows = self._tally_rows.insert(distinct)
        self._tallies = with_room(self._tallies, len(self._tally_rows), 0)
        self._tallies["channel"][rows] = distinct % CELL_STRIDE
        self._tallies["scans"][rows] += sign * counts


def _forget_extremes(entries: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    """Readings from `low` to `high` have gone. A lost extreme is told from the rest's spread."""
    count = np.maximum(entries["count"], 1)
    mean = entries["sum"] / count
    spread = np.sqrt(np.maximum(entries["squares"] / count - mean**2, 0))
    entries["low"] = np.where(low.astype(np.float32) <= entries["low"], mean - spread, entries["low"])
    entries["high"] = np.where(high.astype(np.float32) >= entries["high"], mean + spread, entries["high"])
    for name in ("low", "high", "sum", "squares"):
        entries[name][entries["count"] == 0] = BLANK[name]


def _listening(
    cells: np.ndarray, listened: np.ndarray, readings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A key for each scan and channel that it covered; and of each reading, whether it was on one of them."""
    asked = np.zeros(len(readings), bool)
    keys = [np.empty(0, np.int64)]
    for text in set(listened.tolist()):
        scans, channels = listened == text, parse_listened(text)
        if not channels:
            scans[readings["sample"]] = False
            channels = (LOST_LINK,)
        elif channels == "all":
            asked |= scans[readings["sample"]]
            channels = (ALL_CHANNELS,)
        else:
            channels = tuple(mhz for mhz in channels if LOST_LINK < mhz < RECEIVER_STRIDE)
            asked |= scans[readings["sample"]] & np.isin(readings["frequency_mhz"], channels)
        keys.append(np.add.outer(cells[scans] * CELL_STRIDE, np.array(channels, int)).ravel())
    return np.concatenate(keys), asked
