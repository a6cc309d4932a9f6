"""What keeps the cost with the area, and not with the hours driven."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from indoor_rem import RadioMap, load
from indoor_rem.alignment import gate
from indoor_rem.analysis.incident_finder import find_incidents
from indoor_rem.core import Pose, Reading, Sample, Survey, passers_by, pieces
from indoor_rem.live.live_map import LiveMap
from indoor_rem.live.recorder import Recorder
from indoor_rem.poses.reanchor import align
from indoor_rem.poses.trajectory import Trajectory
from indoor_rem.sim.sites import office
from indoor_rem.sim.surveys import simulate_survey
from indoor_rem.sim.traffic import FAULTS, scatter_faults
from indoor_rem.survey.save import save
from indoor_rem.survey.survey_reader import SurveyReader
from support.files import START
from support.link_faults import faulty_drive
from support.mapping import at, lattice, steady, survey_of


def lap(day, **options):
    options = {"spacing": 3, "speed": 0.5, "seed": day, "start": START + 86_400 * day} | options
    return simulate_survey(office(), run=f"day{day}", receiver="pi", **options)


@pytest.fixture
def small_pieces(monkeypatch):
    def shrink():
        monkeypatch.setattr(pieces, "PIECE_SAMPLES", 150)
        monkeypatch.setattr(pieces, "STEP_SAMPLES", 50)

    return shrink


def test_a_file_is_mapped_in_pieces_as_it_would_be_whole(tmp_path, cli, small_pieces, monkeypatch):
    astray = align(lap(3), Pose(16.0, 10.0, 3.1))
    save(Survey.concatenate([lap(2), lap(1), astray]), tmp_path / "a.rem")
    cli("map", tmp_path / "a.rem", "--band", "5", "-o", tmp_path / "whole")
    small_pieces()
    monkeypatch.delattr(SurveyReader, "read")
    assert (
        "run day3 on floor 0 is left out"
        in cli("map", tmp_path / "a.rem", "--band", "5", "-o", tmp_path / "cut").output
    )
    whole, cut = (pd.read_csv(tmp_path / name / "floor0_office_5ghz.csv") for name in ("whole", "cut"))
    assert len(whole) == len(cut) and (whole["strongest_dbm"] - cut["strongest_dbm"]).abs().median() < 0.5
    counts = [
        pd.read_csv(tmp_path / name / "access_points.csv", index_col=0)["readings"]
        for name in ("whole", "cut")
    ]
    assert counts[0].to_dict() == counts[1].to_dict()

    live = LiveMap(tmp_path / "a.rem", 0.1)
    assert (live.mapped, live.missing, live.is_outdated) == (len(lap(1)) + len(lap(2)), 0, False)
    live.close()


def test_incidents_do_not_depend_on_where_the_pieces_are_cut(small_pieces):
    survey = faulty_drive(scatter_faults(FAULTS, 6, 80), 480)
    whole = [
        (each.kind, round(each.start), each.cause, each.worked_otherwise) for each in find_incidents(survey)
    ]
    small_pieces()
    cut = [
        (each.kind, round(each.start), each.cause, each.worked_otherwise) for each in find_incidents(survey)
    ]
    assert len(whole) >= 6 and cut == whole


def test_old_runs_are_pooled_as_one_and_still_define_the_frame(monkeypatch):
    monkeypatch.setattr(gate, "OPEN_RUNS", 1)
    frames = gate.FrameGate()
    for run in (lap(1), lap(2, seconds=10), lap(3, seconds=10), align(lap(4), Pose(16.0, 10.0, 3.1))):
        frames.admit(Survey(run.samples, run.readings), hold=False)
    assert list(frames.left_out) == [("day4", 0)]


@pytest.mark.parametrize("name", ["a.rem", "a.csv", "a.mcap"])
def test_one_slam_map_is_stored_and_held_once(tmp_path, name):
    save(Survey.concatenate([lap(day, seconds=3) for day in range(5)]), tmp_path / "first.rem")
    with closing(sqlite3.connect(tmp_path / "first.rem")) as database:
        assert database.execute("SELECT count(*) FROM map_images").fetchone() == (1,)
    save(load(tmp_path / "first.rem"), tmp_path / name)
    plans = load(tmp_path / name).slam_maps
    assert len(plans) == 5 and len(set(plans.values())) == 1


def test_a_loop_closure_moves_samples_within_the_map(tmp_path):
    drive = lap(1, stream="sampler", drift=0)
    truth = Trajectory(drive.samples["stamp"], np.column_stack([drive.positions, drive.samples["yaw"]]))
    is_off = (np.arange(len(drive)) >= 500) & (np.arange(len(drive)) < 530)
    recorded = Survey.concatenate(
        [drive.take(np.arange(500)), align(drive.select(is_off), Pose(0.0, 0.7, 0.0))]
    )
    recorded = Survey.concatenate([recorded, drive.take(np.arange(530, len(drive)))])
    recorder = Recorder(tmp_path / "a.rem")
    recorder.add({"": list(recorded)})
    live = LiveMap(recorder.path, 0.1)
    radio_map, wrong = live.radio_map, live.radio_map.coverage().link

    recorder.set_trajectory("", truth)
    moves = recorder.apply_trajectories()
    assert len(moves[0].after) == 30 and live.refresh(moves) and not live.is_outdated
    afresh = RadioMap(replace(load(recorder.path), slam_maps={}))
    assert sorted(radio_map.sample_positions().tolist()) == sorted(afresh.sample_positions().tolist())
    for heard, expected in zip(*(sorted_heard(each) for each in (radio_map, afresh)), strict=True):
        assert heard == pytest.approx(expected, abs=1e-3)
    np.testing.assert_allclose(radio_map.coverage().link.values, afresh.coverage().link.values, atol=0.01)
    assert np.nanmax(np.abs(wrong.values - afresh.coverage().link.values)) > 1

    recorder.set_trajectory("", truth)
    assert not recorder.apply_trajectories()
    assert not radio_map.move(drive, align(drive, Pose(0.2, 0.0, 0.0)))  # too much for anything but a new map
    live.close()
    recorder.writer.close()


def sorted_heard(radio_map):
    heard = radio_map.heard(list(radio_map.aps))
    order = np.lexsort([*heard.places.round(4).T, heard.ap])
    return [column[order] for column in heard]


def test_an_earlier_coverage_stays_as_it_was_while_the_map_grows():
    radio_map = RadioMap(survey_of(lattice(4, 4), steady(-50)))
    earlier = radio_map.coverage()
    earlier.strongest.values[:] = 0
    radio_map.add(survey_of([(x, 0) for x in range(5, 20)], steady(-80)))
    assert earlier.uncertainty.values.shape == earlier.strongest.values.shape
    assert at(radio_map.coverage().strongest, 0, 4) == pytest.approx(-50, abs=2)


def test_passing_phones_never_stop_a_survey_nor_keep_an_ap_out(monkeypatch, tmp_path, cli):
    monkeypatch.setattr(passers_by, "ROOM", 20)

    def with_phones(sample):
        phones = tuple(Reading(f"phone {sample.seq} {n}", -85, "phone", 2437) for n in range(70))
        return Sample.at(
            sample.scan._replace(readings=sample.scan.readings + phones), sample.pose, "r", sample.seq
        )

    clean = lap(1)
    survey, radio_map = Survey.from_samples(map(with_phones, clean)), RadioMap()
    for row in range(0, len(survey), 10):
        radio_map.add(survey.take(np.arange(row, min(row + 10, len(survey)))))
    assert list(radio_map.aps) == clean.bssids and radio_map.passers_by == 70 * len(clean) > 10_000
    save(survey, tmp_path / "a.rem")
    assert (
        "too seldom to count as APs"
        in cli("map", tmp_path / "a.rem", "--band", "5", "-o", tmp_path / "out").output
    )


def test_predict_refuses_too_many_answers_before_it_fits(tmp_path, cli, monkeypatch):
    save(lap(1, seconds=20), tmp_path / "a.rem")
    (tmp_path / "points.csv").write_text("x,y\n" + "1,1\n" * 10)
    monkeypatch.setattr("indoor_rem.cli.predict.MAX_ANSWERS", 20)
    monkeypatch.delattr(RadioMap, "add")
    assert (
        "choose APs with --ap"
        in cli("predict", tmp_path / "a.rem", tmp_path / "points.csv", "-o", tmp_path / "o.csv").output
    )
