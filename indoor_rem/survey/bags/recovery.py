"""Samples that a recorder dropped, made again from the scans that it did record."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from indoor_rem.core import Sample
from indoor_rem.core.runs import is_adrift


class Gap(NamedTuple):
    before: Sample
    after: Sample


def gaps_in(samples: Iterable[Sample]) -> list[Gap]:
    runs = defaultdict(list)
    for sample in samples:
        if sample.scan.stamp is not None and not is_adrift(sample.run):
            runs[sample.scan.receiver, sample.run].append(sample)
    ordered = (sorted(run, key=lambda sample: sample.seq) for run in runs.values())
    return [Gap(*pair) for run in ordered for pair in pairwise(run) if pair[1].seq > pair[0].seq + 1]


def fill(gaps: Sequence[Gap], paired: Iterable[Sample]) -> Iterator[Sample]:
    """Those of the scans, paired afresh, that fall in the gaps.

    A gap with more scans than it lacks samples holds some that were dropped on purpose, and stays open.
    """
    starts, ends = (sorted(map(_stamp, side)) for side in zip(*gaps, strict=True))
    in_gaps = (
        each for each in paired if bisect_left(starts, _stamp(each)) > bisect_right(ends, _stamp(each))
    )
    ordered = sorted(in_gaps, key=_stamp)
    for before, after in gaps:
        start, stop = (
            bisect_right(ordered, _stamp(before), key=_stamp),
            bisect_left(ordered, _stamp(after), key=_stamp),
        )
        found = [sample for sample in ordered[start:stop] if sample.scan.receiver == before.scan.receiver]
        if len(found) < after.seq - before.seq and before.floor == after.floor:
            for seq, sample in enumerate((each for each in found if not is_adrift(each.run)), before.seq + 1):
                yield sample._replace(run=before.run, seq=seq, floor=before.floor)


def _stamp(sample: Sample) -> float:
    return sample.scan.stamp or 0.0
