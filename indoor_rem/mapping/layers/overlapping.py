"""How many other radios, of any network, share the serving AP's channel or overlap it."""

import numpy as np

from indoor_rem.core.channels import CONTENDING_DBM
from indoor_rem.core.layer import Layer, Scale
from indoor_rem.mapping.tile import SCAN_SLACK_M, NetworkTile

SCALE = Scale("APs", 0.0, 12.0, "viridis_r", fails_above=True)
LAYER = Layer("overlapping", "APs on the serving channel", SCALE, rank=12, needs_scans=True, needs="channels")


def paint(network: NetworkTile) -> np.ndarray:
    tile, catalog = network.tile, network.catalog
    loudest = tile.prediction.dbm.max(axis=0)
    loud = np.argsort(-loudest)[: np.count_nonzero(loudest >= CONTENDING_DBM)]
    radios, firsts = np.unique(catalog.radios[tile.aps[loud]], return_index=True)  # a BSSID for each
    contends = tile.levels(loud[firsts], SCAN_SLACK_M) >= CONTENDING_DBM
    low, high = catalog.spans_mhz[tile.aps[loud[firsts]]].T

    def count(serving: int) -> np.ndarray | float:
        own = network.aps[serving]
        if not catalog.frequencies[own]:
            return np.nan
        own_low, own_high = catalog.spans_mhz[own]
        return contends[(low < own_high) & (high > own_low) & (radios != catalog.radios[own])].sum(axis=0)

    return network.of_serving_ap(count, np.float32(np.nan))
