"""The site's own model: what an AP would give from a place where none has been."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np
from scipy.special import ndtr

from indoor_rem.core import AccessPoint, RemError
from indoor_rem.core.grid import SILENT_DBM, cell_keys
from indoor_rem.mapping.estimate import UNSEEN_M, UNSEEN_VARIANCE
from indoor_rem.mapping.path_loss import STRONGEST_DBM
from indoor_rem.mapping.radio_map import Prediction, RadioMap
from indoor_rem.propagation.floor import Features, Floor, means_by
from indoor_rem.propagation.process import Process, Rays
from indoor_rem.propagation.sources import Source, placed_devices, sources_of

MIN_SPOTS = 8  # at which a source must have been heard
POOLS_M = (2.0, 2.5, 3.0, 3.5, 4.0)  # rays are pooled in the finest of these that leaves few enough
MAX_RAYS = 2000  # of one process; a larger site has one for each block that a source stands in
LOCAL_RAYS, BLOCK_M = 1200, 40.0
LONGEST_M = 90.0  # of a ray that is learned from
REACH_MARGIN, REACH_M = 1.3, (20.0, 60.0)  # over the longest rays of some level, and within what range
OTHER_FLOOR_M = 1000.0
USUAL_ERROR_DB, USUAL_DEVICES = 8.0, 1.0  # before any AP is held out, and how many that counts for
# A receiver hears half the time at the level that this share of its heard spots fall below, if that is faint.
FAINTEST_SHARE, DEAFEST_DBM = 0.01, -80.0
UNDERSHOOT_DB = 3.0  # and sometimes this much lower
BEYOND_DB = 30.0  # lost over a tenfold distance, beyond the longest ray that was heard
SAMPLED = 200  # spots, for what needs only a few


class SiteModel:
    def __init__(self, radio_map: RadioMap, network: str | None = None) -> None:
        """A new AP is taken to be as loud as those of `network`."""
        self.radio_map, self._network = radio_map, network
        self.placed = placed_devices(radio_map)
        self.device_of = {ap.bssid: number for number, device in enumerate(self.placed) for ap in device}
        sources = sources_of(radio_map, self.placed, network)
        self._floors = {floor: Floor(radio_map, floor, sources) for floor in radio_map.floors}
        self._heard = [
            (source, column, spots)
            for floor in self._floors.values()
            for column, source in enumerate(floor.sources)
            if len(spots := _heard_at(floor, column)) >= MIN_SPOTS
        ]
        self.sources = [source for source, _, _ in self._heard]
        rays = [(s, self._floors[s.floor], column, at) for s, column, at in self._heard]
        self._lengths = np.concatenate([[], *(np.hypot(*(f.spots[at] - s.place).T) for s, f, _, at in rays)])
        self._levels = np.concatenate([[], *(f.dbm[at, column] for _, f, column, at in rays)])
        self._bands = np.repeat([s.band for s in self.sources], [len(at) for *_, at in self._heard] or 0)
        self._processes: dict[tuple, Process] = {}
        self._pooled: dict[int, Rays] = {}
        self._variances: dict | None = None

    @property
    def devices(self) -> int:
        """How many it has learned from."""
        return len({source.device for source in self.sources})

    def is_foreign(self, ap: AccessPoint) -> bool:
        return self._network not in (None, ap.ssid)

    def reach_m(self, dbm: float) -> float:
        """How far a new AP could give that level, to judge by the surveyed ones."""
        metres = self._lengths[self._levels >= dbm]
        return float(np.clip(REACH_MARGIN * np.quantile(metres, 0.999) if len(metres) else 0, *REACH_M))

    def levels(self, sources: Sequence[Source], points: np.ndarray, reach_m: float = math.inf) -> np.ndarray:
        """(sources, points) in dBm, all on one floor. Beyond `reach_m` they are SILENT_DBM."""
        self._require_sources()
        floor = self._floors[sources[0].floor]
        dbm = np.full((len(sources), len(points)), SILENT_DBM, np.float32)
        blocks = defaultdict(list)
        for row, source in enumerate(sources):
            blocks[self._block(source)].append(row)
        for block, rows in blocks.items():
            process = self._process(block)
            reached = np.array([np.hypot(*(points - sources[row].place).T) <= reach_m for row in rows])
            near = np.flatnonzero(reached.any(axis=0))
            if not len(near):
                continue
            fingerprints = floor.fingerprints(points[near])
            smooth = process.smooth_part([sources[row] for row in rows], points[near])
            # A device's radios share their rays.
            for _, radios in groupby(enumerate(rows), lambda pair: sources[pair[1]]._replace(band="")):
                features = None
                for index, row in radios:
                    own = near[is_own := reached[index, near]]
                    if len(own):
                        features = features or floor.features(sources[row], points[own], fingerprints[is_own])
                        dbm[row, own] = smooth[index, is_own] + process.path_part(sources[row], features)
        return np.clip(dbm, SILENT_DBM + (reach_m == math.inf), STRONGEST_DBM)

    def deviations(self, sources: Sequence[Source], points: np.ndarray) -> np.ndarray:
        """In dB, of the true mean level about `levels`. It grows where either end is off the survey."""
        floor = self._floors[sources[0].floor]
        starts = floor.gaps(np.array([source.place for source in sources]))
        gaps = np.hypot(floor.gaps(points), starts[:, None], dtype=np.float32)
        return np.sqrt(self.error_db**2 + UNSEEN_VARIANCE * gaps**2 / (gaps**2 + UNSEEN_M**2))

    @cached_property
    def error_db(self) -> float:
        """The RMS error of predicting each surveyed device from the others, with caution if they are few."""
        process = self._process(self._central_block)
        devices = len(np.unique(process.devices))
        squared = devices * np.mean(process.held_out_errors**2) + USUAL_DEVICES * USUAL_ERROR_DB**2
        return math.sqrt(squared / (devices + USUAL_DEVICES))

    def predict(self, source: Source, points: np.ndarray, floor: int) -> Prediction:
        """As `RadioMap.predict`, with one column."""
        if floor != source.floor:
            return self._through_floors(source, len(points), floor)
        parts = np.array_split(points, 1 + len(points) // 10_000)
        dbm = np.concatenate([self.levels([source], part)[0] for part in parts])
        std = np.sqrt(self.deviations([source], points)[0] ** 2 + self._reading_variance)
        levels = self._levels[self._bands == source.band] if source.band in self._bands else self._levels
        faintest_dbm = min(np.quantile(levels, FAINTEST_SHARE), DEAFEST_DBM)
        # The model has seen only rays that were heard, so it cannot tell how faint longer ones are.
        beyond = np.maximum(np.hypot(*(points - source.place).T) / max(self._lengths.max(), 1), 1)
        heard = ndtr((dbm - BEYOND_DB * np.log10(beyond) - faintest_dbm) / std)
        # What is heard is the upper part of the distribution: the mean of a truncated normal.
        margin = (dbm - faintest_dbm + UNDERSHOOT_DB) / std
        dbm = dbm + std * np.exp(-(margin**2) / 2) / (math.sqrt(math.tau) * ndtr(margin))
        return Prediction(dbm[:, None], std[:, None], heard[:, None])

    @cached_property
    def _reading_variance(self) -> float:
        """Of one reading about a place's mean: about half of the map's, the rest being its own error."""
        variances = []
        for floor, own in groupby(self.sources, lambda source: source.floor):
            known = self._sampled(floor, list(own))
            variances.append(known.std[known.heard >= min(known.heard.max(), 0.5)] ** 2)
        return float(np.median(np.concatenate(variances))) / 2

    def _sampled(self, floor: int, sources: Sequence[Source]) -> Prediction:
        spots = self._floors[floor].spots
        return self.radio_map.predict(spots[:: 1 + len(spots) // SAMPLED], floor, [s.bssid for s in sources])

    def _through_floors(self, source: Source, points: int, floor: int) -> Prediction:
        """Floors share no frame, so this is only how APs that many floors away are heard there at large."""
        self._require_sources()
        apart = abs(source.floor - floor)
        peers = [other for other in self.sources if abs(other.floor - floor) == apart]
        answer = SILENT_DBM + 1, 2 * USUAL_ERROR_DB, 0.5
        if peers:
            dbm, std, heard = self._sampled(floor, peers)
            mean = np.average(dbm, weights=heard + 1e-6)
            answer = mean, np.sqrt(np.average((dbm - mean) ** 2 + std**2, weights=heard + 1e-6)), heard.mean()
        return Prediction(*(np.full((points, 1), value) for value in answer))

    def _require_sources(self) -> None:
        if not self.sources:
            raise RemError(
                "the survey places no AP, so there is nothing to learn the building's losses from; "
                "drive closer to one, or give positions with --ap-positions"
            )

    @cached_property
    def _pooling(self) -> tuple[list[np.ndarray], int]:
        """For each source, the pool of each spot that heard it; and how many pools there are in all."""
        for side_m in POOLS_M:
            pools = [
                np.unique(cell_keys(self._floors[source.floor].spots[spots], side_m), return_inverse=True)[1]
                for source, _, spots in self._heard
            ]
            if (count := sum(int(each.max()) + 1 for each in pools)) <= MAX_RAYS:
                break
        return pools, count

    def _block(self, source: Source) -> tuple:
        if self._pooling[1] <= MAX_RAYS:
            return ()
        return source.floor, math.floor(source.x / BLOCK_M), math.floor(source.y / BLOCK_M)

    @cached_property
    def _central_block(self) -> tuple:
        """The one with the most sources. The variances and the error are fitted there."""
        blocks = [self._block(source) for source in self.sources]
        return max(blocks, key=blocks.count)

    def _process(self, block: tuple) -> Process:
        if block not in self._processes:
            variances = None if block == self._central_block else self._process(self._central_block).variances
            self._processes[block] = Process(list(self._rays_of(block)), self._floors, variances)
        return self._processes[block]

    def _rays_of(self, block: tuple) -> Iterator[Rays]:
        """All, or those of the sources in and around a block, thinned evenly. The shorter are kept more."""
        if not block:
            yield from map(self._rays, range(len(self.sources)))
            return
        centre = (np.array(block[1:]) + 0.5) * BLOCK_M
        away = np.array(
            [np.abs(s.place - centre).max() if s.floor == block[0] else OTHER_FLOOR_M for s in self.sources]
        )
        chosen = np.argsort(away, kind="stable")[: np.clip(np.sum(away < 0.75 * BLOCK_M), 12, 60)]
        random = np.random.default_rng(0)
        for rays in map(self._rays, sorted(chosen)):
            order = np.argsort(np.hypot(*(rays.ends - rays.source.place).T) * random.random(len(rays.dbm)))
            kept = order[: LOCAL_RAYS // len(chosen)]
            features = Features(*(table[kept] for table in rays.features))
            yield Rays(rays.source, rays.ends[kept], rays.dbm[kept], features)

    def _rays(self, index: int) -> Rays:
        if index not in self._pooled:
            source, column, spots = self._heard[index]
            floor = self._floors[source.floor]
            means = means_by(self._pooling[0][index], floor.counts[spots, column]).astype(np.float32)
            places = floor.spots[spots]
            features = floor.features(source, places, floor.fingerprints(places))
            ends = source.place + means @ (places - source.place)
            pooled = Features(*(means @ table for table in features))
            self._pooled[index] = Rays(source, ends, means @ floor.dbm[spots, column], pooled)
        return self._pooled[index]


def _heard_at(floor: Floor, column: int) -> np.ndarray:
    metres = np.hypot(*(floor.spots - floor.sources[column].place).T)
    return np.flatnonzero((floor.counts[:, column] > 0) & (metres <= LONGEST_M))
