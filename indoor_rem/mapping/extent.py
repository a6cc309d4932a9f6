"""Which cells are ground that was driven, and which are the traces of wild poses."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from indoor_rem.core.grid import cell_keys
from indoor_rem.core.limits import MAX_EXTENT_M

BLOCK_M = 16.0  # cells in blocks that touch are of one patch of ground
MIN_CELLS = 8  # a smaller patch may be wild
MIN_SPOTS, SPOT_SAMPLES, SPOT_GAP_M = 2, 5, 1.0  # unless it has this many spots
# Wild poses are at most these shares of the samples and of the cells; each has a cell to itself.
MAX_WILD_SHARE, MAX_WILD_CELLS = 0.1, 1 / 3


def is_real_ground(centres: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """For each cell, false if it looks like a wild pose: one of a few, far from all the rest.

    If many look so, the survey is merely sparse, and "far" is doubled until they are few.
    """
    middle = np.median(centres, axis=0)
    middle = centres[np.abs(centres - middle).max(axis=1).argmin()]
    is_near = np.abs(centres - middle).max(axis=1) <= MAX_EXTENT_M
    block_m = BLOCK_M
    while block_m < MAX_EXTENT_M:
        patch = _patches(centres, block_m)
        is_small = (np.bincount(patch) < MIN_CELLS) & (_spots(centres, samples, patch) < MIN_SPOTS)
        is_slight = np.bincount(patch, samples) <= MAX_WILD_SHARE * samples.sum()
        is_wild = (is_small & is_slight)[patch] & is_near
        if samples[is_wild].sum() <= MAX_WILD_SHARE * samples[is_near].sum() and (
            is_wild.sum() <= MAX_WILD_CELLS * is_near.sum()
        ):
            return is_near & ~is_wild
        block_m *= 2
    return is_near


def _spots(centres: np.ndarray, samples: np.ndarray, patch: np.ndarray) -> np.ndarray:
    """For each patch, its cells that were stood in for long, with no other next to them."""
    stood = np.flatnonzero((samples >= SPOT_SAMPLES) & (np.bincount(patch) < MIN_CELLS)[patch])
    if not len(stood):
        return np.zeros(patch.max() + 1, int)
    is_alone = np.isinf(cKDTree(centres).query(centres[stood], [2], distance_upper_bound=SPOT_GAP_M)[0][:, 0])
    return np.bincount(patch[stood[is_alone]], minlength=patch.max() + 1)


def _patches(centres: np.ndarray, block_m: float) -> np.ndarray:
    _, firsts, block_of = np.unique(cell_keys(centres, block_m), return_index=True, return_inverse=True)
    blocks = np.floor(centres[firsts] / block_m)
    pairs = cKDTree(blocks).query_pairs(1.5, output_type="ndarray")
    touching = sparse.coo_matrix((np.ones(len(pairs)), pairs.T), (len(blocks), len(blocks)))
    return connected_components(touching, directed=False)[1][block_of]
