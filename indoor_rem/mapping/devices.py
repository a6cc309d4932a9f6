"""Which BSSIDs are one box: told by given positions, by addresses, and by levels that vary together."""

from collections.abc import Collection, Hashable, Sequence

import numpy as np
from scipy import sparse

from indoor_rem.core import AccessPoint
from indoor_rem.core.scan import band_of
from indoor_rem.core.text import canonical_bssid, is_mac_address

FEWEST_BLOCKS = 10
MOST_PAIRS = 30_000_000  # of levels in one block, over all blocks; past it, only some blocks are compared
NOISE_DB2 = 1.0  # levels that hardly vary show no likeness
# The likeness that makes two BSSIDs one device. A real box's 2.4 and 5 GHz radios have 0.6 to 0.9, and so do
# two boxes a few metres apart, so levels alone must show more than levels with addresses of one series.
ONE_SERIES_LIKENESS, TWO_BANDS_LIKENESS, ANY_LIKENESS = 0.6, 0.9, 0.97
SERIES_STEP = 256  # the most by which the addresses in one box differ, unless in a single byte


def device_keys(aps: Collection[AccessPoint]) -> list[Hashable]:
    """A device is its given position, which the BSSIDs with addresses akin share, or else its address."""
    placed = {_stem(ap): (ap.position, ap.floor) for ap in aps if ap.position}
    return [(ap.position, ap.floor) if ap.position else placed.get(key := _stem(ap), key) for ap in aps]


def offer(ap: AccessPoint) -> Hashable:
    """A device offers a network once in a band, so two BSSIDs with one offer are two devices."""
    return (ap.ssid, band_of(ap.frequency_mhz)) if ap.ssid else ap.bssid


def find_twins(aps: Sequence[AccessPoint], levels: sparse.csc_matrix) -> dict[int, list[int]]:
    """For each AP's number, the others that its levels show to be in its box. `levels` is (blocks, aps)."""
    kinds = [(ap.ssid, band_of(ap.frequency_mhz)) for ap in aps]
    twins: dict[int, list[int]] = {}
    matched: set[tuple[int, Hashable]] = set()  # a radio has one twin of each network and band, its likest
    for likeness, one, other in sorted(_alike(levels), reverse=True):
        claims = {(one, kinds[other]), (other, kinds[one])}
        if likeness >= _needed_likeness(aps[one], aps[other]) and (
            likeness >= ANY_LIKENESS or not claims & matched
        ):
            matched |= claims
            twins.setdefault(one, []).append(other)
            twins.setdefault(other, []).append(one)
    return twins


def _alike(levels: sparse.csc_matrix) -> list[tuple[float, int, int]]:
    """Pairs of APs, with the covariance of their levels over their mean variance where both were heard."""
    pairs = np.square(np.bincount(levels.indices), dtype=float).sum()
    levels = levels[:: 1 + int(pairs // MOST_PAIRS)]
    heard = (levels != 0).astype(float)
    shared = sparse.triu(heard.T @ heard, 1).tocoo()
    extent = np.asarray(heard.sum(axis=0)).ravel()
    enough = shared.data >= np.maximum(FEWEST_BLOCKS, np.minimum(extent[shared.row], extent[shared.col]) / 2)
    if not enough.any():
        return []
    one, other, count = shared.row[enough], shared.col[enough], shared.data[enough]

    def means(sums: sparse.spmatrix) -> list[np.ndarray]:
        sums = sums.tocsr().sorted_indices()
        return [np.asarray(sums[pair]).ravel() / count for pair in ((one, other), (other, one))]

    (x, y), (xx, yy), (xy, _) = map(means, (levels.T @ heard, levels.power(2).T @ heard, levels.T @ levels))
    likeness = 2 * (xy - x * y) / np.maximum(xx - x**2 + yy - y**2, 2 * NOISE_DB2)
    kept = likeness >= ONE_SERIES_LIKENESS
    return list(zip(likeness[kept].tolist(), one[kept].tolist(), other[kept].tolist(), strict=True))


def _needed_likeness(one: AccessPoint, other: AccessPoint) -> float:
    if offer(one) == offer(other) or (one.position and other.position):
        return np.inf
    bands = {band_of(one.frequency_mhz), band_of(other.frequency_mhz)} - {""}
    if len(bands) < 2:
        return ANY_LIKENESS
    return ONE_SERIES_LIKENESS if _are_of_one_series(one, other) else TWO_BANDS_LIKENESS


def _are_of_one_series(one: AccessPoint, other: AccessPoint) -> bool:
    if not (is_mac_address(one.bssid) and is_mac_address(other.bssid)):
        return False
    first, second = _address(one), _address(other)
    return abs(first - second) <= SERIES_STEP or (first ^ second).to_bytes(5, "big").count(0) >= 4


def _address(ap: AccessPoint) -> int:
    """Without the first byte, which makers change from one of a device's BSSIDs to the next."""
    return int(canonical_bssid(ap.bssid).replace(":", "")[2:], 16)


def _stem(ap: AccessPoint) -> Hashable:
    """Most number a device's BSSIDs in the last five bits."""
    return _address(ap) >> 5 if is_mac_address(ap.bssid) else ap.bssid
