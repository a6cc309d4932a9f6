import random
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from diagnostic_msgs.msg import DiagnosticArray

from indoor_rem.core import Survey
from indoor_rem.messages.scans import sample_message
from indoor_rem.nodes.base import latched, make
from indoor_rem.survey.survey_file import SurveyWriter, read_survey_file
from support.scene import room_samples, sample_publisher

pytestmark = pytest.mark.faults
ROOM = room_samples()


def nth(seq):
    return ROOM[seq % len(ROOM)]._replace(seq=seq)


def surveyed(path):
    with SurveyWriter(path) as writer:
        writer.add(Survey.from_samples(ROOM))
    return path


def assert_one_error_line(node, cause):
    assert node.wait(60) == 1
    assert "Traceback" not in node.output
    assert node.output.splitlines()[-1].startswith("error: ")
    assert cause in node.output.splitlines()[-1]


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk], check=True)
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_fifty_kills_at_random_moments_leave_the_survey_whole(ros, tmp_path):
    path, chance = surveyed(tmp_path / "a.rem"), random.Random(0)
    journal = tmp_path / "a.rem-journal"
    publisher = ros.publisher(DiagnosticArray, "wifi/sample", latched(20), 0)
    sent, kept, mid_write = len(ROOM), set(), 0
    for kill in range(50):
        written_at, node = path.stat().st_mtime_ns, ros.start("rem_builder", survey=path)
        deadline, kill_at = time.monotonic() + 60, None
        # Every other kill also waits for a transaction, which a random moment would seldom hit.
        while not kill_at or time.monotonic() < kill_at or (kill % 2 and not journal.exists()):
            assert time.monotonic() < deadline, node.output
            if "recording to" in node.output:
                publisher.publish(sample_message(make, nth(sent)))
                sent += 1
                if not kill_at and path.stat().st_mtime_ns != written_at:
                    kill_at = time.monotonic() + chance.uniform(0, 0.3)
            time.sleep(0.002)
        node.kill()
        node.wait()
        mid_write += journal.exists()
        samples = list(read_survey_file(path))
        assert all(sample == nth(sample.seq) for sample in samples[-500:])
        assert {sample.seq for sample in samples} >= kept
        kept = {sample.seq for sample in samples}
        with closing(sqlite3.connect(path)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert len(kept) > 1000
    assert mid_write >= 3


def test_a_full_disk_ends_the_builder_and_leaves_the_file_as_it_was(ros, small_disk):
    path = surveyed(small_disk / "a.rem")
    before = path.read_bytes()
    node = ros.start("rem_builder", survey=path)
    publish = sample_publisher(ros)
    subprocess.run(["dd", "if=/dev/zero", f"of={small_disk}/filler", "bs=4k"], capture_output=True)
    publish(nth(seq) for seq in range(1000, 1300))
    assert_one_error_line(node, "disk is full")
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["a.rem", "new.rem"])
def test_a_read_only_folder_is_refused_at_the_start(ros, small_disk, name):
    before = surveyed(small_disk / "a.rem").read_bytes()
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    assert_one_error_line(ros.start("rem_builder", survey=small_disk / name), "Read-only")
    assert (small_disk / "a.rem").read_bytes() == before
    assert len(read_survey_file(small_disk / "a.rem")) == len(ROOM)


@pytest.mark.parametrize(("offset", "cause"), [(60, "newer format"), (8192, "damaged")])
def test_a_damaged_or_newer_file_is_refused_untouched(ros, tmp_path, offset, cause):
    path = surveyed(tmp_path / "a.rem")
    spoiled = bytearray(path.read_bytes())
    spoiled[offset : offset + 4] = b"\0\0\0\x63"  # 60 is where SQLite keeps user_version
    path.write_bytes(spoiled)
    assert_one_error_line(ros.start("rem_builder", survey=path), cause)
    assert path.read_bytes() == spoiled
