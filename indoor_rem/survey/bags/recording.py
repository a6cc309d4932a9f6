"""The part of a bag that concerns a survey, gathered in one pass."""

import json
import logging
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeVar

import lz4.block

from indoor_rem.core import FloorPlan, RemError
from indoor_rem.core.run_map import RunMap
from indoor_rem.core.text import printable
from indoor_rem.messages.grids import read_floor_plan
from indoor_rem.messages.poses import POSE_TYPES
from indoor_rem.poses.transforms import Transform
from indoor_rem.survey.bags import cdr
from indoor_rem.survey.bags.settings import MAP, MAP_LABEL, ORIGINAL, SAMPLE, SCAN
from indoor_rem.survey.bags.storage import Storage, Topic

log = logging.getLogger(__name__)

T = TypeVar("T")

POSES = {name.replace("/", "/msg/") for name in POSE_TYPES.values()}
KEPT_PLANS = 8
CLOCK_JUMP_S = 2.0
MAP_EVERY_S = 30.0  # SLAM publishes megabytes a second; the last map of each such span is kept


class Recording:
    """Times are seconds on the recorder's clock, made steady where that jumped back."""

    def __init__(self, path: Path, scan_topic: str = "") -> None:
        self.path = path
        self.messages: dict[Topic, list[tuple[float, bytes]]] = defaultdict(list)
        self._labelled_maps: list[tuple[bytes, bytes]] = []
        self._transforms: dict[Topic, list[tuple[float, Transform]]] = {}
        endings = {
            cdr.DIAGNOSTICS: (SCAN, SAMPLE, ORIGINAL, scan_topic or SCAN),
            cdr.GRID: (MAP,),
            cdr.TF: ("/tf", "/tf_static"),
            cdr.TEXT: (MAP_LABEL,),
            **dict.fromkeys(POSES, ("",)),
        }
        storage = Storage(path, lambda topic: topic.name.endswith(endings.get(topic.type, ())))
        self._plans: dict[tuple[bytes, str], FloorPlan | None] = {}  # so that runs share one map
        self._gather(storage)
        self.topics = sorted(storage.topics)

    def named(self, ending: str, *types: str) -> list[Topic]:
        """The topics that have messages, in any namespace."""
        return sorted(t for t in self.messages if t.type in types and t.name.endswith(ending))

    def nearest(self, namespace: str, name: str, *types: str) -> Topic | None:
        """The topic of that name in the namespace, or else in the closest one above it."""
        above = [t for t in self.named(name, *types) if f"{namespace}/".startswith(t.name[: 1 - len(name)])]
        return max(above, key=lambda topic: len(topic.name), default=None)

    def read(self, topic: Topic | None, convert: Callable[[Any], T]) -> Iterator[tuple[float, T]]:
        """Each message as `convert` gives it. Malformed ones are counted and left out."""
        return self._each(topic, lambda data, kind: convert(cdr.decode(data, kind)))

    def first_message(self, topic: Topic) -> bytes:
        return _unpacked(self.messages[topic][0][1], topic)

    def other_type(self, name: str, *types: str) -> str:
        """A sentence on a topic of that name that is of none of these types; "" if there is none."""
        for topic in self.topics:
            if topic.name.endswith("/" + name.lstrip("/")) and topic.type not in types:
                kind, needed = (
                    topic.type.replace("/msg/", "/"),
                    " or ".join(sorted(t.rpartition("/")[2] for t in types)),
                )
                return f"{self.path} has {topic.name}, but its type is {kind}, where {needed} is needed"
        return ""

    def transforms(self, topic: Topic | None) -> list[tuple[float, Transform]]:
        if topic is None:
            return []
        if topic not in self._transforms:
            static = topic.name.endswith("_static")
            messages = self._each(topic, lambda data, _: cdr.decode_transforms(data, static))
            self._transforms[topic] = [(time, each) for time, several in messages for each in several]
        return self._transforms[topic]

    def slam_map(self, namespace: str, frame: str, start: float, end: float) -> FloorPlan | None:
        """Of a run between those times, from the maps in that frame. Before the first, the first counts."""
        topic = self.nearest(namespace, MAP, cdr.GRID)
        if topic is None:
            return None
        times, maps = zip(*self.messages[topic], strict=True)
        first, last = (max(bisect_right(times, time) - 1, 0) for time in (start, end))
        run_map = RunMap()
        for data in maps[min(first + 1, last) : last + 1]:  # the one before may be of the floor before
            if plan := self._plan(data, frame):
                run_map.offer(plan)
        return run_map.plan

    def labelled_maps(self) -> dict[tuple[str, int], FloorPlan]:
        plans = {}
        for label, data in self._labelled_maps:
            try:
                run, floor = json.loads(cdr.decode(label, cdr.TEXT).data)
                key = printable(str(run)), int(floor)
            except (ValueError, TypeError):
                raise RemError(f"{self.path}: a message on {MAP_LABEL} is not [run, floor]") from None
            if plan := self._plan(data):
                plans[key] = plan
        return plans

    def lacks(self, what: str) -> RemError:
        """The error for a bag that cannot give a survey, with all that it does have."""
        topics = ", ".join(f"{name} ({kind.rpartition('/')[2]})" for name, kind in self.topics)
        edges = {(t.parent, t.child) for topic in self.named("", cdr.TF) for _, t in self.transforms(topic)}
        frames = ", ".join(f"{parent} → {child}" for parent, child in sorted(edges))
        return RemError(
            f"{self.path} has {what}. Its topics: {topics or 'none'}. Its frames: {frames or 'none'}"
        )

    def _gather(self, storage: Storage) -> None:
        first, offset, newest = None, 0.0, 0.0
        latest: dict[Topic, float] = {}
        last_map = b""
        for topic, nanoseconds, data in storage:
            first = nanoseconds if first is None else first
            time = (nanoseconds - first) / 1e9 + offset
            if time < latest.get(topic, time) - CLOCK_JUMP_S:
                offset, time = offset + newest - time, newest
            latest[topic], newest = time, max(time, newest)
            kept = self.messages[topic]
            if topic.type == cdr.GRID:
                last_map = data
                has_grown = len(kept) > 1 and len(data) >= len(kept[-1][1])
                if has_grown and kept[-1][0] // MAP_EVERY_S == time // MAP_EVERY_S:
                    kept.pop()
            elif topic.type == cdr.TEXT:
                self._labelled_maps.append((data, last_map))
            # The scans are most of what is kept, and shrink to a quarter.
            kept.append((time, lz4.block.compress(data) if topic.type == cdr.DIAGNOSTICS else data))
        for kept in self.messages.values():
            kept.sort(key=itemgetter(0))

    def _each(self, topic: Topic | None, parse: Callable[[bytes, str], T]) -> Iterator[tuple[float, T]]:
        if topic is None:
            return
        faults: Counter[str] = Counter()
        for time, data in self.messages[topic]:
            try:
                yield time, parse(_unpacked(data, topic), topic.type)
            except RemError as error:
                faults[str(error)] += 1
        if faults:
            example = printable(faults.most_common(1)[0][0])
            log.warning("%s: left out %d malformed on %s: %s", self.path, faults.total(), topic.name, example)

    def _plan(self, data: bytes, frame: str = "") -> FloorPlan | None:
        if (data, frame) not in self._plans:
            self._plans = dict([*self._plans.items()][-KEPT_PLANS:]) | {
                (data, frame): self._decoded(data, frame)
            }
        return self._plans[data, frame]

    def _decoded(self, data: bytes, frame: str) -> FloorPlan | None:
        try:
            grid = cdr.decode(data, cdr.GRID)
            return read_floor_plan(grid) if (grid.header.frame_id or frame).endswith(frame) else None
        except RemError as error:
            log.warning("%s: its SLAM map is left out: %s", self.path, error)
            return None


def _unpacked(data: bytes, topic: Topic) -> bytes:
    return lz4.block.decompress(data) if topic.type == cdr.DIAGNOSTICS else data
