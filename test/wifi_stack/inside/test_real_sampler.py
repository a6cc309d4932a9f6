import socket
import subprocess
import threading
import time
from itertools import pairwise

import pytest

from indoor_rem.core.text import escape_ssid
from indoor_rem.wifi.adapters import receiver_name
from indoor_rem.wifi.radio import BACKENDS
from support.radio_lab import (
    BROKEN,
    FAR,
    HIDDEN,
    LAB,
    LAB5,
    NOBODY,
    ODD,
    ODD_SSID,
    PATH_LOSS_DB,
    ROBOT,
    ROOT,
    SPARE,
    apply_cure,
    levels,
    sh,
)

every_backend = pytest.mark.parametrize("backend", BACKENDS)
scanning_backends = pytest.mark.parametrize("backend", ["nl80211", "iw"])
both_users = pytest.mark.parametrize("user", [ROOT, NOBODY], ids=["root", "user"])


def on_channel(scans, frequency):
    return [scan for scan in scans if frequency in scan.listened]


@every_backend
@both_users
def test_levels_follow_transmit_power(lab, sampling, backend, user):
    run, scans = sampling(backend, user), user == ROOT and backend != "iwconfig"
    for dbm in (15, 3):
        lab.set_power("wlan2", dbm)
        run.run(0.8)
        run.until(lambda: len(run.links) >= 8 and (on_channel(run.scans, 2412) or not scans))
        assert levels(run.links, LAB) == {dbm - PATH_LOSS_DB}
        assert levels(run.scans, LAB) == ({dbm - PATH_LOSS_DB} if scans else set())
    assert {(scan.connected, *scan.readings[0][2:4]) for scan in run.links} == {(LAB, "lab", 2412)}
    assert ("setcap" in run.sampler.fault) == (user == NOBODY and backend != "iwconfig")
    if not scans:  # a scan takes the radio away from its AP, so that some polls find nothing new
        assert (len(run.links) - 1) / (run.links[-1].stamp - run.links[0].stamp) == pytest.approx(5, rel=0.05)


@every_backend
@both_users
def test_a_connected_ap_that_stops_vanishes_and_the_robot_rejoins_it(lab, sampling, backend, user):
    run = sampling(backend, user)
    run.until(lambda: run.links)
    lab.silence_ap("wlan2")
    stopped = time.monotonic()
    run.until(lambda: run.links and not run.links[-1].readings)
    heard = [
        scan.stamp - reading.age_s
        for scan in run.links + run.scans
        for reading in scan.readings
        if reading.bssid == LAB
    ]
    late = [moment - stopped for moment in heard if moment > stopped + 0.25]
    # iwconfig counts no frames, so its level stands until the kernel gives up on the AP.
    assert max(late, default=0) < 5 if backend == "iwconfig" else not late
    assert run.links[-1].connected == ""
    lab.start_ap("wlan2")
    run.until(lambda: levels(run.links, LAB))


@scanning_backends
def test_a_stopped_ap_vanishes_though_the_kernel_still_lists_it(lab, sampling, backend):
    run = sampling(backend)
    run.until(lambda: levels(run.scans, ODD))
    lab.stop("wlan4")
    run.until(lambda: len(on_channel(run.scans, 2437)) == 2)
    assert ODD in sh(f"iw dev {ROBOT} scan dump")
    assert not levels(run.scans, ODD)


@scanning_backends
def test_the_rotation_finds_every_ap_whatever_its_name_and_elements(sampling, backend):
    run = sampling(backend)
    run.until(lambda: all(levels(run.scans, bssid) for bssid in (LAB, LAB5, ODD, BROKEN, HIDDEN, FAR)))
    assert {(r.bssid, r.ssid, r.frequency_mhz) for scan in run.scans for r in scan.readings} == {
        (LAB, "lab", 2412),
        (LAB5, "lab", 5180),
        (ODD, escape_ssid(ODD_SSID), 2437),
        (BROKEN, "Café ☕", 2437),
        (HIDDEN, "", 2437),
        (FAR, "far", 2472),
    }
    assert {len(scan.listened) for scan in run.scans} == {3}
    assert all(0 <= reading.age_s < 1.5 for scan in run.scans for reading in scan.readings)


@scanning_backends
def test_the_printed_cure_lets_a_user_scan_without_a_restart(sampling, backend):
    run = sampling(backend, NOBODY)
    run.until(lambda: run.sampler.fault)
    apply_cure(run.sampler.fault)
    run.until(lambda: levels(run.scans, ODD))
    assert not run.sampler.fault


@scanning_backends
def test_it_outlasts_busy_and_aborted_scans(sampling, backend):
    def abort():
        subprocess.run(["iw", "dev", ROBOT, "scan", "abort"], capture_output=True)

    run = sampling(backend, channels_per_scan=6)
    other = subprocess.Popen(["iw", "dev", ROBOT, "scan"], stdout=subprocess.DEVNULL)
    time.sleep(0.2)
    run.until(lambda: run.sampler.counts["busy"] >= 2 and run.links)
    assert not run.scans
    abort()
    other.wait()
    run.until(lambda: run.scans)
    run.until(lambda: abort() or run.sampler.counts["aborted"])
    assert not run.scans
    run.until(lambda: levels(run.scans, LAB))


@scanning_backends
def test_a_scan_past_its_deadline_is_aborted(sampling, backend):
    run = sampling(backend, channels_per_scan=40, scan_timeout_s=1.0)
    run.until(lambda: run.sampler.counts["timed_out"], seconds=3)
    assert not run.scans
    time.sleep(0.2)
    sh(f"iw dev {ROBOT} scan freq 2412")  # fails if the radio is still busy


@every_backend
def test_a_roam_never_mixes_two_aps(lab, sampling, backend):
    lab.set_power("wlan3", 2)
    run = sampling(backend)
    run.until(lambda: run.links)
    lab.supplicant(f"bssid 0 {LAB5}")
    lab.supplicant("reassociate")
    run.until(lambda: levels(run.links, LAB5))
    seen = {(r.bssid, r.rssi_dbm, r.frequency_mhz) for scan in run.links for r in scan.readings}
    assert seen <= {(LAB, 10 - PATH_LOSS_DB, 2412), (LAB5, 2 - PATH_LOSS_DB, 5180)}


@every_backend
@pytest.mark.parametrize("mishap", [f"ip link set {ROBOT} down", f"iw dev {ROBOT} del"], ids=["down", "gone"])
def test_it_says_nothing_while_the_interface_is_away_and_then_carries_on(lab, sampling, backend, mishap):
    run = sampling(backend, interface=ROBOT)
    run.until(lambda: run.links)
    sh(mishap)
    run.run(2.5)
    assert (run.links, run.scans) == ([], [])
    assert run.sampler.fault.startswith(f"{ROBOT} is down" if "down" in mishap else f"{ROBOT} is not")
    lab.stop(ROBOT)
    lab.reset()
    run.until(lambda: levels(run.links, LAB) and (levels(run.scans, LAB) or backend == "iwconfig"))


@scanning_backends
def test_a_second_adapter_scans_every_permitted_channel_flat_out(sampling, backend):
    run = sampling(backend, interface=SPARE)
    run.run(10)
    listened = {channel for scan in run.scans for channel in scan.listened}
    assert {2412, 2472, 5180, 5700} <= listened
    assert 2484 not in listened  # channel 14 is closed in Germany
    assert levels(run.scans, LAB5) == {10 - PATH_LOSS_DB}
    assert (run.links, run.sampler.counts["failed"]) == ([], 0)


def test_the_receiver_name_follows_the_hardware(lab):
    name = receiver_name(SPARE)
    sh(f"ip link set {SPARE} down && ip link set {SPARE} address 06:12:34:56:78:9a name renamed0")
    try:
        assert receiver_name("renamed0") == name != receiver_name(ROBOT)
    finally:
        sh("iw dev renamed0 del")


def test_scanning_does_not_stall_the_robots_link(sampling):
    experimental, frames, arrivals = 0x88B5, 750, []
    robot, ap = (socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(experimental)) for _ in "ab")
    ap.bind(("wlan2", experimental))
    ap.settimeout(3)

    def send():
        for _ in range(frames):
            robot.sendto(bytes(100), (ROBOT, experimental, 0, 0, bytes.fromhex(LAB.replace(":", ""))))
            time.sleep(0.02)

    def receive():
        while len(arrivals) < frames:
            ap.recv(200)
            arrivals.append(time.monotonic())

    threads = [threading.Thread(target=work) for work in (send, receive)]
    for thread in threads:
        thread.start()
    run = sampling("nl80211")
    run.until(lambda: not any(thread.is_alive() for thread in threads))
    gap = max(later - earlier for earlier, later in pairwise(arrivals))
    rate = (len(run.links) - 1) / (run.links[-1].stamp - run.links[0].stamp)
    print(
        f"{len(run.scans)} scans; link read at {rate:.1f} Hz; longest gap in the robot's frames {gap:.2f} s"
    )
    assert len(run.scans) >= 5
    assert len(arrivals) == frames
    assert gap < 0.5
    assert rate > 4.5
