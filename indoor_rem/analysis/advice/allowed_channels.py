"""The channels that an AP may be given."""

import re
from collections.abc import Collection

from indoor_rem.core import RemError
from indoor_rem.core.channels import NARROWEST_MHZ, channel_of, span_of
from indoor_rem.core.scan import band_of

CHANNELS_MHZ = {
    "2.4": [*range(2412, 2473, 5), 2484],
    "5": [*range(5180, 5321, 20), *range(5500, 5721, 20), *range(5745, 5886, 20)],
    "6": list(range(5955, 7116, 20)),
}
RADAR_MHZ = range(5250, 5731)
USUAL_MHZ = (2412, 2437, 2462, 5180, 5200, 5220, 5240, *range(5955, 6416, 20))
UPPER_MHZ = range(5745, 5826, 20)  # 149 to 165, which some countries forbid


def parse_channels(text: str) -> list[int]:
    """As MHz. 6 GHz uses the other bands' numbers again, so its channels are written as 6g37."""
    known = {
        "6g" * (band == "6") + channel_of(mhz): mhz for band, listed in CHANNELS_MHZ.items() for mhz in listed
    }
    words = re.split(r"\s*[,;\s]\s*", text.strip(" ,").lower())
    if unknown := [word for word in words if word not in known]:
        raise RemError(f"there is no channel {unknown[0]!r}; write as in 1,6,11,36,40, and 6g37 for 6 GHz")
    return sorted({known[word] for word in words})


def usual_channels(heard_mhz: Collection[int]) -> list[int]:
    """None needs radar detection. The upper ones count as lawful where some AP is heard on one."""
    return sorted([*USUAL_MHZ, *(UPPER_MHZ if any(mhz in UPPER_MHZ for mhz in heard_mhz) else ())])


def options(band: str, width_mhz: int, allowed: Collection[int]) -> list[int]:
    """The primary channels for an AP of that width: those whose whole span is allowed, if there are any."""
    primaries = [mhz for mhz in allowed if band_of(mhz) == band]
    if band == "2.4":
        return primaries
    spans = {mhz: span_of(mhz, width_mhz) for mhz in primaries}
    parts = {mhz: range(low + NARROWEST_MHZ // 2, high, NARROWEST_MHZ) for mhz, (low, high) in spans.items()}
    unlisted = {mhz: [part for part in parts[mhz] if part not in allowed] for mhz in primaries}
    return [mhz for mhz in primaries if not unlisted[mhz]] or [
        mhz for mhz in primaries if all(p in CHANNELS_MHZ[band] and p not in RADAR_MHZ for p in unlisted[mhz])
    ]
