"""Wi-Fi radio environment maps and RSSI localization."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from indoor_rem.locating.methods import make_localizer
    from indoor_rem.mapping.radio_map import RadioMap
    from indoor_rem.survey.load import load

__all__ = ["RadioMap", "load", "make_localizer"]

# Imported on first use, so that the nodes on the robot never load pandas or scikit-learn.
_HOMES = {"RadioMap": "mapping.radio_map", "load": "survey.load", "make_localizer": "locating.methods"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
