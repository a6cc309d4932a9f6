"""A view as it would be with planned APs: what was measured of the others, and predictions for those."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from indoor_rem.analysis.compliance import comply
from indoor_rem.analysis.findings import find
from indoor_rem.analysis.lattice import Lattice
from indoor_rem.analysis.views import View
from indoor_rem.core.arrays import NONE
from indoor_rem.core.channels import CONTENDING_DBM
from indoor_rem.core.grid import SILENT_DBM
from indoor_rem.core.requirements import Requirements
from indoor_rem.mapping.painter import USUAL_LAYERS, Coverage
from indoor_rem.mapping.path_loss import SENSITIVITY_DBM
from indoor_rem.propagation.model import SiteModel
from indoor_rem.propagation.planned import ADDED, PlannedAp
from indoor_rem.propagation.sources import Source

PREDICTABLE = ("signal_dbm", "second_dbm")  # the other requirements depend on traffic, which no plan tells
SHIFTS = np.array([[0.0], [-1.0], [1.0]])  # in deviations: as expected, and at each end of the doubt


@dataclass(frozen=True, eq=False)
class Forecast:
    before: View
    after: View  # its maps have the likeliest levels, and its covered share is the expected one
    share_range: tuple[float, float]  # if the planned APs are a deviation weaker, or stronger, throughout

    @property
    def gained(self) -> np.ndarray:
        return self.after.findings.covered & self.before.findings.weak

    @property
    def lost(self) -> np.ndarray:
        return self.after.findings.weak & self.before.findings.covered


def forecast(
    view: View, planned: Sequence[PlannedAp], model: SiteModel, requirements: Requirements
) -> Forecast:
    """A planned AP counts on its own floor only, since floors need not share a frame."""
    gone = frozenset(each.ap.bssid for each in planned if each.kind != ADDED)
    rest = model.radio_map.coverage(view.floor, view.network, view.band, gone) if gone else view.coverage
    layers = {layer.name: rest.grids[layer.name].values.copy() for layer in USUAL_LAYERS}
    is_shown = np.isfinite(view.coverage.strongest.values)
    for name in ("strongest", "second"):
        layers[name][is_shown & np.isnan(layers[name])] = SILENT_DBM
    lattice, bssids, threshold = Lattice(view), list(rest.bssids), requirements.threshold_dbm
    weak_m2 = lattice.areas(layers["strongest"] < threshold)
    # The planned APs' errors go together, so a node has the chance that its likeliest one gives it.
    misses = np.ones((len(SHIFTS), len(weak_m2)))

    reach_m = model.reach_m(min(threshold, CONTENDING_DBM))
    for device in _devices(view, planned):
        radios = [radio for _, radio in device]
        levels, deviation = (
            model.levels(radios, lattice.points, reach_m),
            model.deviations(radios, lattice.points)[0],
        )
        misses = np.minimum(misses, ndtr((threshold - levels.max(axis=0)) / deviation - SHIFTS))
        bssids += dict.fromkeys(bssid for bssid, _ in device if bssid not in bssids)
        serving = np.array([bssids.index(bssid) for bssid, _ in device])[levels.argmax(axis=0)]
        dbm = lattice.spread(np.where(levels < SENSITIVITY_DBM, SILENT_DBM, levels).max(axis=0))
        wins = dbm > layers["strongest"]
        layers["second"] = np.maximum(layers["second"], np.minimum(layers["strongest"], dbm))
        layers["strongest"] = np.maximum(layers["strongest"], dbm)
        layers["serving"][wins] = lattice.spread(serving)[wins]
        layers["uncertainty"][wins] = lattice.spread(deviation)[wins]

    layers["serving"][~is_shown] = NONE
    coverage = Coverage(
        {name: replace(rest.strongest, values=cells) for name, cells in layers.items()}, bssids
    )
    findings = find(coverage, view.area, threshold, view.subject.has_scans, requirements.drop_dbm)
    expected_m2, most_m2, least_m2 = (
        findings.surveyed_m2
        * (misses @ weak_m2 / findings.surveyed_m2).round(9)  # so that all is exactly all
    ).tolist()
    compliance = comply(coverage, view.area.free_in_layers, [], requirements)
    unchanged = [check for check in view.compliance.checks if check.name not in PREDICTABLE]
    after = replace(
        view,
        stem=f"{view.stem}.predicted",
        subject=view.subject._replace(name=f"predicted {view.subject.name}"),
        coverage=coverage,
        findings=replace(findings, weak_m2=expected_m2, drive_next=[]),
        incidents=[],
        is_predicted=True,
        compliance=replace(
            compliance, checks=compliance.checks + unchanged, unmeasured=view.compliance.unmeasured
        ),
    )
    return Forecast(view, after, (1 - most_m2 / findings.surveyed_m2, 1 - least_m2 / findings.surveyed_m2))


def _devices(view: View, planned: Sequence[PlannedAp]) -> list[list[tuple[str, Source]]]:
    """The planned radios that the view shows, with their ids. Those at one place are one device."""
    devices = defaultdict(list)
    for _, ap, radios in planned:
        for radio in radios:
            if (
                radio.floor == view.floor
                and view.network in (None, ap.ssid)
                and view.band in ("", radio.band)
            ):
                devices[ap.position].append((ap.bssid, radio))
    return list(devices.values())
