"""What a report shows: one view for each floor, network and band."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from indoor_rem.analysis.compliance import Compliance, comply
from indoor_rem.analysis.findings import Findings, FloorArea, find
from indoor_rem.analysis.incidents import Incident, incidents_on
from indoor_rem.analysis.subject import COVERAGE, LINK_QUALITY, Subject
from indoor_rem.core import RemError
from indoor_rem.core.layer import Layer
from indoor_rem.core.requirements import Requirements
from indoor_rem.core.scan import BANDS
from indoor_rem.core.text import printable, slug
from indoor_rem.mapping.radio_map import Coverage, RadioMap

MAX_VIEWS = 200

Choice = tuple[str | None, str]  # network, band


@dataclass(frozen=True, eq=False)
class View:
    floor: int
    network: str | None  # None is every AP that was heard
    band: str  # "" is any
    stem: str  # of its files' names
    subject: Subject
    coverage: Coverage
    area: FloorArea
    findings: Findings
    incidents: list[Incident]  # of the robots' links to its APs
    compliance: Compliance
    is_main: bool  # of its floor and network: the one with every band that was asked for
    is_predicted: bool = False  # with planned APs

    @property
    def layers(self) -> list[Layer]:
        """Those that can be shown, the heatmap first."""
        measured = {layer.name for layer in self.coverage.layers}
        return [layer for layer in self.subject.layers if layer.name in measured]

    @property
    def network_name(self) -> str:
        return "All APs" if self.network is None else self.network

    @property
    def band_name(self) -> str:
        return f"{self.band} GHz" if self.band else "any band"

    @property
    def title(self) -> str:
        return f"{self.network_name}, {self.band_name}, floor {self.floor}"


def choose_networks(radio_map: RadioMap, names: Sequence[str]) -> list[str | None]:
    """Those that were asked for, else the one that the robot was connected to, else every AP as one."""
    heard = {ap.ssid for ap in radio_map.aps.values()} - {""}
    for name in map(printable, names):
        if name not in heard:
            cure = "`indoor-rem info` lists those that it did" if heard else "it holds no network names"
            raise RemError(f"the survey heard no network called {name!r}; {cure}")
    return [*dict.fromkeys(map(printable, names))] or [radio_map.default_network]


def make_views(
    radio_map: RadioMap,
    networks: Sequence[str | None],
    band: str,
    requirements: Requirements,
    unscanned_floors: Collection[int] = (),
    incidents: Sequence[Incident] = (),
) -> list[View]:
    """By floor, then network, then band. The first is the report's main view."""
    choices = [(network, one) for network in networks for one in _bands(radio_map, network, band)]
    if len(choices) * len(radio_map.floors) > MAX_VIEWS:
        raise RemError(f"that would be over {MAX_VIEWS} maps; choose fewer networks, or one band")
    labels = _labels(choices)
    # A link that was seldom on a band says nothing about that band.
    widest = [next(choice for choice in choices if choice[0] == network) for network in networks]

    views = []
    for floor in radio_map.floors:
        subject = LINK_QUALITY if floor in unscanned_floors else COVERAGE
        shown = choices if subject.has_scans else widest
        coverages = [radio_map.coverage(floor, *choice) for choice in shown]
        area = FloorArea(
            floor, coverages, radio_map.floor_plans.get(floor), radio_map.sample_positions(floor)
        )
        for choice, coverage in zip(shown, coverages, strict=True):
            findings = find(
                coverage, area, requirements.threshold_dbm, subject.has_scans, requirements.drop_dbm
            )
            # A link moves between bands, and one that never scanned knows of no other AP.
            layers = [
                layer
                for layer in coverage.layers
                if (choice in widest or layer.needs != "link")
                and (subject.has_scans or not layer.needs_scans)
            ]
            coverage = replace(coverage, layers=layers)
            own = incidents_on(incidents, floor, coverage.bssids) if choice in widest else []
            compliance = comply(coverage, area.free_in_layers, own, requirements)
            views.append(
                View(
                    floor,
                    *choice,
                    f"floor{floor}_{labels[choice]}",
                    subject,
                    coverage,
                    area,
                    findings,
                    own,
                    compliance,
                    choice in widest,
                )
            )
    return views


def _labels(choices: Sequence[Choice]) -> dict[Choice, str]:
    """Distinct, and safe in a file's name."""
    labels = [slug(network or "all") + (f"_{slug(band)}ghz" if band else "") for network, band in choices]
    if len(set(labels)) < len(labels):
        labels = [f"{label}-{number}" for number, label in enumerate(labels, 1)]
    return dict(zip(choices, labels, strict=True))


def _bands(radio_map: RadioMap, network: str | None, band: str) -> list[str]:
    every_ap = radio_map.bssids_of(network)
    heard = [name for name in BANDS if radio_map.bssids_of(network, name)]
    if band and band not in heard:
        known = f"only on {' and '.join(heard)} GHz" if heard else "the survey holds no frequencies for it"
        raise RemError(f"no AP of {network or 'any network'} was heard on {band} GHz; {known}")
    if band:
        return [band]
    if len(heard) == 1 and radio_map.bssids_of(network, heard[0]) == every_ap:
        return heard
    return ["", *heard]
