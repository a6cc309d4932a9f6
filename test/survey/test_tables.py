import numpy as np
import pandas as pd
import pytest

from indoor_rem.core import AccessPoint, RemError, limits
from indoor_rem.survey import cells, text_files
from indoor_rem.survey.load import load, load_scans
from indoor_rem.survey.tables import read_access_points, read_points, write_csv
from support.files import assert_same

A, B = "aa:bb:cc:00:00:01", "aa:bb:cc:00:00:02"
WIDE = f"t,x,y,{A},{B}\n1780000000,0.5,1.25,-40.5,\n1780000001,1.5,1.25,-50,-70\n1780000002,2.5,1.25,,\n"
LONG = (
    f"t,x,y,bssid,rssi_dbm\n1780000000,0.5,1.25,{A},-40.5\n1780000001,1.5,1.25,{A},-50\n"
    f"1780000001,1.5,1.25,{B},-70\n1780000002,2.5,1.25,,\n"
)
AS_SAVED = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "padding": lambda text: text.replace(",", " , "),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "upper case": str.upper,
    "dashed addresses": lambda text: text.replace(":", "-"),
    "title": lambda text: "Wi-Fi survey of the lab, floor 2, by day, on foot, in May, 2026\n,,,,\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n\n,,,,\n"),
    "comments": lambda text: "# " + text.replace("\n", "\n# checked\n"),
    "iso dates": lambda text: text.replace("178000000", "2026-05-28T20:26:4"),
    "milliseconds": lambda text: (
        text.replace("0,0.5", "0000,0.5").replace("1,1.5", "1000,1.5").replace("2,2.5", "2000,2.5")
    ),
    "100 for not heard": lambda text: text.replace(",\n", ",100\n"),
    "units": lambda text: text.replace("x,y", "X (m),Y [m]").replace("-50", "−50 dBm"),
    "row numbers": lambda text: "".join(f"{n or ''},{line}" for n, line in enumerate(text.splitlines(True))),
    "trailing separators": lambda text: text.replace("\n", ",,\n"),
    "repeated header": lambda text: text + text.splitlines()[0],
}


@pytest.fixture
def table(tmp_path):
    def table(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return tmp_path / "table.csv"

    return table


@pytest.mark.parametrize("text", [WIDE, LONG])
def test_both_layouts_give_the_levels_and_the_scan_that_heard_nothing(table, text):
    survey = load(table(text))
    np.testing.assert_array_equal(survey.levels([A, B]), [[-40.5, np.nan], [-50, -70], [np.nan, np.nan]])
    assert survey.positions.tolist() == [[0.5, 1.25], [1.5, 1.25], [2.5, 1.25]]
    assert survey.samples["stamp"].tolist() == [1780000000, 1780000001, 1780000002]
    assert survey.samples["listened"].tolist() == ["all"] * 3


@pytest.mark.parametrize("text", [WIDE, LONG], ids=["wide", "long"])
@pytest.mark.parametrize("change", AS_SAVED)
def test_a_table_as_people_save_it_gives_the_same_survey(table, text, change):
    assert_same(load(table(AS_SAVED[change](text))), load(table(text)))


def test_other_names_and_units_are_mapped(table, cli, tmp_path):
    path = table("East,North,Heading,Battery,ap1\n0,100,90,87,-40\n250,100,180,86,-50\n")
    words = ["x (cm)=east", "y (cm)=North", "yaw (deg)=heading", "ignore=battery"]
    cli("convert", path, *(f"--column={word}" for word in words), "-o", tmp_path / "out.rem")
    survey = load(tmp_path / "out.rem")
    assert survey.bssids == ["ap1"]
    np.testing.assert_allclose(
        survey.samples[["x", "y", "yaw"]].tolist(), [(0, 1, np.pi / 2), (2.5, 1, np.pi)]
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x,y,ap1\n0,0,70\n1,0,55", "line 2: ap1 is '70'; levels are negative dBm, never percent"),
        ("x,y,bssid,rssi\n0,0,a,70%\n1,0,a,55%", "rssi_dbm is '70%'"),
        ("x,y,ap1,notes\n0,0,-50,\n1,0,-60,door", "notes holds text, such as 'door'.*--column ignore=notes"),
        ("x,y,ap1,noise\n0,0,-50,-92\n1,0,-60,-95", "noise does not look like"),
        ("x,y,ap1,tilt\n0,0,-50,-0.1\n1,0,-60,-0.2", "tilt is no level in dBm"),
        ("x,y,ap1,ap2\n0,0,-50,0\n1,0,0,-60", "levels of 0"),
        ("x,y,ap1\n0,0,-50\n1,0,-999", "go down to -120"),
        ("x,y,ap1\n1,1,-50\n1,1,-60", "the pose never moves"),
        ("x,y,ap1\n0,0,-50\n,0,-60", "line 3: x is missing"),
        ("x,y,ap1\n0,0,-50\n5000,0,-60", "the limit is 2000 m"),
        ("x,y,floor,ap1\n0,0,1,-50\n1,0,1.5,-60", "whole number"),
        ("x,y,yaw,ap1\n0,0,10,-50\n1,0,90,-60", "seems to be degrees"),
        ("t,x,y,ap1\n01/02/2026 10:00,0,0,-50", "write seconds, or as"),
        ("t,x,y,ap1\n46000.5,0,0,-50\n46000.50001,1,0,-60", "count days"),
        ("x;y;ap1\n1.234;0;-50\n1,5;0;-60", "may be thousands"),
        ('x,y,ap1\n"1,234",0,-50\n7,0,-60', "may be thousands"),
        ("x,y,address,rssi\n0,0,a,-50", "--column bssid=address"),
        ("x (px),y (px),ap1\n0,0,-50", "x is in px"),
        (f"x,y,{A},{A.upper()}\n0,0,-50,-60", "2 columns stand for"),
        ("x,y,ap1\n0,5,0,-50\n1,5,0,-60", "column 4, which has no name"),
        ("x,y,ap1,ap2\n0,0,-50,-60\n1,0,-5", "cut short"),
        ("x,y,bssid,rssi_dbm\n0,0,,-50", "bssid is missing"),
        ("x,y,seq,bssid,rssi_dbm\n0,0,1,a,-50\n0,0,1,a,-60", "another reading of it"),
        ('x,y,bssid,rssi_dbm\n0,0,"a,-50\n', "never closed"),
        ("east,north,ap1\n0,0,-50", "--column x=east --column y=north"),
        ("u,v,ap1\n-50,-60,-50", "--column x=NAME"),
        ("x,y\n0,0", "no levels"),
        ("x,y,ap1\n", "no rows"),
        ("0,0,-50\n1,0,-60", "no header"),
        ("", "no header"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(table, text, words):
    with pytest.raises(RemError, match=words):
        load(table(text))


def test_other_encodings_are_named(table):
    with pytest.raises(RemError, match="save it as CSV UTF-8"):
        load(table(WIDE, "utf-16"))


@pytest.mark.parametrize(
    ("module", "limit", "text"),
    [(text_files, "MAX_TABLE_BYTES", LONG), (cells, "MAX_TABLE_CELLS", LONG), (limits, "MAX_APS", WIDE)],
)
def test_limits_are_kept(table, monkeypatch, module, limit, text):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(RemError, match="the limit"):
        load(table(text))


def test_one_column_of_levels_is_one_ap(table):
    assert load(table("x,y,RSSI\n0,0,-50\n1,0,-60")).levels(["rssi_dbm"]).tolist() == [[-50], [-60]]


def test_a_constant_floor_in_a_full_table_is_not_heard(table):
    survey = load(table("x,y,ap1,ap2\n0,0,-50,-110\n1,0,-110,-60"))
    assert survey.readings["rssi_dbm"].tolist() == [-50, -60]


@pytest.mark.parametrize(
    ("rows", "levels"),
    [
        ("0,a,-1 0,b,-2 0,a,-3 0,b,-4 1,b,-5", [[-1, -2], [-3, -4], [np.nan, -5]]),
        ("0,a,-1 1,a,-2 1,b,-3 0,a,-4 0,b,-5", [[-1, np.nan], [-2, -3], [-4, -5]]),
        ("0,a,-1 1,a,-2 0,b,-3 1,b,-4", [[-1, -3], [-2, -4]]),
    ],
    ids=["standing", "coming back", "sorted by AP"],
)
def test_rows_without_time_are_grouped_into_scans_by_place(table, rows, levels):
    survey = load(table("y,x,bssid,rssi_dbm\n" + "".join(f"0,{row}\n" for row in rows.split())))
    np.testing.assert_array_equal(survey.levels(["a", "b"]), levels)


def test_rows_stamped_a_moment_apart_are_one_scan(table):
    survey = load(table("t,x,y,bssid,rssi_dbm\n1,0,0,a,-50\n1.001,0,0,b,-70\n2,1,0,b,-60\n2.002,1,0,a,-55"))
    assert survey.levels(["a", "b"]).tolist() == [[-50, -70], [-55, -60]]


def test_a_log_of_the_connected_ap_does_not_call_the_others_silent(table):
    survey = load(table("t,x,y,bssid,rssi_dbm\n1,0,0,a,-50\n2,1,0,a,-70\n3,2,0,b,-60"))
    assert set(survey.samples["listened"]) == {"link"}


@pytest.mark.parametrize(
    ("text", "heard"),
    [
        ("ap1,ap2\n-50,-60\n,\n\n-70,\n,\n", [2, 0, 1, 0]),
        ('ap1\n-50\n""\n\n-60\n', [1, 0, 1]),
        ("t,ap1\n1,-50\n,\n2,\n", [1, 0]),
        ("x,y,floor,ap1\nunknown,,ground,-50\n,,,\n", [1]),
    ],
)
def test_each_scan_to_locate_keeps_its_row_and_needs_no_position(table, text, heard):
    assert [len(seen.scan.readings) for seen in load_scans(table(text))] == heard


def test_points_keep_their_order_and_their_repeats(table):
    points, floors = read_points(table("Label;X;Y;Floor\nb;2,5;0;1\n;;;\na;1;0;0\nb;2,5;0;1\n"))
    assert (points.tolist(), floors.tolist()) == ([[2.5, 0], [1, 0], [2.5, 0]], [1, 0, 1])
    assert read_points(table("x y\n1 2\n"))[1] is None


def test_aps_may_have_a_name_or_a_place(table):
    aps = read_access_points(table(f"ID,x,y,floor,name\n{A.upper()},1,2,3,007\n{B},,,,Hall\n"))
    assert aps == {A: AccessPoint(A, position=(1, 2), floor=3, name="007"), B: AccessPoint(B, name="Hall")}
    with pytest.raises(RemError, match="both x and y"):
        read_access_points(table("id,x,y\na,1,\n"))
    with pytest.raises(RemError, match="same AP"):
        read_access_points(table("id,x,y\na,1,1\nA,2,2\n"))


def test_written_text_and_headers_are_no_formulas_but_numbers_stay_numbers(tmp_path):
    write_csv(pd.DataFrame({"=a": ["@b", "\tc", None], "level": [-1.5, np.nan, 2]}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines() == ["'=a,level", "'@b,-1.5", "\\x09c,", ",2.0"]
