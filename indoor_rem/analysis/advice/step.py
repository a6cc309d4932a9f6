"""One advised change."""

from typing import NamedTuple

ADD, MOVE, CHANNEL = "add", "move", "channel"


class Gain(NamedTuple):
    """In m²: as expected, and if the levels are a deviation off either way."""

    expected: float
    low: float
    high: float


class Step(NamedTuple):
    action: str
    label: str  # as on the pictures, such as A1
    bssid: str  # "" for a new AP
    name: str
    floor: int
    position: tuple[float, float] | None  # where it will stand
    gain: Gain
    frequencies_mhz: tuple[int, ...] = ()  # that it will use
    former_position: tuple[float, float] | None = None
    former_mhz: int = 0
