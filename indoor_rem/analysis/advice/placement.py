"""Where APs should go: the fewest new ones, and a moved one wherever that does as well."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from indoor_rem.analysis.advice.cover import Cover, after, shortfall
from indoor_rem.analysis.advice.ground import Ground
from indoor_rem.analysis.advice.places import open_places
from indoor_rem.analysis.advice.step import Gain
from indoor_rem.analysis.forecast import PREDICTABLE, SHIFTS
from indoor_rem.analysis.zones import MIN_ZONE_M2
from indoor_rem.core import AccessPoint, RemError
from indoor_rem.core.arrays import NONE
from indoor_rem.core.grid import SILENT_DBM
from indoor_rem.core.scan import band_of
from indoor_rem.propagation.planned import bands_of
from indoor_rem.propagation.sources import Source

MOST_NEW_APS = 50
WORTHWHILE_SHARE = 0.001  # of the surveyed ground: no AP is advised for less
APART_M = 2.0  # between two advised APs, unless the user's mounts are closer
WEAKEST_SHARE = 0.1  # of the ground, which the APs that were asked for help if none of it fails
MOVE_SHARE = 0.9  # of a new AP's gain, which moving an old one must come to
MOVED_TRIED = 4  # of the nearest devices, and as many of those that would be missed least
MOVES_TRIED = 120  # places, for all the new APs together

Device = Sequence[AccessPoint]


class Placement(NamedTuple):
    floor: int
    position: tuple[float, float]
    moved: Device  # empty for a new AP
    gain: Gain


class _Change(NamedTuple):
    place: int
    moved: Device
    chances: np.ndarray  # (SHIFTS, demands)
    lost: np.ndarray  # what its former place leaves lacking


class Placer:
    def __init__(self, ground: Ground, limits: Mapping[str, float], mounts: np.ndarray | None) -> None:
        """`mounts` has rows of floor, x and y."""
        self._ground, self._mounts = ground, mounts
        self._thresholds = np.array([limits[name] for name in PREDICTABLE if name in limits], np.float32)
        self._nodes = np.arange(len(ground.points))
        self._bands = bands_of(ground.model.radio_map, ground.views[0].network, ground.views[0].band)
        self._places = np.empty((0, 3))
        self._lacking = self._measured_lack(self._thresholds)

    def place(self, count: int | None, movable: Sequence[Device]) -> list[Placement]:
        """Exactly `count` new APs, or else as few changes as meet the requirements."""
        thresholds, lacking = self._thresholds, self._lacking
        if shortfall(lacking) < MIN_ZONE_M2 and count:
            levels = [view.coverage.strongest.values[view.findings.covered] for view in self._ground.views]
            thresholds = np.float32([np.quantile(np.concatenate(levels), WEAKEST_SHARE) + 0.01])
            lacking = self._measured_lack(thresholds)
        if count == 0 or shortfall(lacking) < (0 if count else MIN_ZONE_M2):
            return []
        is_needy = lacking.reshape(-1, len(self._nodes)).any(axis=0)
        self._places = places = open_places(self._ground, is_needy) if self._mounts is None else self._mounts
        chances = self._chances(range(len(places)), np.flatnonzero(is_needy), thresholds)
        apart_m = APART_M if self._mounts is None else 0.0
        conflicts = (cdist(places[:, 1:], places[:, 1:]) <= apart_m) & (places[:, :1] == places[:, 0])
        demands = np.tile(is_needy, len(thresholds))
        cover = Cover(lacking[:, demands], chances, conflicts)
        if count:
            if len(chosen := cover.exactly(count)) < count:
                raise RemError(f"there are places for only {len(chosen)} new APs, and --add asks for {count}")
        else:
            worthwhile_m2 = max(MIN_ZONE_M2, WORTHWHILE_SHARE * self._ground.areas.sum())
            chosen = cover.fewest(MIN_ZONE_M2, worthwhile_m2, MOST_NEW_APS)
        changes = [self._change(place) for place in chosen]
        if changes and movable and not count:
            for index in range(len(changes)):
                others = changes[:index] + changes[index + 1 :]
                gains = chances @ self._left(others)[:, demands].sum(axis=0)
                gains[conflicts[[other.place for other in others]].any(axis=0)] = -1
                rivals = np.flatnonzero(gains >= MOVE_SHARE * gains[changes[index].place])
                rivals = rivals[:: 1 + len(rivals) * len(changes) // MOVES_TRIED]
                changes[index] = self._as_move(changes[index], others, movable, rivals) or changes[index]
        return [self._placement(change, changes[:index]) for index, change in enumerate(changes)]

    def _measured_lack(self, thresholds: np.ndarray) -> np.ndarray:
        """The first threshold is for the strongest AP, and any other for the second."""
        one, two = [], []
        for index, threshold in enumerate(thresholds):
            for view in self._ground.views:
                areas = self._ground.lattices[view.floor].areas
                none = view.coverage.strongest.values < threshold
                one.append(areas((view.coverage.second.values < threshold) & ~none if index else none))
                two.append(areas(none & bool(index)))
        return np.array([np.concatenate(one), np.concatenate(two)], np.float32)

    def _scores(
        self, places: Sequence[int], nodes: np.ndarray, thresholds: np.ndarray, moved: Device
    ) -> np.ndarray:
        """(places, demands): by how many deviations the level is over the threshold."""
        model, shown = self._ground.model, self._ground.views[0].coverage.bssids
        kinds = {(band_of(ap.frequency_mhz), model.device_of[ap.bssid]) for ap in moved if ap.bssid in shown}
        radios = [
            [
                Source(int(floor), x, y, *kind)
                for kind in sorted(kinds) or [(band, NONE) for band in self._bands]
            ]
            for floor, x, y in self._places[places].tolist()
        ]
        dbm, deviations = self._ground.predicted(radios, nodes, thresholds.min())
        dbm[dbm <= SILENT_DBM] = -np.inf
        return np.hstack([(dbm - threshold) / deviations for threshold in thresholds])

    def _chances(self, places: Sequence[int], nodes: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        return ndtr(self._scores(places, nodes, thresholds, ()))

    def _change(self, place: int, moved: Device = (), lost: np.ndarray | None = None) -> _Change:
        chances = ndtr(self._scores([place], self._nodes, self._thresholds, moved) + SHIFTS)
        return _Change(place, moved, chances, np.zeros_like(self._lacking) if lost is None else lost)

    def _left(self, changes: Sequence[_Change], shift: int = 0, likeliest: bool = False) -> np.ndarray:
        lacking = self._lacking + sum(change.lost for change in changes)
        return after(lacking, (c.chances[0] >= 0.5 if likeliest else c.chances[shift] for c in changes))

    def _as_move(
        self, new: _Change, others: list[_Change], movable: Sequence[Device], rivals: np.ndarray
    ) -> _Change | None:
        """The move to one of the `rivals` that best replaces a new AP, if one does about as well."""
        busy = [other.moved for other in others if other.moved]
        devices = [d for d in movable if d[0].floor == self._places[new.place, 0] and d not in busy]
        if not devices or not len(rivals):
            return None
        losses = self._losses(devices, [other for other in others if other.moved])
        metres = cdist([device[0].position for device in devices], self._places[[new.place], 1:])[:, 0]
        tried = np.union1d(*(np.argsort(key)[:MOVED_TRIED] for key in (metres, list(map(shortfall, losses)))))
        devices, losses = [devices[n] for n in tried], [losses[n] for n in tried]
        chances = self._chances(rivals.tolist(), self._nodes, self._thresholds)
        left, still_lost = (
            self._left(others),
            [after(lost, (o.chances[0] for o in others)) for lost in losses],
        )
        net = np.array([chances @ (left + lost).sum(axis=0) - shortfall(lost) for lost in still_lost])
        device, rival = np.unravel_index(net.argmax(), net.shape)
        move = self._change(int(rivals[rival]), devices[device], losses[device])
        gain_new, gain_move = (shortfall(left) - shortfall(self._left([*others, c])) for c in (new, move))
        with_new, with_move = (shortfall(self._left([*others, c], likeliest=True)) for c in (new, move))
        return (
            move if gain_move >= MOVE_SHARE * gain_new and with_move <= max(with_new, MIN_ZONE_M2) else None
        )

    @cached_property
    def _reaches(self) -> dict[int, np.ndarray]:
        """For each of the network's devices, the demands whose threshold it was measured to reach."""
        ground, reaches = self._ground, dict[int, np.ndarray]()
        shown = set(ground.views[0].coverage.bssids)
        for ap, dbm in zip(ground.radios, ground.measured, strict=True):
            if ap.bssid in shown:
                device = ground.model.device_of[ap.bssid]
                reaches[device] = reaches.get(device, False) | (dbm >= self._thresholds[:, None]).ravel()
        return reaches

    def _losses(self, devices: Sequence[Device], moves: Sequence[_Change]) -> list[np.ndarray]:
        """What would be lacking besides, on any floor, without each of these, once `moves` are made."""
        ground, device_of, reaches = self._ground, self._ground.model.device_of, dict(self._reaches)
        for move in moves:
            reaches.pop(device_of[move.moved[0].bssid], None)
        needed = np.repeat(np.arange(len(self._thresholds)) + 1, len(self._nodes))
        one, two = self._lacking + sum(move.lost for move in moves)
        met = np.tile(np.float32(ground.areas), len(self._thresholds)) - one - two
        # Ground that just had enough becomes one AP short, and what was one short of two becomes two short.
        loss = np.array([met - one * (needed > 1), one * (needed > 1)]) * (sum(reaches.values()) <= needed)
        return [loss * reaches.get(device_of[device[0].bssid], 0) for device in devices]

    def _placement(self, change: _Change, earlier: list[_Change]) -> Placement:
        """Ground that it helps toward two requirements counts once."""
        gains = []
        for shift in range(len(SHIFTS)):
            helped = [1, 2] @ (self._left(earlier, shift) - self._left([*earlier, change], shift))
            helped = helped.reshape(len(self._thresholds), -1)
            gains.append(float(helped.clip(0).max(axis=0).sum() + helped.clip(max=0).min(axis=0).sum()))
        floor, x, y = self._places[change.place].tolist()
        return Placement(int(floor), (x, y), change.moved, Gain(gains[0], min(gains), max(gains)))
