"""What a user can choose about reading a bag, and the topics that we know."""

from dataclasses import dataclass, field
from pathlib import Path

from indoor_rem.poses.settings import PairingSettings

SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
SCAN, SAMPLE, MAP = "/wifi/scan", "/wifi/sample", "/map"
# Only in the bags that we write, so that they hold all that a survey file does.
ORIGINAL = "/wifi/sample_as_recorded"  # of a sample that was moved later
MAP_LABEL = "/rem/map_label"  # the run and floor of the map before it, as JSON


@dataclass(frozen=True)
class BagSettings:
    """Any choice here has the scans paired afresh, even where the bag has samples."""

    pairing: PairingSettings = field(default_factory=PairingSettings)
    scan_topic: str = ""  # by default, wifi/scan in every namespace
    pose_topic: str = ""  # by default, tf; failing that, a pose topic that completes it
    poses_from: Path | None = None  # another bag, whose transforms and map replace this one's


AS_RECORDED = BagSettings()


def is_bag(path: Path) -> bool:
    return path.is_dir() or path.name == "metadata.yaml" or path.name.endswith((*SUFFIXES, ".bag"))
