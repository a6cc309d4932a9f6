"""Every outage, roam, sticky stretch and slow stretch of the robots' own links, with its likely cause."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial import cKDTree

from indoor_rem.analysis import causes, stretches
from indoor_rem.analysis.link_log import LinkLog, middle
from indoor_rem.analysis.stretches import Stretch
from indoor_rem.core.dates import when
from indoor_rem.core.grid import cell_keys
from indoor_rem.core.requirements import Requirements

OUTAGE, ROAM, STICKY, SLOW = KINDS = ("outage", "roam", "sticky", "slow")
SPOT_M = 3.0
LISTED = 25
PATH_STEP_M = 0.25


@dataclass(frozen=True)
class Incident:
    kind: str
    start: float
    seconds: float
    floor: int
    x: float  # where it began
    y: float
    bssid: str  # the AP held as it began
    cause: str  # "" for an ordinary roam
    dbm: float  # of that AP: before an outage or a roam, and else during the stretch
    best_bssid: str  # the strongest of the network; "" if no scan tells
    best_dbm: float
    run: str
    receiver: str
    path: np.ndarray = field(compare=False, repr=False)  # (n, 2)
    spot: str = ""  # shared by those of a kind that began at one place
    worked_otherwise: bool = False  # on another pass over that ground

    @property
    def is_fault(self) -> bool:
        return bool(self.cause)

    def __str__(self) -> str:
        text = (
            f"{when(self.start)} {self.kind}, {self.seconds:.1f} s at ({self.x:.1f}, {self.y:.1f}) on floor "
        )
        text += f"{self.floor}: {causes.IN_WORDS[self.cause]}; held {self.bssid or 'no AP'}"
        text += "" if math.isnan(self.dbm) else f" at {self.dbm:.0f} dBm"
        if self.best_bssid not in ("", self.bssid):
            text += f", with {self.best_bssid} at {self.best_dbm:.0f} dBm"
        return text + "; the link worked there on another pass" * self.worked_otherwise


def incidents_on(incidents: Iterable[Incident], floor: int, bssids: Iterable[str]) -> list[Incident]:
    """Those of the links to these APs, or to none."""
    held = {"", *bssids}
    return [each for each in incidents if each.floor == floor and each.bssid in held]


def incidents_of(log: LinkLog, requirements: Requirements) -> Iterator[Incident]:
    usable, outages, limits = np.ones(len(log), bool), [], requirements.limits
    for stretch in stretches.outages(log):
        outages.append(_incident(log, OUTAGE, stretch))
        usable[log.rows(*stretch)] = False
    yield from outages
    for stretch in stretches.roams(log):
        around = next(
            (o for o in outages if o.start <= stretch.end and stretch.start <= o.start + o.seconds), None
        )
        # To join another AP after a dead zone is no roam.
        if around is None or around.cause in (causes.SLOW_HANDOVER, causes.STICKY_CLIENT):
            yield replace(_incident(log, ROAM, stretch), cause=around.cause if around else "")
    for stretch in stretches.sticky_stretches(log, requirements.threshold_dbm, usable):
        yield _incident(log, STICKY, stretch)
    for stretch in stretches.slow_stretches(log, limits["rtt_ms"], limits["loss_pct"], usable):
        yield _incident(log, SLOW, stretch)


def _incident(log: LinkLog, kind: str, stretch: Stretch) -> Incident:
    start, end = stretch
    first = max(int(np.searchsorted(log.stamps, start, "right")) - 1, 0)
    samples = log.samples[first : max(log.rows(start, end).stop, first + 1)]
    if kind in (OUTAGE, ROAM):
        earlier = log.held[log.rows(start - causes.BEFORE_S, start)]
        held, dbm = next(filter(None, earlier[::-1]), ""), causes.level_before(log, start)
    else:
        held = Counter(log.held[log.rows(start, end)]).most_common(1)[0][0]
        dbm = middle(log.dbm[log.rows(start, end)])
    other = log.best_other(held, (start + end) / 2)
    if kind == OUTAGE:
        cause = causes.of_outage(log, stretch, held, other)
    else:
        cause = causes.of_slowness(log, stretch, held, other) if kind == SLOW else causes.STICKY_CLIENT
    is_held_best = log.has_scans(start, end) and not math.isnan(dbm) and not other.dbm > dbm
    path = np.column_stack([samples["x"], samples["y"]])
    path = path[np.r_[True, np.diff(cell_keys(path, PATH_STEP_M)) != 0]]
    x, y = path[0].tolist()
    best_bssid, best_dbm = (held, dbm) if is_held_best else other
    floor, run = int(samples["floor"][0]), samples["run"][0]
    return Incident(
        kind,
        float(start),
        float(end - start),
        floor,
        x,
        y,
        held,
        cause,
        dbm,
        best_bssid,
        best_dbm,
        run,
        log.receiver,
        path,
    )


def with_spots(incidents: Sequence[Incident]) -> list[Incident]:
    """Faults of one kind that recur within SPOT_M get a label, S1 for the spot that lost the most time."""
    faults = [number for number, each in enumerate(incidents) if each.is_fault]
    if not faults:
        return list(incidents)
    apart = 10 * SPOT_M  # other floors and kinds are never near
    places = np.array([(i.x, i.y, apart * i.floor, apart * KINDS.index(i.kind)) for i in incidents])[faults]
    tree, is_free, spots = cKDTree(places), np.ones(len(faults), bool), []
    for centre in np.argsort(-tree.query_ball_point(places, SPOT_M, return_length=True), kind="stable"):
        members = (
            [row for row in tree.query_ball_point(places[centre], SPOT_M) if is_free[row]]
            if is_free[centre]
            else []
        )
        if len(members) > 1:
            is_free[members] = False
            spots.append([faults[row] for row in members])
    spots.sort(key=lambda members: -sum(incidents[number].seconds for number in members))
    labels = {number: f"S{rank}" for rank, members in enumerate(spots, 1) for number in members}
    return [replace(each, spot=labels.get(number, "")) for number, each in enumerate(incidents)]


def summarize(incidents: Sequence[Incident]) -> str:
    """In one sentence; "" if there are none."""
    parts = []
    for kind, name in zip(KINDS, ("outage", "roam", "sticky stretch", "slow stretch"), strict=True):
        if seconds := [each.seconds for each in incidents if each.kind == kind]:
            plural = "" if len(seconds) == 1 else "es" if name.endswith("h") else "s"
            longest = f" ({'the longest ' * (len(seconds) > 1)}{max(seconds):.0f} s)" * (kind != ROAM)
            parts.append(f"{len(seconds)} {name}{plural}{longest}")
    return ", ".join(parts)


def listing(incidents: Sequence[Incident]) -> list[str]:
    """Lines for a terminal: the sum, and the longest faults in order of time."""
    faults = [each for each in incidents if each.is_fault]
    longest = sorted(sorted(faults, key=lambda each: -each.seconds)[:LISTED], key=lambda each: each.start)
    more = [f"and {len(faults) - LISTED} shorter; `map` writes them all to incidents.csv"] * (
        len(faults) > LISTED
    )
    return [f"Link incidents: {summarize(incidents)}", *map(str, longest), *more] if incidents else []
