import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

from indoor_rem.core import FloorPlan, Pose, Reading, RemError, Sample, Scan, Survey
from indoor_rem.poses.reanchor import align
from indoor_rem.survey import file_format, survey_file, survey_reader
from indoor_rem.survey.file_format import MIGRATIONS, is_survey_file
from indoor_rem.survey.survey_file import SurveyWriter, read_survey_file
from indoor_rem.survey.survey_reader import SurveyReader
from support.examples import sample_lists

FORMAT_1 = Path(__file__).with_name("format_1.sql")


def numbered(seqs):
    heard = (Reading("aa:bb:cc:00:00:01", -50.0, "lab'; --", 2412, 0.5), Reading("ap2", -70.5))
    return Survey.from_samples(
        Sample.at(Scan(7.0, heard, "pi"), Pose(seq, 1.0, 0.5), "r", seq) for seq in seqs
    )


@pytest.fixture
def path(tmp_path):
    with SurveyWriter(tmp_path / "a #1?.rem") as writer:
        writer.add(numbered(range(300)))
    return writer.path


@given(sample_lists)
def test_any_samples_come_back_whole(samples):
    with tempfile.TemporaryDirectory() as folder, SurveyWriter(Path(folder, "a.rem")) as writer:
        writer.add(Survey.from_samples(samples))
        assert list(read_survey_file(writer.path)) == samples


def test_a_resumed_file_stores_each_sample_once_even_with_equal_stamps(path):
    with SurveyWriter(path) as writer:
        assert writer.add(numbered([299, 300, 300, 301])).samples["seq"].tolist() == [300, 301]
    assert list(read_survey_file(path)) == list(numbered(range(302)))
    assert is_survey_file(path)
    assert list(path.parent.iterdir()) == [path]


def test_a_reader_follows_samples_and_slam_maps_as_they_are_written(path):
    with SurveyWriter(path) as writer, closing(SurveyReader(path)) as reader:
        assert len(reader.read()) == 300
        for width in (2, 3):
            plan = FloorPlan(np.full((1, width), 100, np.int8), 0.05, Pose(1.0, 2.0, 0.1))
            writer.add(Survey(slam_maps={("r", 0): plan}))
            assert reader.read().slam_maps["r", 0].values.tolist() == plan.values.tolist()
        writer.add(numbered([300]))
        new = reader.read()
        assert (list(new), new.slam_maps) == (list(numbered([300])), {})


def test_the_first_poses_outlive_any_number_of_corrections(path):
    with SurveyWriter(path) as writer:
        for shift in (1.0, 2.0):
            moved = align(numbered(range(300)), Pose(shift, 0.0, 0.3))
            writer.repose(moved)
    assert list(read_survey_file(path)) == list(moved)
    assert list(read_survey_file(path).as_recorded()) == list(numbered(range(300)))


def damage(path):
    with path.open("r+b") as stream:
        stream.seek(path.stat().st_size - 8192)
        stream.write(b"\xff" * 8192)


def upgrade(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")


def make_foreign(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE topics (name)")


@pytest.mark.parametrize("opener", [SurveyWriter, read_survey_file])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (damage, "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "damaged"),
        (lambda path: path.write_text("x,y,ap1\n" * 100), "not a survey file"),
        (make_foreign, "not a survey file"),
        (upgrade, "newer format 99"),
    ],
)
def test_an_unusable_file_is_refused_and_left_as_it_was(path, opener, spoil, message):
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(RemError, match=message):
        opener(path)
    assert path.read_bytes() == before


def test_a_second_writer_is_refused_until_the_first_is_done(path):
    with SurveyWriter(path), pytest.raises(RemError, match="another process"):
        SurveyWriter(path)
    SurveyWriter(path).close(remove_if_empty=True)
    assert len(read_survey_file(path)) == 300


def test_a_file_of_format_1_opens_whole_and_resumes(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.rem")) as database:
        database.executescript(FORMAT_1.read_text())
    with SurveyWriter(tmp_path / "old.rem") as writer:
        writer.add(numbered([2]))
    survey = read_survey_file(writer.path).as_recorded()
    assert list(survey) == list(numbered(range(3)))
    assert survey.floor_plans[0].values.tolist() == [[0, 100, -1]]
    assert read_survey_file(writer.path).samples["x"].tolist() == [1, 2, 2]


@pytest.fixture
def newer_release(path, monkeypatch):
    """Gives a function that makes this a release whose format is one step past the file's."""

    def add_step(script):
        for module in (file_format, survey_file, survey_reader):
            monkeypatch.setattr(module, "MIGRATIONS", [*MIGRATIONS, script])

    return add_step


def test_a_reader_migrates_a_copy_and_a_writer_the_file(path, newer_release):
    newer_release("UPDATE samples SET z = z + 1;")
    before = path.read_bytes()
    with closing(SurveyReader(path)) as reader:
        assert reader.read().samples["z"].tolist() == [1] * 300
        assert not len(reader.read())
        assert path.read_bytes() == before
        for number in (300, 301):  # the step runs only once
            with SurveyWriter(path) as writer:
                writer.add(numbered([number]))
        assert reader.read().samples["seq"].tolist() == [300, 301]
    assert read_survey_file(path).samples["z"].tolist() == [1] * 300 + [0, 0]


def test_a_migration_that_fails_leaves_the_file_as_it_was(path, newer_release):
    newer_release("DELETE FROM readings; DROP TABLE missing;")
    before = path.read_bytes()
    with pytest.raises(RemError, match="no such table"):
        SurveyWriter(path)
    assert path.read_bytes() == before
