"""The offline half of docs/survey.md, command for command, on a simulated lab."""

import re
from glob import glob
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from indoor_rem.core import Pose, Survey
from indoor_rem.poses.reanchor import align
from indoor_rem.sim.radio import Radio
from indoor_rem.sim.sites import two_floor_lab
from indoor_rem.sim.surveys import simulate_survey
from indoor_rem.survey.floor_plans import write_map_server
from indoor_rem.survey.survey_file import SurveyWriter, read_survey_file
from support.report import walkthrough_blocks, walkthrough_commands

LAB = two_floor_lab()
RESTARTED_AT = Pose(12.0, 3.0, 1.571)


def drive(run, day, floor, seed, seconds=None):
    start = 1.8e9 + day * 86_400 + seed * 3600
    settings = {"rate_hz": 0.5, "spacing": 2.0, "receiver": "burger"}
    return simulate_survey(LAB, run=run, floor=floor, seed=seed, seconds=seconds, start=start, **settings)


def store(path, *surveys):
    with SurveyWriter(Path(path)) as writer:
        writer.add(Survey.concatenate(surveys))


def true_share(floor, network):
    plan = LAB.plan(floor)
    points = plan.centres()[::7]
    levels = Radio(LAB, 0).mean_dbm(points[plan.is_free(points)], floor)
    return np.mean(levels[:, [ap.ssid == network for ap in LAB.aps]].max(axis=1) >= -67)


def test_three_days_two_floors_a_flat_battery_and_a_restarted_slam_end_in_a_true_report(
    cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    first, swapped = drive("day1", 0, 0, 1), drive("day1-swapped", 0, 0, 2, seconds=200)
    astray, upstairs = drive("day2", 1, 0, 3, seconds=300), drive("day3", 2, 1, 4)
    store(
        "lab.rem",
        first.select(first.samples["seq"] < 300),
        swapped,
        align(astray, RESTARTED_AT.inverse()),
        upstairs,
    )
    Path("robot").mkdir()
    store("robot/day1.rem", Survey(first.samples, first.readings))
    write_map_server(LAB.plan(0), "ground.yaml")
    write_map_server(LAB.plan(1), "upstairs.yaml")
    Path("aps.csv").write_text(walkthrough_blocks("csv")[0])

    said = []
    for words in walkthrough_commands("indoor-rem"):
        result = cli(*(path for word in words for path in (glob(word) if "*" in word else [word])))
        assert result.exit_code == 0, result.output
        said.append(result.output)
    _, info, aligning, mapping, advising = said

    assert len(read_survey_file(Path("merged.rem"))) == sum(map(len, (first, swapped, astray, upstairs)))
    suggested = re.search(r"run day2 on floor 0 is left out.*about (\S+) (\S+) (\S+)\)", info).groups()
    assert list(map(float, suggested)) == pytest.approx(RESTARTED_AT[:3], abs=0.1)
    assert "left out" not in aligning + mapping
    placed = read_survey_file(Path("placed.rem"))
    assert placed.select(placed.samples["run"] == "day2").positions == pytest.approx(astray.positions)

    findings = pd.read_csv("handover/findings.csv")
    assert len(findings) == 2 * 4 and findings["unsurveyed_m2"].max() < 5
    for row in findings.drop_duplicates(["floor", "network"]).itertuples():
        assert row.covered_share == pytest.approx(true_share(row.floor, row.network), abs=0.06)
    page = Path("handover/report.html").read_text(encoding="utf-8")
    assert "West corridor" in page and "East corridor" in page and "day2" in page and "0.20 m" in page
    assert not any(name in page for name in ("vision-group", "workshop", "printer"))
    assert sorted(path.name for path in Path("handover").glob("keepout*.yaml")) == [
        f"keepout_floor{floor}.yaml" for floor in (0, 1)
    ]

    advice = pd.read_csv("advice/advice.csv")
    assert "Add " in advising and set(advice["floor"][advice["action"] == "add"]) == {0, 1}
    assert advice["channel"].dropna().isin([36, 40, 44, 48, 149, 153, 157, 161, 165]).all()
    assert not any(
        name in Path("advice/report.html").read_text("utf-8") for name in ("vision-group", "printer")
    )

    for trust in ([], ["--trust-frames"]):
        cli("map", "merged.rem", "-o", "unplaced", "--band", "5", "--until", "2027-01-16", *trust)
        page = Path("unplaced/report.html").read_text(encoding="utf-8")
        assert ("run day2 on floor 0 is left out" in page) != ("<bdi>day2</bdi>" in page) == bool(trust)


def test_its_launch_commands_use_real_arguments():
    launches = walkthrough_commands("ros2", "launch", "indoor_rem")
    assert launches
    for name, *arguments in launches:
        declared = re.findall(r'<arg name="(\w+)"', (Path(__file__).parents[2] / "launch" / name).read_text())
        assert {argument.split(":=")[0] for argument in arguments} <= set(declared)
