"""Drives through the simulated warehouse whose link suffers known faults."""

from typing import NamedTuple

from indoor_rem.analysis.incident_finder import find_incidents
from indoor_rem.sim.sites import warehouse
from indoor_rem.sim.surveys import simulate_survey
from indoor_rem.sim.traffic import FAULTS, scatter_faults

PERIOD_S = 90.0


class Outcome(NamedTuple):
    kind: str
    found: bool
    cause: str  # of the incident that overlaps the fault the most


def faulty_drive(faults, seconds, seed=0, **options):
    options = {"stream": "sampler", "roam_below_dbm": -65.0} | options
    return simulate_survey(warehouse(), seed=seed, seconds=seconds, faults=faults, **options)


def outcomes(seed, count):
    faults = scatter_faults(FAULTS, count, PERIOD_S, seed)
    incidents = [
        each for each in find_incidents(faulty_drive(faults, count * PERIOD_S, seed)) if each.is_fault
    ]
    for fault in faults:
        overlaps = {
            each: min(each.start + each.seconds, fault.start + fault.seconds) - max(each.start, fault.start)
            for each in incidents
        }
        likest = max(overlaps, key=lambda each: (overlaps[each] > 0, each.kind == "outage", overlaps[each]))
        found = overlaps[likest] > 0
        yield Outcome(fault.kind, found, likest.cause if found else "")
