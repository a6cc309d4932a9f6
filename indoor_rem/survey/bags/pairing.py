"""Finds a robot's poses in a bag, and feeds them with its scans to the Pairer, as pose_sync does live."""

import heapq
import logging
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import NamedTuple

from indoor_rem.core import Measurement, RemError, Sample
from indoor_rem.messages.poses import OWN_TF_TOPIC, read_pose_transform, read_spread
from indoor_rem.poses.pairing import EXPLANATIONS, Pairer, PairingSettings
from indoor_rem.poses.transforms import Transform, TransformHistory
from indoor_rem.survey.bags import cdr
from indoor_rem.survey.bags.recording import POSES, Recording
from indoor_rem.survey.bags.settings import BagSettings
from indoor_rem.survey.bags.storage import Topic

log = logging.getLogger(__name__)

DRAIN_EVERY_S = 20.0  # large batches are much faster

Timed = list[tuple[float, Transform]]


class ScanOnFloor(NamedTuple):
    scan: Measurement
    floor: int | None = None


class Poses(NamedTuple):
    """One robot's, each with the time at which it arrived."""

    frames: PairingSettings
    transforms: Timed
    amcl_spreads: Sequence[tuple[float, float]] = ()


def find_poses(
    bag: Recording, namespace: str, settings: BagSettings, other: Recording | None = None
) -> Poses:
    """With `other`, its transforms replace the bag's own, and stamps stand in for times of arrival."""
    source = other or bag
    if any(name in (f"{namespace}/{OWN_TF_TOPIC}", f"/{OWN_TF_TOPIC}") for name, _ in source.topics):
        raise source.lacks(
            "only poses that rem_localizer estimated from Wi-Fi, which a survey cannot rest on"
        )
    transforms = _tf(bag, namespace)
    if other:
        old_map = _named_frames(settings.pairing, namespace, _tree(transforms).frames).map_frame
        # A bag recorded while this one played holds its old corrections too, among the new ones.
        echoes = {t for _, t in transforms if t.parent == old_map}
        theirs = [(time, t) for time, t in _tf(other, namespace) if t not in echoes]
        replaced = {transform.child for _, transform in theirs}
        ours = [(time, t) for time, t in transforms if t.child not in replaced and t.parent != old_map]
        transforms = ours + theirs
    poses = _connect(source, namespace, settings, transforms)
    if poses is None:
        frames = settings.pairing
        route = f"{frames.map_frame} to {frames.base_frame or 'base_footprint or base_link'}"
        raise source.lacks(f"no poses from {route} (see --map-frame, --base-frame and --pose-topic)")
    if other:  # the two recorders' clocks have nothing to do with each other
        return poses._replace(transforms=[(t.stamp or 0.0, t) for _, t in poses.transforms])
    amcl = bag.nearest(namespace, "/amcl_pose", "geometry_msgs/msg/PoseWithCovarianceStamped")
    return poses._replace(amcl_spreads=list(bag.read(amcl, read_spread)))


def find_odometry(bag: Recording, namespace: str, settings: BagSettings) -> Poses | None:
    """Poses whose map is the odometry frame itself."""
    frames = replace(settings.pairing, map_frame=settings.pairing.odom_frame)
    return _connect(bag, namespace, BagSettings(frames), _tf(bag, namespace))


def pair(
    scans: Iterable[tuple[float, ScanOnFloor]], poses: Poses, run: str = "", dropped: Counter | None = None
) -> Iterator[Sample]:
    """Scans come in order of arrival. Each sample holds the very Scan that it was given.

    `dropped` is left with the count of the others, by cause.
    """
    pairer = Pairer(poses.frames, run)
    pairer.amcl_converged = False if poses.amcl_spreads else None
    static = [(-math.inf, t) for _, t in poses.transforms if t.stamp is None]
    moving = [event for event in poses.transforms if event[1].stamp is not None]
    events = sorted([*static, *poses.amcl_spreads, *moving], key=itemgetter(0))
    drained = -math.inf
    for now, event in heapq.merge(events, scans, key=itemgetter(0)):
        if isinstance(event, Transform):
            pairer.add_transform(event)
        elif isinstance(event, ScanOnFloor):
            pairer.add_scan(event.scan, now, event.floor)
        else:
            pairer.add_amcl_spread(event)  # type: ignore[arg-type]
        if now >= drained + DRAIN_EVERY_S:
            yield from pairer.drain(now)
            drained = now
    yield from pairer.flush()
    if dropped is not None:
        dropped.update(pairer.dropped)


def describe_drops(dropped: Counter) -> str:
    return "; ".join(f"{count} as {EXPLANATIONS[why]}" for why, count in dropped.most_common())


def _tf(bag: Recording, namespace: str) -> Timed:
    static, moving = (bag.transforms(bag.nearest(namespace, name, cdr.TF)) for name in ("/tf_static", "/tf"))
    return static + moving


def _tree(transforms: Timed) -> TransformHistory:
    tree = TransformHistory()
    for transform in {t.child: t for _, t in transforms}.values():
        tree.add(transform)
    return tree


def _named_frames(wanted: PairingSettings, namespace: str, frames: list[str]) -> PairingSettings:
    """Robots that share /tf put their namespace before their frames."""

    def find(*names: str) -> str:
        spellings = [f"{namespace}/{name}"[1:] for name in names] + list(names)
        return next((name for name in spellings if name in frames), names[-1])

    base = find(wanted.base_frame) if wanted.base_frame else find("base_footprint", "base_link")
    return replace(
        wanted, map_frame=find(wanted.map_frame), odom_frame=find(wanted.odom_frame), base_frame=base
    )


def _connect(bag: Recording, namespace: str, settings: BagSettings, transforms: Timed) -> Poses | None:
    """The transforms from the map to the robot: tf alone, or else with the busiest pose topic that helps."""
    topics: list[Topic | None]
    if settings.pose_topic:
        topics = [bag.nearest(namespace, "/" + settings.pose_topic.lstrip("/"), *POSES)]
        if topics == [None]:
            if foreign := bag.other_type(settings.pose_topic, *POSES):
                raise RemError(foreign)
            raise bag.lacks(f"no Odometry or Pose messages on {settings.pose_topic}")
    else:
        # Goals, initial poses and our own estimates are poses too, but not where the robot was.
        near = [t for t in bag.named("", *POSES) if t.name.startswith(f"{namespace}/")]
        near = [t for t in near if not t.name.endswith(("/rem/pose", "/goal_pose", "/initialpose"))]
        topics = [None, *sorted(near, key=lambda topic: -len(bag.messages[topic]))]
    known = _tree(transforms).frames
    for topic in topics:
        base = _named_frames(settings.pairing, namespace, known).base_frame
        extra = list(bag.read(topic, lambda message, base=base: read_pose_transform(message, base)))  # type: ignore[misc]
        candidates = (
            [event for event in transforms if event[1].child != base] + extra if extra else transforms
        )
        tree = _tree(candidates)
        frames = replace(_named_frames(settings.pairing, namespace, tree.frames), base_frame=base)
        if tree.chain(frames.map_frame, base):
            if topic and not settings.pose_topic:
                log.info("%s: the poses are taken from %s", bag.path, topic.name)
            needed = {*tree.ancestry(base), *tree.ancestry(frames.map_frame)}
            return Poses(frames, [event for event in candidates if event[1].child in needed])
    return None
