"""A Gaussian process over rays: the level is a sum of terms, each with a variance fitted to the site."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from indoor_rem.core.grid import cell_keys
from indoor_rem.mapping.distances import squared_distances
from indoor_rem.propagation.floor import Features, Floor
from indoor_rem.propagation.sources import Source

# Before any data: dBm at 10 m, and dB for a tenfold distance, half a metre of wall, and so on.
USUAL = np.array([-60.0, -25.0, -3.0, -6.0, -2.0])
PLAIN_VARIANCE = 100.0
FOREIGN_VARIANCES = np.array([16.0, 64.0])  # of the first two, between other APs and the network's
BAND_DB = {"5": -5.0, "6": -6.0}
BAND_LIKENESS = 0.85  # the correlation between what a building does to two bands
CURVES = ("bends", "unlikeness")  # features whose weights the site may find to be small
LOSS_M = {"crossed": (1.0, 3.0), "walls": (2.0,)}  # the lengths over which a square's loss is shared
END_M, PAIR_M, SHADOW_M = 5.0, 20.0, 12.0
LATTICE_M = 3.0  # the smooth terms are worked out this far apart
POINTS_AT_A_TIME = 1000
FIT_ROUNDS, PRIOR_DEGREES = 3, 1.0
# In dB², where the fit starts and what it is drawn toward.
USUAL_VARIANCES = {
    "bends": 3.0,
    "unlikeness": 5.0,
    ("crossed", 1.0): 30.0,
    ("crossed", 3.0): 30.0,
    ("walls", 2.0): 50.0,
    "source": 4.0,
    "ends": 2.0,
    "pair": 4.0,
    "reverse": 2.0,
    "power": 6.0,
    "slope": 5.0,
    "shadow": 6.0,
    "noise": 4.0,
}


class Rays(NamedTuple):
    """Those of one source, each pooled over a few square metres."""

    source: Source
    ends: np.ndarray
    dbm: np.ndarray
    features: Features


class Process:
    def __init__(self, rays: Sequence[Rays], floors: Mapping[int, Floor], variances: dict | None) -> None:
        """`variances` are fitted if none are given."""
        self._floors = floors
        self._sources = [each.source for each in rays]
        self._source_of = np.repeat(np.arange(len(rays)), [len(each.dbm) for each in rays])
        self._floor_of = np.array([source.floor for source in self._sources])[self._source_of]
        self._starts = np.array([source.place for source in self._sources])[self._source_of]
        self._ends = np.vstack([each.ends for each in rays])
        self._plain = np.vstack([each.features.plain for each in rays])
        self._foreign = np.vstack([each.features.plain[:, :2] * each.source.is_foreign for each in rays])
        self._curves = {name: np.vstack([getattr(each.features, name) for each in rays]) for name in CURVES}
        self._squares = {
            (floor, name): sparse.vstack(
                [getattr(r.features, name) for r in rays if r.source.floor == floor], "csr"
            )
            for floor in set(self._floor_of.tolist())
            for name in LOSS_M
        }
        surprise = np.concatenate([each.dbm - usual_dbm(each.source, each.features) for each in rays])
        terms, fixed = dict(self._covariances()), self._plain_covariance()
        self.variances = variances or _fit_variances(terms, fixed, surprise)
        inverse = _inverse(terms, fixed, self.variances)
        self._weights = inverse @ surprise
        self._losses: dict[tuple[int, str, str], np.ndarray] = {}

        # What the other devices alone would have predicted, in closed form.
        self.devices = np.array([source.device for source in self._sources])[self._source_of]
        self.held_out_errors = np.empty(len(surprise))
        for device in np.unique(self.devices):
            own = self.devices == device
            self.held_out_errors[own] = linalg.solve(inverse[np.ix_(own, own)], self._weights[own])

    def _alike(self, source: Source) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each ray: the correlation of its band, and whether it is of that device, and of that radio."""
        band = np.array([other.band == source.band for other in self._sources])
        device = np.array([other.device == source.device for other in self._sources])
        tables = np.where(band, 1, BAND_LIKENESS), device, device & band
        return tuple(table.astype(np.float32)[self._source_of] for table in tables)

    def _plain_covariance(self) -> np.ndarray:
        band = np.array([self._alike(source)[0] for source in self._sources])[self._source_of]
        foreign = self._foreign * FOREIGN_VARIANCES @ self._foreign.T
        return PLAIN_VARIANCE * band * (self._plain @ self._plain.T) + foreign

    def _covariances(self) -> Iterator[tuple[object, np.ndarray]]:
        alike = np.array([self._alike(source) for source in self._sources])
        band, device, radio = (alike[self._source_of, table] for table in range(3))
        same_floor = self._floor_of[:, None] == self._floor_of
        starts, ends, across = (
            np.where(same_floor, np.sqrt(squared_distances(one, other)), np.float32(np.inf))
            for one, other in ((self._starts,) * 2, (self._ends,) * 2, (self._starts, self._ends))
        )
        for name, table in self._curves.items():
            yield name, band * np.float32(table @ table.T)
        for name, lengths in LOSS_M.items():
            for metres in lengths:
                yield (name, metres), band * self._loss_covariance(name, metres)
        yield "source", np.exp(starts / -END_M)
        yield "ends", band * np.exp(ends / -END_M)
        pair = np.exp((starts + ends) / -PAIR_M)
        yield "pair", band * pair
        # A ray loses as much in one direction as in the other.
        yield "reverse", band * (pair + np.exp((across + across.T) / -PAIR_M))
        yield "power", (device + radio) / 2
        yield "slope", radio * np.float32(np.outer(self._plain[:, 1], self._plain[:, 1]))
        yield "shadow", (device + radio) / 2 * np.exp(ends / -SHADOW_M)
        yield "noise", np.eye(len(band), dtype=np.float32)

    def _loss_covariance(self, name: str, metres: float) -> np.ndarray:
        covariance = np.zeros((len(self._ends),) * 2, np.float32)
        for floor in set(self._floor_of.tolist()):
            squares, building = self._squares[floor, name].astype(np.float32), self._floors[floor].building
            used = np.unique(squares.indices[squares.data != 0])
            if len(used):
                rows, felt = self._floor_of == floor, building.smoothed(squares, metres)[:, used]
                covariance[np.ix_(rows, rows)] = squares[:, used] @ felt.T.toarray(order="C")
        return covariance

    def _nearness(self, floor: int, points: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each (points, rays): the correlation with each ray's end, by END_M and by PAIR_M, and its start."""
        elsewhere = np.where(self._floor_of == floor, 0, np.inf).astype(np.float32)
        ends, starts = (np.sqrt(squared_distances(points, p)) + elsewhere for p in (self._ends, self._starts))
        return np.exp(ends / -END_M), np.exp(ends / -PAIR_M), np.exp(starts / -PAIR_M)

    def smooth_part(self, sources: Sequence[Source], points: np.ndarray) -> np.ndarray:
        """(sources, points) in dB: the terms that depend only on a ray's two ends, on one floor."""
        floor, variance = sources[0].floor, self.variances
        band, device, radio = np.moveaxis([self._alike(source) for source in sources], 1, 0)
        weights = (band * self._weights).astype(np.float32)
        _, to_ends, to_starts = self._nearness(floor, np.array([source.place for source in sources]))
        own = variance["source"] * to_starts ** (PAIR_M / END_M) + variance["power"] * (device + radio) / 2
        shares = [
            variance["ends"] * weights,
            (variance["pair"] + variance["reverse"]) * weights * to_starts,
            variance["reverse"] * weights * to_ends,
        ]
        nodes, interpolation = _lattice_around(points)
        parts = [
            sum(share @ near.T for share, near in zip(shares, self._nearness(floor, some), strict=True))
            for some in np.array_split(nodes, 1 + len(nodes) // POINTS_AT_A_TIME)
        ]
        return np.hstack(parts) @ interpolation.T + (own @ self._weights)[:, None]

    def path_part(self, source: Source, features: Features) -> np.ndarray:
        """In dBm: the terms that depend on what each ray crosses."""
        weights = self._alike(source)[0] * self._weights
        dbm = usual_dbm(source, features) + features.plain @ (PLAIN_VARIANCE * weights @ self._plain)
        for name, table in self._curves.items():
            dbm += getattr(features, name) @ (self.variances[name] * weights @ table)
        if source.is_foreign:
            dbm += features.plain[:, :2] @ (FOREIGN_VARIANCES * (self._weights @ self._foreign))
        for name, lengths in LOSS_M.items():
            if (source.floor, name) not in self._squares:
                continue
            if (key := (source.floor, name, source.band)) not in self._losses:
                felt = weights[self._floor_of == source.floor] @ self._squares[source.floor, name]
                smoothed, row = self._floors[source.floor].building.smoothed, sparse.csr_matrix(felt)
                losses = sum(self.variances[name, m] * smoothed(row, m).toarray()[0] for m in lengths)
                self._losses[key] = np.asarray(losses, np.float32)
            dbm += getattr(features, name) @ self._losses[key]
        return dbm


def usual_dbm(source: Source, features: Features) -> np.ndarray:
    return features.plain @ USUAL + BAND_DB.get(source.band, 0.0)


def _lattice_around(points: np.ndarray) -> tuple[np.ndarray, sparse.csr_matrix]:
    """The corners of the points' squares, and the (points, corners) weights of bilinear interpolation."""
    steps = points[:, None] / LATTICE_M
    corners = np.floor(steps) + np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    weights, corners = np.prod(1 - np.abs(steps - corners), axis=2).ravel(), corners.reshape(-1, 2)
    _, firsts, columns = np.unique(cell_keys(corners, 1), return_index=True, return_inverse=True)
    layout = weights, columns, 4 * np.arange(len(points) + 1)
    return corners[firsts] * LATTICE_M, sparse.csr_matrix(layout, (len(points), len(firsts)))


def _inverse(terms: dict, fixed: np.ndarray, variances: dict) -> np.ndarray:
    total = fixed + sum(np.float32(variances[name]) * term for name, term in terms.items())
    total[np.diag_indices_from(total)] += (
        0.1  # no level is known more finely, and float32 must not tip it over
    )
    lower = linalg.lapack.dpotri(linalg.cholesky(total, lower=True, check_finite=False), lower=True)[0]
    return lower + np.tril(lower, -1).T


def _fit_variances(terms: dict, fixed: np.ndarray, surprise: np.ndarray) -> dict:
    """MacKay's fixed point for the marginal likelihood: a term's squared size over its degrees of freedom."""
    variances = dict(USUAL_VARIANCES)
    for _ in range(FIT_ROUNDS):
        inverse = _inverse(terms, fixed, variances)
        weights, inverse = np.float32(inverse @ surprise), inverse.astype(np.float32)
        for name, term in terms.items():
            size = variances[name] ** 2 * max(float(weights @ term @ weights), 0)
            degrees = variances[name] * max(float(np.vdot(inverse, term)), 0)
            variances[name] = (size + PRIOR_DEGREES * USUAL_VARIANCES[name]) / (degrees + PRIOR_DEGREES)
    return variances
