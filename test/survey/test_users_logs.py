"""Tables, bags and files as other tools write them."""

import re
import shlex
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from indoor_rem import RadioMap, load
from indoor_rem.core import Pose, RemError, Survey
from indoor_rem.messages.scans import sample_message, scan_message
from indoor_rem.poses.reanchor import align
from indoor_rem.sim.sites import office, two_floor_lab
from indoor_rem.sim.surveys import simulate_survey
from indoor_rem.survey import cells
from indoor_rem.survey.bags import cdr
from indoor_rem.survey.floor_plans import read_floor_plan, write_map_server
from indoor_rem.survey.save import save
from support.files import PLAN, START, assert_same, tf, write_bag
from support.mapping import lattice

PLACES = pd.DataFrame(lattice(10, 6, 2.0), columns=["x", "y"])
FALLING = -35 - 4 * PLACES["x"]


@pytest.fixture
def saved(tmp_path):
    def write(table, **options):
        table.to_csv(tmp_path / "log.csv", index=False, **options)
        return tmp_path / "log.csv"

    return write


def packets(seconds_apart):
    random = np.random.default_rng(0)
    stamps = np.cumsum(random.exponential(0.3, 400))
    aps = [f"02:00:00:00:{n:02}:10" for n in random.integers(12, size=400)]
    steps = stamps // 5
    return pd.DataFrame(
        {
            "t": START + stamps // seconds_apart * seconds_apart,
            "x": steps % 6,
            "y": steps // 6,
            "mac": aps,
            "rssi": -57,
        }
    )


@pytest.mark.parametrize("clock_step", [0.001, 1.0])
def test_a_packet_log_infers_no_silence(saved, caplog, clock_step):
    radio_map = RadioMap(load(saved(packets(clock_step))))
    assert "taken as one packet" in caplog.text and not radio_map.link_only
    assert np.nanmin(radio_map.coverage().strongest.values) > -60


def test_packets_stay_packets_in_every_format(saved, tmp_path):
    survey = load(saved(packets(0.001)))
    for name in ("out.rem", "out.csv", "out.mcap"):
        save(survey, tmp_path / name)
        assert set(load(tmp_path / name).samples["listened"]) == {"packet"}


def test_full_scans_in_a_long_table_are_no_packets(saved):
    scans = PLACES.assign(t=START + PLACES.index * 20).merge(
        pd.DataFrame({"bssid": list("abc")}), how="cross"
    )
    assert set(load(saved(scans.assign(rssi=-50))).samples["listened"]) == {"all"}


@pytest.mark.parametrize("columns", [{"bssid": "02:00:00:00:00:01"}, {"ssid": "lab", "bit_rate": 144.4}, {}])
def test_a_log_of_one_ap_is_of_the_link(saved, columns):
    survey = load(saved(PLACES.assign(rssi=FALLING, **columns)))
    assert (len(survey), len(survey.bssids), survey.is_link.all()) == (len(PLACES), 1, True)


@pytest.mark.parametrize("placeholder", ["<redacted>", "00:00:00:00:00:00", "02:00:00:00:00:00", "N/A"])
def test_a_placeholder_is_no_ap(saved, cli, tmp_path, placeholder):
    result = cli(
        "map", saved(PLACES.assign(ssid="home", bssid=placeholder, rssi=FALLING)), "-o", tmp_path / "out"
    )
    assert "is a placeholder" in result.output
    assert pd.read_csv(tmp_path / "out" / "access_points.csv").empty
    assert pd.read_csv(tmp_path / "out" / "findings.csv")["measures"][0] == "link quality"


def test_of_nameless_aps_in_one_scan_the_strongest_counts(saved):
    scans = PLACES.assign(t=START + PLACES.index * 20, bssid="<redacted>", ssid="home")
    survey = load(saved(scans.merge(pd.DataFrame({"rssi": [-80, -50, -70]}), how="cross")))
    assert survey.readings["rssi_dbm"].tolist() == [-50] * len(PLACES) and len(survey) == len(PLACES)


@pytest.mark.parametrize("stamped", [False, True])
@pytest.mark.parametrize(("step", "width"), [(75, 600), (10, 1500)])
def test_positions_that_are_not_metres_are_refused_until_the_unit_is_named(saved, cli, stamped, step, width):
    table = pd.DataFrame(lattice(width, 2 * step, step), columns=["x", "y"]).assign(a=-50, b=-60)
    path = saved(table.assign(t=START + table.index / 2) if stamped else table)
    refusal = cli("info", path).output
    assert "may not be in metres" in refusal
    assert f"0.0 to {width / 100:.1f}" in cli("info", path, *advice_in(refusal)).output


def advice_in(refusal):
    return shlex.split(refusal[refusal.index("--column") :])


@pytest.mark.parametrize(
    "names",
    [
        {"floor": "FloorID"},
        {"x": "LONGITUDE", "y": "LATITUDE", "floor": "FLOOR"},
        {"x": "ECoord", "y": "NCoord", "floor": "Floor No."},
        {"x": "pos_x (m)", "y": "pos_y (m)", "floor": "level"},
    ],
)
@pytest.mark.parametrize("is_long", [False, True])
def test_one_refusal_has_all_the_advice_and_keeps_the_floors_apart(saved, cli, names, is_long):
    table = PLACES.assign(MAC1=FALLING, MAC2=-60, floor=PLACES.index % 3, PhoneID=3, UserID="u4")
    if is_long:
        table = table.melt(
            ["x", "y", "floor", "PhoneID", "UserID"], var_name="AP address", value_name="Signal"
        )
    path = saved(table.rename(columns=names))
    refusal = cli("info", path)
    assert refusal.exit_code == 1
    result = cli("info", path, *advice_in(refusal.output)).output
    assert "24 samples, 48 readings of 2 APs" in result
    assert re.findall(r"^(\d)\s+8\s+\d", result, re.MULTILINE) == ["0", "1", "2"]


def test_a_long_table_does_not_pass_over_its_floors(saved):
    with pytest.raises(RemError, match="--column floor=FloorID"):
        load(saved(PLACES.assign(bssid="a", rssi=-50, FloorID=PLACES.index % 2)))


@pytest.mark.parametrize("separator", cells.SEPARATORS)
@pytest.mark.parametrize("filler", ["NaN", "n/a", "-", 100, -110, -200, -999])
def test_every_separator_and_filler_works_with_mapped_columns(saved, separator, filler):
    table = (
        PLACES.set_axis(["east", "north"], axis=1)
        .assign(**{f"ap{n}": FALLING - n for n in range(6)})
        .astype(object)
    )
    table.iloc[::2, 2:] = filler
    survey = load(saved(table, sep=separator), columns={"east": "x", "north": "y"})
    assert (len(survey), len(survey.readings)) == (24, 72)


def test_blocks_of_a_table_join_as_if_it_were_read_whole(saved, monkeypatch):
    table = PLACES.assign(bssid="a", rssi=FALLING.astype(object), ssid='two\nlines, "quoted"')
    table.loc[20, "rssi"] = "−40 dBm"
    whole = load(saved(table))
    monkeypatch.setattr(cells, "BLOCK_CELLS", 1)
    monkeypatch.setattr(cells, "FEWEST_BLOCK_LINES", 5)
    assert_same(load(saved(table)), whole)


@pytest.mark.parametrize(
    ("start", "name"),
    [
        (b'{"t": 0, "aps": [{"channel": 6}, {"channel": 6}]}\n', "JSON"),
        (b'[\n {"x": 1}]', "JSON"),
        (b'<?xml version="1.0"?>', "XML"),
        (b"PK\x03\x04", "a spreadsheet"),
        (b"\x1f\x8b\x08", "compressed"),
        (b"\x89PNG", "an image"),
        (b"\xd4\xc3\xb2\xa1", "a packet capture"),
        (b"image: map.pgm\n", "a floor plan"),
    ],
)
def test_a_file_of_another_format_is_named(tmp_path, start, name):
    (tmp_path / "log").write_bytes(start)
    with pytest.raises(RemError, match=f"log is {name}"):
        load(tmp_path / "log")


def test_a_topic_of_another_type_is_named(tmp_path, cli):
    bag = write_bag(tmp_path / "bag", [(START, "/wifi", cdr.make("std_msgs/String", data="-50"))])
    assert (
        "its type is std_msgs/String, where DiagnosticArray is"
        in cli("info", bag, "--scan-topic", "/wifi").output
    )


def scans_only(survey, path):
    events = []
    for sample in survey:
        stamp = sample.scan.stamp
        edges = ("odom", "base_footprint", sample.pose), ("map", "odom", Pose(0.0, 0.0, 0.0))
        events += [(stamp + step, "/tf", tf(stamp + step, *edges)) for step in (-0.75, -0.5, -0.25, 0)]
        scan = sample.scan._replace(readings=tuple(r._replace(age_s=0.0) for r in sample.scan.readings))
        events.append((stamp, "/wifi/scan", scan_message(cdr.make, scan)))
    return write_bag(path, events)


@pytest.mark.parametrize("bag_first", [False, True])
def test_a_scans_only_bag_and_its_live_survey_count_once(tmp_path, bag_first):
    live = simulate_survey(office(), seconds=60, run="live", receiver="pi", start=START)
    save(live.select(np.arange(60) >= 10), tmp_path / "live.rem")
    paths = [tmp_path / "live.rem", scans_only(live, tmp_path / "bag")]
    merged = load(*paths[:: -1 if bag_first else 1])
    assert (len(merged), np.count_nonzero(merged.samples["run"] == "live")) == (60, 50)


@pytest.mark.parametrize("floors", [(0, 1), (0, 0), (0, 1, 0)])
def test_a_scans_only_bag_keeps_its_floors_apart(tmp_path, floors):
    lab, drives = two_floor_lab(), []
    for number, floor in enumerate(floors):
        drive = simulate_survey(
            lab, seed=number, floor=floor, spacing=4, speed=0.5, start=START + 500 * number
        )
        drives.append(align(drive, lab.floor_origins[1]) if floor else drive)
    driven = Survey.concatenate(drives)
    found = load(scans_only(driven, tmp_path / "bag")).samples
    true = dict(driven.samples[["stamp", "floor"]].tolist())
    assert len(found) > 0.95 * len(driven) and found["floor"].tolist() == [
        true[stamp] for stamp in found["stamp"]
    ]


def test_packed_messages_are_the_bytes_that_rosbags_makes():
    for sample in simulate_survey(office(), seconds=3, stream="sampler", run="ü", receiver="pi"):
        assert sample_message(cdr.pack, sample) == cdr.encode(sample_message(cdr.make, sample))


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE samples SET floor = 'up'",
        "UPDATE readings SET rssi_dbm = 'n/a' WHERE sample = 3",
        "UPDATE slam_maps SET width = 13",
        "UPDATE samples SET run = x'ff'",
        "DELETE FROM map_images",
    ],
)
def test_a_survey_file_that_was_edited_badly_gets_one_line(tmp_path, cli, edit):
    save(simulate_survey(office(), seconds=5), tmp_path / "a.rem")
    with closing(sqlite3.connect(tmp_path / "a.rem")) as database, database:
        database.execute(edit)
    assert "is damaged" in cli("info", tmp_path / "a.rem").output


def test_samples_that_were_deleted_by_hand_take_their_readings_along(tmp_path):
    survey = simulate_survey(office(), seconds=9)
    save(survey, tmp_path / "a.rem")
    with closing(sqlite3.connect(tmp_path / "a.rem")) as database, database:
        database.execute("DELETE FROM samples WHERE id BETWEEN 3 AND 5")
    assert_same(load(tmp_path / "a.rem"), survey.take(np.array([0, 1, 5, 6, 7, 8])))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"image", b"%YAML:1.0\nimage"),
        (b"image", b"# B\xfcro\nsaved: 2026-13-45\nimage"),
        (b"origin: ", b"origin: !!python/tuple "),
        (b"0.0]", b"-nan]"),
    ],
)
def test_a_plan_as_other_tools_save_it_is_read(tmp_path, old, new):
    write_map_server(PLAN, path := tmp_path / "map.yaml")
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))
    assert read_floor_plan(path).is_copy_of(PLAN)
