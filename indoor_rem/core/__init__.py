"""The words that every other part shares."""

from indoor_rem.core.errors import RemError
from indoor_rem.core.grid import FloorPlan, Grid
from indoor_rem.core.pose import Pose, wrap_angle
from indoor_rem.core.scan import AccessPoint, Listened, Observation, Reading, Sample, Scan
from indoor_rem.core.survey import Survey

__all__ = [
    "AccessPoint",
    "FloorPlan",
    "Grid",
    "Listened",
    "Observation",
    "Pose",
    "Reading",
    "RemError",
    "Sample",
    "Scan",
    "Survey",
    "wrap_angle",
]
