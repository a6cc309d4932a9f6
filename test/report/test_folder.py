"""An output folder that is used again."""

import pytest

from indoor_rem.core import RemError
from indoor_rem.report.folder import staged


def write(folder, *names, kind="report", inputs=()):
    with staged(folder, inputs, kind) as scratch:
        for name in names:
            (scratch / name).write_text(name)
    return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))


def test_our_own_stale_files_go_and_any_other_is_named(tmp_path, caplog):
    write(tmp_path, "report.html", "keepout.pgm", "keepout.yaml", "floor0_lab.png", "floor0_lab.csv")
    (tmp_path / "floor0_lab.csv").write_text("with my notes")
    for name in ("keepout_floor7.pgm", "notes.txt"):
        (tmp_path / name).write_text("from elsewhere")
    left = write(tmp_path, "report.html", inputs=[tmp_path / "keepout.yaml"])
    assert left == ["floor0_lab.csv", "keepout.yaml", "keepout_floor7.pgm", "notes.txt", "report.html"]
    assert "out of date: keepout_floor7.pgm, floor0_lab.csv. " in caplog.text


def test_another_kind_of_output_leaves_the_mask_alone(tmp_path):
    write(tmp_path, "report.html", "keepout.pgm")
    assert write(tmp_path, "report.html", kind="comparison") == ["keepout.pgm", "report.html"]


def test_a_failure_removes_nothing(tmp_path):
    write(tmp_path, "report.html", "keepout.pgm")
    with pytest.raises(RemError, match="is an input"):
        write(tmp_path, "report.html", inputs=[tmp_path / "report.html"])
    assert (tmp_path / "keepout.pgm").exists()
