"""Where the next AP goes, and on which channel."""

import itertools

import numpy as np
import pandas as pd
import pytest

from indoor_rem import RadioMap
from indoor_rem.analysis.advice.advisor import Request
from indoor_rem.analysis.advice.allowed_channels import options, parse_channels, usual_channels
from indoor_rem.analysis.advice.cover import Cover, after, shortfall
from indoor_rem.core import AccessPoint, Reading, RemError
from indoor_rem.core.requirements import Requirements
from indoor_rem.survey.survey_file import SurveyWriter
from indoor_rem.survey.tables import read_planned
from support.advice import USUAL_MHZ, advice_for, channel_case
from support.mapping import lattice, survey_of

REACH_M = 9.8  # of -67 dBm


def corridor(length, *aps):
    """Its survey, and its APs as listed. Each AP is its x, network, MHz and maybe width."""
    listed = {f"ap{n}": AccessPoint(f"ap{n}", position=(ap[0], 1.0)) for n, ap in enumerate(aps)}

    def hear(x, y):
        levels = [-37 - 30 * np.log10(np.linalg.norm([x - ap[0], y - 1, 2])) for ap in aps]
        return [
            Reading(bssid, dbm, ap[1], ap[2], width_mhz=sum(ap[3:]))
            for bssid, dbm, ap in zip(listed, levels, aps, strict=True)
        ]

    survey = survey_of(lattice(length, 2, 1.0), hear, connected="ap0")
    survey.samples["seq"] = np.arange(len(survey))
    return survey, listed


def mapped(length, *aps):
    survey, listed = corridor(length, *aps)
    return RadioMap(survey, ap_positions=listed, resolution=0.25)


OTHERS = [(x, "other", 5180) for x in (3, 10, 14)]


@pytest.fixture(scope="module")
def half_covered():
    return mapped(26, (5, "lab", 2412), *OTHERS)


def test_one_ap_is_added_in_the_dead_zone_on_a_free_channel(half_covered):
    advice = advice_for(half_covered)
    (step,) = advice.steps
    assert advice.verdict == "Add 1 AP." and not advice.unmet
    assert 28 - REACH_M < step.position[0] < 5 + 2 * REACH_M and 0 <= step.position[1] <= 2
    assert step.frequencies_mhz in [(2437,), (2462,)]
    weak_m2 = advice.forecasts[0].before.findings.weak_m2
    assert (
        0.8 * weak_m2 < step.gain.expected <= weak_m2 and step.gain.low < step.gain.expected < step.gain.high
    )


def test_a_second_ap_everywhere_takes_more(half_covered):
    advice = advice_for(half_covered, requirements=Requirements({"second_dbm": -67}))
    assert sum(step.action == "add" for step in advice.steps) == 3 and not advice.unmet


def test_it_keeps_to_the_mounts_and_says_what_they_leave(half_covered):
    mounts = np.array([[1.0, 1.0], [13.0, 0.0]]), None
    advice = advice_for(half_covered, Request(mounts=mounts))
    assert [step.position for step in advice.steps] == [(13.0, 0.0)] and "would still fail" in advice.unmet[0]
    assert len(advice_for(half_covered, Request(2, mounts)).planned) == 2
    with pytest.raises(RemError, match="places for only 2"):
        advice_for(half_covered, Request(3, mounts))


def test_an_idle_ap_is_moved_before_one_is_bought_unless_new_ones_are_asked_for():
    site = mapped(26, (5, "lab", 2412), (2, "lab", 2462), *OTHERS)
    (step,) = advice_for(site).steps
    assert (step.action, step.bssid, step.former_position) == ("move", "ap1", (2, 1)) and step.position[
        0
    ] > 18
    assert [step.action for step in advice_for(site, Request(add=1)).steps] == ["add"]


def test_a_sound_site_needs_nothing_and_still_takes_an_ap_that_is_asked_for():
    site = mapped(10, (4, "lab", 2412), *OTHERS)
    advice = advice_for(site)
    assert advice.verdict == "Nothing needs changing." and not advice.steps
    (step,) = advice_for(site, Request(add=1)).steps
    assert step.position[0] >= 8 and step.gain.expected == 0


def test_a_thin_survey_is_not_called_sound():
    site = mapped(2, (1, "lab", 2412))
    assert "too thin" in advice_for(site).verdict
    with pytest.raises(RemError, match="too thin"):
        advice_for(site, Request(add=1))


def test_channels_avoid_a_wide_neighbour_stay_in_band_and_are_those_allowed():
    ours = [(3, "lab", 2412), (12, "lab", 2412), (3, "lab", 5240), (12, "lab", 5260)]
    site = mapped(16, *ours, (8, "other", 2437), (8, "other", 5180, 80), (8, "other", 5745, 40))

    def changes(request, **limits):
        steps = advice_for(site, request, Requirements(limits)).steps
        assert all(step.action == "channel" and step.gain.expected > 0 for step in steps)
        return {step.former_mhz: step.frequencies_mhz[0] for step in steps}

    free = changes(Request())
    assert free.keys() == {2412, 5240} and free[2412] == 2462 and free[5240] in (5785, 5805, 5825)
    assert changes(Request(channels_mhz=parse_channels("1,6,13"))) == {2412: 2472}
    assert changes(Request(), overlapping_aps=3) == {}


@pytest.mark.parametrize("seed", range(8))
def test_the_channel_plan_is_within_5_percent_of_an_exhaustive_search(seed):
    plan, present, ours = channel_case(seed, 5)
    best = min(
        plan.mean_contenders([*mhz, *present[ours:]]) for mhz in itertools.product(USUAL_MHZ, repeat=ours)
    )
    chosen = plan.choose(USUAL_MHZ, retune=True, strict=False)
    assert plan.mean_contenders(chosen) <= 1.05 * best and chosen[ours:] == present[ours:]


def test_no_part_of_a_wide_channel_needs_radar_detection_unless_it_was_listed():
    assert options("5", 80, usual_channels([5745])) == [5180, 5200, 5220, 5240, 5745, 5765, 5785, 5805]
    assert options("5", 160, usual_channels([])) == []
    assert options("5", 80, parse_channels("36, 52")) == [5180]
    assert parse_channels("1,6g1") == [2412, 5955]
    with pytest.raises(RemError, match="no channel '37'"):
        parse_channels("1,37")


def test_two_places_are_found_where_choosing_the_best_first_would_take_three():
    chances = np.float32([[0, 1, 1, 1, 1, 0], [1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]])
    cover = Cover(np.float32([[5] * 6, [0] * 6]), chances, np.eye(3, dtype=bool))
    assert sorted(cover.fewest(1, 1, 9)) == [1, 2] and cover.exactly(1) == [0]


def test_many_doubtful_aps_promise_no_more_than_the_best_of_them():
    assert shortfall(after(np.float32([[10], [0]]), np.full((9, 1), 0.4))) == pytest.approx(6)
    assert shortfall(after(np.float32([[0], [10]]), np.float32([[1], [0.4], [0.3]]))) == pytest.approx(6)


def test_the_command_writes_advice_that_can_be_planned(cli, tmp_path):
    with SurveyWriter(tmp_path / "site.rem") as writer:
        writer.add(corridor(26, (5, "<lab>", 2412), *OTHERS)[0])
    (tmp_path / "mounts.csv").write_text("x,y\n2,1\n21.5,1\n")
    out = tmp_path / "out"
    result = cli(
        "advise", tmp_path / "site.rem", "-o", out, "--mounts", tmp_path / "mounts.csv", "--channels", "1,11"
    )
    assert result.exit_code == 0 and "Add 1 AP." in result.output
    (row,) = pd.read_csv(out / "advice.csv").itertuples()
    assert (row.action, row.floor, row.x, row.y, row.channel) == ("add", 0, 21.5, 1, 11) and row.gain_m2 > 30
    assert [ap.position for ap in read_planned(out / "advice_planned.csv").rows.values()] == [(21.5, 1)]
    page = (out / "report.html").read_text("utf-8")
    assert "After, as predicted: &lt;lab&gt;" in page and "<lab>" not in page
    assert pd.read_csv(out / "findings.csv")["measures"].tolist() == ["coverage"]
