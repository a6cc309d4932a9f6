"""A bag as a survey: the samples that were recorded, or else its scans paired with its poses."""

import gc
import logging
import math
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from indoor_rem.core import FloorPlan, Observation, RemError, Sample, Survey
from indoor_rem.core.pieces import Key
from indoor_rem.core.runs import is_adrift
from indoor_rem.messages.scans import read_labels, read_sample, read_scan
from indoor_rem.survey.bags import cdr
from indoor_rem.survey.bags.floors import with_floors_apart
from indoor_rem.survey.bags.pairing import ScanOnFloor, describe_drops, find_odometry, find_poses, pair
from indoor_rem.survey.bags.recording import Recording
from indoor_rem.survey.bags.recovery import fill, gaps_in
from indoor_rem.survey.bags.settings import AS_RECORDED, ORIGINAL, SAMPLE, SCAN, BagSettings
from indoor_rem.survey.bags.storage import Topic
from indoor_rem.survey.checks import require_motion
from indoor_rem.survey.identity import KEY, PAIRED_OFFLINE
from indoor_rem.survey.readers import ReadOptions

log = logging.getLogger(__name__)


class _Timed(NamedTuple):
    survey: Survey
    times: np.ndarray  # at which each sample was recorded

    @classmethod
    def of(cls, timed: Iterable[tuple[float, Sample]]) -> "_Timed":
        times = []

        def samples() -> Iterator[Sample]:
            for time, sample in timed:
                times.append(time)
                yield sample

        return cls(Survey.from_samples(samples()), np.array(times))


@contextmanager
def _without_collection() -> Iterator[None]:
    """Millions of tuples are made, in no cycle; the collector would spend a fifth of the time on them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collection()
def read_survey(path: Path, options: ReadOptions) -> Survey:
    settings = options.bags
    bag = Recording(path, settings.scan_topic)
    other = Recording(settings.poses_from) if settings.poses_from else None
    originals = [
        _Timed.of(bag.read(topic, read_sample)).survey for topic in bag.named(ORIGINAL, cdr.DIAGNOSTICS)
    ]
    parts: list[tuple[str, _Timed]] = []  # with their namespaces

    for topic in [] if settings.scan_topic else bag.named(SAMPLE, cdr.DIAGNOSTICS):
        namespace, stored = _namespace(topic), _Timed.of(bag.read(topic, read_sample))
        if settings == AS_RECORDED:
            parts.append((namespace, _with_recovered(bag, namespace, stored)))
        else:
            originals.append(stored.survey)
            parts.append((namespace, _posed_again(bag, namespace, stored, settings, other)))

    sampled = {namespace for namespace, part in parts if len(part.survey)}
    known = {key for _, part in parts for key in part.survey.samples[["receiver", "stamp"]].tolist()}
    for topic in (topic for topic in _scan_topics(bag, settings) if _namespace(topic) not in sampled):
        # A fleet's samples may all be on one topic, outside the robots' namespaces.
        if not (
            known and any((scan.receiver, scan.stamp) in known for _, scan in bag.read(topic, read_scan))
        ):
            parts.append((_namespace(topic), _paired(bag, topic, settings, other)))
    if not any(len(part.survey) for _, part in parts):
        raise _no_scans(bag, settings)

    plans = {} if other else bag.labelled_maps()
    plans = plans or {key: plan for part in parts for key, plan in _slam_maps(bag, *part, settings, other)}
    survey = replace(_each_once([part.survey for _, part in parts]), slam_maps=plans)
    if not sampled:
        require_motion(survey, path)
    return _moved_from(survey, _each_once(originals)) if originals else survey


@_without_collection()
def read_scans(path: Path, options: ReadOptions) -> list[Observation]:
    """Every scan, with odometry where the bag has it. No map frame is needed."""
    settings = options.bags
    bag = Recording(path, settings.scan_topic)
    scan_topics, sample_topics = _scan_topics(bag, settings), bag.named(SAMPLE, cdr.DIAGNOSTICS)
    scan_count, sample_count = (sum(len(bag.messages[t]) for t in ts) for ts in (scan_topics, sample_topics))
    if sample_count >= scan_count and not settings.scan_topic:
        observations = _each_once(
            [_Timed.of(bag.read(t, read_sample)).survey for t in sample_topics]
        ).observations()
    else:
        observations = []
        for topic in scan_topics:
            scans = list(bag.read(topic, lambda message: (read_scan(message), read_labels(message)[0])))
            poses = find_odometry(bag, _namespace(topic), settings)
            paired = (
                pair([(time, ScanOnFloor(scan)) for time, (scan, _) in scans], poses) if poses else iter(())
            )
            odometry = {id(sample.scan): sample.odom for sample in paired}
            observations += [
                Observation(scan, odometry.get(id(scan)), f"{topic.name}/{scan.receiver}/{run}")
                for _, (scan, run) in scans
            ]
    if not observations:
        raise _no_scans(bag, settings)
    return observations


def _each_once(parts: list[Survey]) -> Survey:
    whole = parts[0] if len(parts) == 1 else Survey.concatenate(parts)
    firsts = {key: row for row, key in reversed(list(enumerate(whole.samples[KEY].tolist())))}
    return whole if len(firsts) == len(whole) else whole.take(np.sort(list(firsts.values())))


def _moved_from(survey: Survey, originals: Survey) -> Survey:
    rows = {key: row for row, key in enumerate(originals.samples[KEY].tolist())}
    firsts = np.array(
        [rows.get(key, row) for row, key in enumerate(survey.samples[KEY].tolist(), len(originals))]
    )
    return survey.moved_from(
        Survey.concatenate([originals, survey]).take(firsts), placed=firsts < len(originals)
    )


def _slam_maps(
    bag: Recording, namespace: str, part: _Timed, settings: BagSettings, other: Recording | None
) -> Iterator[tuple[Key, FloorPlan]]:
    frame = settings.pairing.map_frame
    finished = other and other.slam_map(namespace, frame, -math.inf, math.inf)
    for key, rows in part.survey.rows_by_run().items():
        if not is_adrift(key[0]) and (
            plan := finished or bag.slam_map(namespace, frame, *part.times[rows[[0, -1]]])
        ):
            yield key, plan


def _with_recovered(bag: Recording, namespace: str, stored: _Timed) -> _Timed:
    """Each recovered sample goes in after the one before it, and takes its time."""
    gaps, topic = gaps_in(Survey(stored.survey.samples)), bag.nearest(namespace, SCAN, cdr.DIAGNOSTICS)
    if not (gaps and topic):
        return stored
    scans = ((time, ScanOnFloor(scan)) for time, scan in bag.read(topic, read_scan))
    try:
        recovered = Survey.from_samples(fill(gaps, pair(scans, find_poses(bag, namespace, AS_RECORDED))))
    except RemError:  # it has no poses, so the gaps stay
        return stored
    missing = sum(after.seq - before.seq - 1 for before, after in gaps)
    log.info(
        "%s lacks %d samples; %d of them were made again from its scans", bag.path, missing, len(recovered)
    )

    rows = {key: row for row, key in enumerate(stored.survey.samples[KEY].tolist())}
    follows = list(range(len(stored.survey)))
    for receiver, run, seq in recovered.samples[KEY].tolist():
        follows.append(rows.setdefault((receiver, run, seq), rows[receiver, run, seq - 1]))
    order = np.argsort(follows, kind="stable")
    return _Timed(Survey.concatenate([stored.survey, recovered]).take(order), stored.times[follows][order])


def _paired(bag: Recording, topic: Topic, settings: BagSettings, other: Recording | None) -> _Timed:
    floors = set()

    def heard(message: Any) -> ScanOnFloor:
        floors.add(floor := read_labels(message)[1])
        return ScanOnFloor(read_scan(message), floor)

    # The same drive gets the same name in any copy of the bag, however that was cut or compressed.
    run = f"{PAIRED_OFFLINE}{zlib.crc32(topic.name.encode() + bag.first_message(topic)):08x}"
    scans = ((time, scan, time) for time, scan in bag.read(topic, heard))
    paired = _Timed.of(_pair(bag, _namespace(topic), scans, settings, other, run))
    return paired if floors != {None} else paired._replace(survey=with_floors_apart(paired.survey, bag.path))


def _posed_again(
    bag: Recording, namespace: str, stored: _Timed, settings: BagSettings, other: Recording | None
) -> _Timed:
    """They keep run, number and floor. One with no new pose goes, as its old one is in another frame."""
    scans = (
        (time, ScanOnFloor(old.scan), (row, old.run, old.seq, old.floor, old.odom))
        for row, (time, old) in enumerate(zip(stored.times.tolist(), stored.survey, strict=True))
    )
    survey, rows = _Timed.of(
        (row, Sample(new.scan, new.pose, new.places, *kept))
        for (row, *kept), new in _pair(bag, namespace, scans, settings, other)
        if not is_adrift(new.run)
    )
    return _Timed(survey.take(np.argsort(rows)), stored.times[np.sort(rows)])


def _pair(
    bag: Recording,
    namespace: str,
    scans: Iterable[tuple[float, ScanOnFloor, Any]],
    settings: BagSettings,
    other: Recording | None,
    run: str = "",
) -> Iterator[tuple[Any, Sample]]:
    """Each scan comes with the time of its arrival and a tag, and each sample with its scan's tag."""
    tags: dict[int, Any] = {}
    total = 0

    def arrivals() -> Iterator[tuple[float, ScanOnFloor]]:
        nonlocal total
        for time, heard, tag in scans:
            tags[id(heard.scan)], total = tag, total + 1  # an id recurs only once its scan is gone
            yield heard.scan.stamp or 0.0 if other else time, heard

    dropped: Counter = Counter()
    poses, paired, is_placed = find_poses(bag, namespace, settings, other), 0, False
    for sample in pair(
        sorted(arrivals(), key=lambda each: each[0]) if other else arrivals(), poses, run, dropped
    ):
        paired, is_placed = paired + 1, is_placed or not is_adrift(sample.run)
        yield tags[id(sample.scan)], sample
    if not is_placed:
        cause = describe_drops(dropped) or "SLAM or AMCL gave no pose in the map near them"
        raise (other or bag).lacks(f"no pose for any of the {total} scans: {cause}")
    if dropped:
        log.warning(
            "%s: found no pose for %d of %d scans: %s",
            bag.path,
            total - paired,
            total,
            describe_drops(dropped),
        )


def _scan_topics(bag: Recording, settings: BagSettings) -> list[Topic]:
    return bag.named("/" + (settings.scan_topic or SCAN).lstrip("/"), cdr.DIAGNOSTICS)


def _no_scans(bag: Recording, settings: BagSettings) -> RemError:
    where = settings.scan_topic or "wifi/scan or wifi/sample, in any namespace (see --scan-topic)"
    if foreign := bag.other_type(settings.scan_topic or SCAN, cdr.DIAGNOSTICS):
        return RemError(
            f"{foreign}; write its levels as a table instead, with the columns t, x, y, bssid and rssi_dbm"
        )
    return bag.lacks(f"no Wi-Fi scans on {where}")


def _namespace(topic: Topic) -> str:
    return topic.name.rpartition("/")[0].removesuffix("/wifi")
