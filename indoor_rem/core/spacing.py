"""Whether positions can be in metres."""

import numpy as np
from scipy.spatial import cKDTree

MAX_SPACING_M = 20.0  # between neighbouring samples; an AP is seldom heard well across more


def doubt_of_scale(places: np.ndarray) -> str:
    """Why these distinct places' coordinates may not be metres, or ""."""
    spacing = np.median(cKDTree(places).query(places, [2])[0])
    if not MAX_SPACING_M < spacing < np.inf:
        return ""
    return f"the samples are about {spacing:.0f} m apart, so the positions may not be in metres"
