"""From a report's views to advice: the steps, what they would bring, and what cannot be said."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from indoor_rem.analysis.advice.ground import Ground
from indoor_rem.analysis.advice.placement import MOST_NEW_APS, Placement, Placer
from indoor_rem.analysis.advice.step import ADD, CHANNEL, MOVE, Step
from indoor_rem.analysis.advice.tuning import Tuning, tune
from indoor_rem.analysis.forecast import PREDICTABLE, Forecast, forecast
from indoor_rem.analysis.views import View
from indoor_rem.analysis.zones import MIN_ZONE_M2
from indoor_rem.core import AccessPoint, RemError
from indoor_rem.core.requirements import Requirements
from indoor_rem.core.scan import find_listed
from indoor_rem.core.text import percent
from indoor_rem.propagation.model import SiteModel
from indoor_rem.propagation.planned import PlannedAp, floor_for, planned_ap

FEWEST_CELLS = 20  # of half a metre, that were driven on a floor
LEAST_SURVEYED_SHARE = 0.25  # of a floor
NOTABLE_UNSURVEYED_SHARE = 0.1
FEW_DEVICES = 3
OVERLAPPING = "overlapping_aps"


class Request(NamedTuple):
    """What the user allows."""

    add: int | None = None  # exactly so many new APs
    mounts: tuple[np.ndarray, np.ndarray | None] | None = None  # (n, 2) places, and their floors
    channels_mhz: Sequence[int] | None = None


@dataclass
class Advice:
    steps: list[Step] = field(default_factory=list)
    planned: list[PlannedAp] = field(default_factory=list)
    forecasts: list[Forecast] = field(default_factory=list)  # for each floor, if an AP is added or moved
    tunings: list[Tuning] = field(default_factory=list)
    too_thin: list[str] = field(default_factory=list)  # sentences, as are the next two
    unmet: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> str:
        counts = {
            action: sum(step.action == action for step in self.steps) for action in (ADD, MOVE, CHANNEL)
        }
        words = {ADD: "add {} AP{}", MOVE: "move {} AP{}", CHANNEL: "change {} channel{}"}
        if parts := [words[action].format(n, "s" * (n > 1)) for action, n in counts.items() if n]:
            return f"{', '.join(parts).capitalize()}.".replace(" ap", " AP")
        if self.too_thin:
            return "The survey is too thin to tell what needs changing."
        return "No change was found that would help." if self.unmet else "Nothing needs changing."

    @property
    def summary(self) -> list[str]:
        """For a terminal."""
        shares = [
            f"Floor {each.before.floor}: {percent(each.before.findings.covered_share or 0)} is covered, "
            f"and {percent(each.after.findings.covered_share or 0)} is predicted."
            for each in self.forecasts
        ]
        return [self.verdict, *shares, *self.too_thin, *self.unmet, *self.notes]


def advise(
    model: SiteModel,
    views: Sequence[View],
    requirements: Requirements,
    request: Request,
    listed: Mapping[str, AccessPoint],
) -> Advice:
    """For the first view's network, on every floor. `listed` are the rows of aps.csv."""
    advice, network, band = Advice(), views[0].network, views[0].band
    if any(view.network != network for view in views):
        advice.notes.append(f"The advice is for {network} only.")
    if network is None:
        advice.notes.append(
            "No network was chosen, so every AP that was heard counts as coverage, whoever owns it."
        )
    mounts = _mounts(model, request)
    views = _telling([view for view in views if view.is_main and view.network == network], model, advice)
    if not views:
        if request.add:
            raise RemError(f"the survey is too thin to place an AP. {advice.too_thin[0]}")
        return advice
    ground, ours = Ground(model, views), _ours(model, views[0], listed)
    placements = _place(ground, requirements, request.add, mounts, ours, advice)
    labels = [f"{'M' if each.moved else 'A'}{number}" for number, each in enumerate(placements, 1)]
    for label, (floor, position, moved, _) in zip(labels, placements, strict=True):
        aps = moved or [AccessPoint(f"new-{label.lower()}", network or "", name=label)]
        advice.planned += [planned_ap(ap._replace(position=position, floor=floor), model, band) for ap in aps]
    if placements:
        advice.forecasts = [forecast(view, advice.planned, model, requirements) for view in views]

    crowding = [check for view in views for check in view.compliance.checks if check.name == OVERLAPPING]
    is_met = bool(crowding) and not placements and not any(check.fails for check in crowding)
    advice.tunings = tune(ground, advice.planned, ours, request.channels_mhz, retune=not is_met)
    advice.steps = [*_placing_steps(labels, placements, advice.tunings), *_tuning_steps(model, advice)]
    advice.unmet = list(
        _unmet([each.after for each in advice.forecasts] or views, advice.tunings, requirements)
    )
    if not advice.tunings:
        advice.notes.append(
            "There is no channel plan, as the APs' frequencies are unknown; aps.csv can give them."
        )
    if not ours:
        advice.notes.append("No AP is known to be yours, so none is moved or retuned; choose a --network.")
    return advice


def _telling(views: Sequence[View], model: SiteModel, advice: Advice) -> list[View]:
    """The floors that were surveyed well enough. The advice says why the others were not."""
    telling = []
    for view in views:
        found, floor = view.findings, view.floor
        share = found.surveyed_m2 / max(found.surveyed_m2 + found.unsurveyed_m2, MIN_ZONE_M2)
        if not view.subject.has_scans:
            advice.too_thin.append(f"On floor {floor} only the connected AP was read; survey it with scans.")
        elif len(model.radio_map.sample_positions(floor)) < FEWEST_CELLS or share < LEAST_SURVEYED_SHARE:
            advice.too_thin.append(
                f"Only {found.surveyed_m2:.0f} m² of floor {floor} was surveyed; drive more of it."
            )
        else:
            telling.append(view)
            if share < 1 - NOTABLE_UNSURVEYED_SHARE:
                advice.notes.append(f"{1 - share:.0%} of floor {floor} was not surveyed, and is not judged.")
    return telling


def _mounts(model: SiteModel, request: Request) -> np.ndarray | None:
    if request.mounts is None:
        return None
    places, floors = request.mounts
    if not len(places):
        raise RemError("the list of mounts is empty; give a row of x and y for each")
    told = [None] * len(places) if floors is None else floors.tolist()
    rows = [
        (floor_for(model.radio_map, floor, (x, y), f"the mount at ({x:g}, {y:g})"), x, y)
        for floor, (x, y) in zip(told, places.tolist(), strict=True)
    ]
    return np.unique(rows, axis=0)


def _ours(model: SiteModel, view: View, listed: Mapping[str, AccessPoint]) -> set[str]:
    """The network's BSSIDs. With none chosen: those in aps.csv, or all if they have the same name."""
    bssids, aps = view.coverage.bssids, model.radio_map.aps
    if view.network is None and (listed or len({aps[bssid].ssid for bssid in bssids}) > 1):
        return set(find_listed(listed, bssids))
    return set(bssids)


def _place(
    ground: Ground,
    requirements: Requirements,
    count: int | None,
    mounts: np.ndarray | None,
    ours: Collection[str],
    advice: Advice,
) -> list[Placement]:
    model, aps = ground.model, ground.model.radio_map.aps
    fails = any(c.fails and c.name in PREDICTABLE for view in ground.views for c in view.compliance.checks)
    if not (count or fails):
        return []
    if not (count or model.sources):
        advice.too_thin.append("The survey places no AP to learn from; give positions with --ap-positions.")
        return []
    # Of a nameless AP that no one listed, it is not even known whose it is.
    movable = [
        device
        for device in model.placed
        if device[0].position
        and any(ap.bssid in ours and (ap.ssid or aps[ap.bssid].position) for ap in device)
    ]
    placements = Placer(ground, requirements.limits, mounts).place(count, movable)
    if placements and model.devices < FEW_DEVICES:
        advice.notes.append("The building's losses were learned from very few APs, so the gains are rough.")
    if not count and len(placements) == MOST_NEW_APS:
        advice.notes.append(f"The advice stops at {MOST_NEW_APS} APs; --add asks for more.")
    if placements and not fails:
        advice.notes.append("Coverage needs no new AP. Those asked for go where the signal is weakest.")
    return placements


def _placing_steps(labels: list[str], placements: list[Placement], tunings: list[Tuning]) -> Iterator[Step]:
    for label, (floor, position, moved, gain) in zip(labels, placements, strict=True):
        if moved:
            ap = min(moved, key=lambda ap: (not ap.name, ap.bssid))
            yield Step(MOVE, label, ap.bssid, ap.name, floor, position, gain, former_position=ap.position)
        else:
            tuned = [
                mhz for t in tunings for ap, mhz, _ in t.retuned if ap.name == label and not ap.frequency_mhz
            ]
            yield Step(ADD, label, "", "", floor, position, gain, tuple(tuned))


def _tuning_steps(model: SiteModel, advice: Advice) -> Iterator[Step]:
    placed = {ap.bssid: ap for device in model.placed for ap in device if ap.position}
    placed |= {each.ap.bssid: each.ap for each in advice.planned}
    retuned = [each for tuning in advice.tunings for each in tuning.retuned if each.ap.frequency_mhz]
    for number, (ap, mhz, gain) in enumerate(sorted(retuned, key=lambda each: -each.gain.expected), 1):
        floors = model.radio_map.floors
        home = max(
            floors, key=lambda floor: model.radio_map.heard([ap.bssid], floor).dbm.max(initial=-np.inf)
        )
        at = placed.get(ap.bssid, ap._replace(floor=home))
        yield Step(
            CHANNEL,
            f"C{number}",
            ap.bssid,
            ap.name,
            at.floor,
            at.position,
            gain,
            (mhz,),
            None,
            ap.frequency_mhz,
        )


def _unmet(views: Sequence[View], tunings: Sequence[Tuning], requirements: Requirements) -> Iterator[str]:
    for view in views:
        where = f"On floor {view.floor},"
        yield from (f"{where} {name} was not measured." for name in view.compliance.unmeasured)
        for check in view.compliance.checks:
            failing_m2 = check.failing_m2
            if check.name == OVERLAPPING and tunings:
                crowded = [
                    t.contenders[view.floor][1].values > requirements.limits[OVERLAPPING] for t in tunings
                ]
                failing_m2 = np.any(crowded, axis=0).sum() * check.cell_m2
            if check.name in (*PREDICTABLE, OVERLAPPING):
                if failing_m2 >= MIN_ZONE_M2:
                    yield f"{where} {check} would still fail on {failing_m2:.0f} m²."
            elif check.fails:
                yield f"{where} {check} fails on {failing_m2:.0f} m²; only a survey can show a cure."
