import numpy as np
import pytest

from indoor_rem import RadioMap
from indoor_rem.analysis.incident_finder import find_incidents
from indoor_rem.core import Link, LinkStats, Pose, Reading, Sample, Survey
from indoor_rem.core.requirements import Requirements
from indoor_rem.live.incident_feed import IncidentFeed
from indoor_rem.sim.traffic import FAULTS, Fault
from support.link_faults import faulty_drive, outcomes
from support.mapping import at, batches

AP, T0 = "02:00:00:00:00:01", 1_780_000_000.0
ANSWERED, LOST = LinkStats(rtt_ms=20.0, loss_pct=0.0), LinkStats(loss_pct=100.0)


def log(state, seconds=range(120), place=lambda t: t / 5):
    """A link read once a second. `state(t)` gives its level, or None for no link, and its probe."""
    samples = []
    for number, t in enumerate(seconds):
        dbm, stats = state(t)
        readings = () if dbm is None else (Reading(AP, dbm),)
        link = Link(T0 + t, readings, connected=AP if readings else "", stats=stats)
        samples.append(Sample.at(link, Pose(place(t), 0.0), seq=number))
    return Survey.from_samples(samples)


def collapsing(t):
    """As a real driver does: the level decays while it stays connected, and is back before the traffic."""
    return -99.0 if 41 <= t < 70 else -32.0 - min(t, 240 - t) // 5, LOST if 40 <= t < 80 else ANSWERED


def fading(t):
    dbm = -55 - 40 * min(t, 120 - t) / 50
    return round(dbm) if dbm > -92 else None, ANSWERED if dbm > -88 else LOST


def test_a_collapse_is_an_outage_of_the_moment_and_stays_off_the_map():
    survey = log(collapsing, range(240), place=lambda t: min(t, 240 - t) / 5)
    (outage,) = find_incidents(survey)
    assert (outage.kind, outage.cause, outage.bssid, outage.dbm) == ("outage", "sudden_drop", AP, -39)
    assert (outage.start - T0, outage.seconds, outage.x) == pytest.approx((40, 40, 8), abs=1)
    assert outage.worked_otherwise
    assert not find_incidents(log(collapsing))[0].worked_otherwise
    assert np.nanmin(RadioMap(log(collapsing)).coverage().strongest.values) > -62


def test_a_true_fade_is_mapped_and_blamed_on_coverage():
    (outage,) = find_incidents(log(fading))
    assert outage.cause == "no_coverage"
    assert at(RadioMap(log(fading)).coverage().strongest, 12, 0) < -90


def test_a_logger_that_fell_silent_had_no_outage():
    assert not find_incidents(log(lambda t: (-50.0, ANSWERED), [*range(30), *range(90, 120)]))


def test_a_host_that_never_answered_is_no_outage():
    assert not find_incidents(log(lambda t: (-50.0, LOST)))


def test_a_long_tail_is_healthy_and_a_lasting_delay_is_not():
    def tail(t):
        return -50.0, LOST if t % 40 == 7 else LinkStats(900.0 if t % 9 == 0 else 20.0, 0.0)

    assert not find_incidents(log(tail))
    delayed = log(lambda t: (-50.0, LinkStats(150.0 if 30 <= t < 50 else 20.0, 0.0)))
    assert not find_incidents(delayed)
    (slow,) = find_incidents(delayed, Requirements({"rtt_ms": 100}))
    assert (slow.kind, slow.cause, slow.start - T0, slow.seconds) == ("slow", "unknown", 30, 20)


def test_outages_that_recur_at_a_spot_share_a_label():
    def state(t):
        return -50.0, LOST if 20 <= t % 100 < 25 or 170 <= t < 175 else ANSWERED

    incidents = find_incidents(log(state, range(300), place=lambda t: t % 100 / 5))
    assert [each.spot for each in incidents] == ["S1", "S1", "", "S1"]
    assert {each.cause for each in incidents} == {"no_traffic"}


def test_each_simulated_fault_is_found_with_its_cause():
    assert [each.cause for each in outcomes(1, len(FAULTS))] == list(FAULTS)


def test_a_healthy_site_has_only_ordinary_roams():
    incidents = find_incidents(faulty_drive([], 500))
    assert {(each.kind, each.cause) for each in incidents} == {("roam", "")}


def test_a_growing_survey_gives_the_incidents_of_the_whole():
    survey = faulty_drive([Fault("no_traffic", 30, 50), Fault("busy_channel", 150, 20)], 240)
    feed = IncidentFeed(period_s=0)
    for batch in batches(survey, 40):
        feed.add(batch)
        feed.update(Requirements())
    live, whole = (
        [(each.kind, each.cause, round(each.start), round(each.seconds)) for each in incidents]
        for incidents in (feed.incidents, find_incidents(survey))
    )
    assert live == whole and {"outage", "slow"} <= {kind for kind, *_ in whole}
