"""Real traffic to the guest's own APs. Each is in a network namespace, so that packets cross the air."""

import os
import re
import signal
import subprocess
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from indoor_rem.analysis.incident_finder import find_incidents
from indoor_rem.core import Pose, Sample, Survey
from support.radio_lab import HOSTAPD, LAB, LAB5, NOBODY, ROBOT, SUPPLICANT, RadioLab, sh, wait_for

GATEWAY = "10.9.0.1"
APS = ("wlan2", "wlan3")


class RoutedLab(RadioLab):
    def __init__(self):
        super().__init__()
        sh("iw reg set DE")
        wait_for(lambda: "country DE" in sh("iw reg get"))
        for ap in APS:
            sh(f"ip netns add {ap} && iw phy phy{ap[-1]} set netns name {ap}")
            sh(f"ip -n {ap} link set lo up && ip -n {ap} address add {GATEWAY}/24 dev {ap}")
        sh(f"ip link set {ROBOT} up && iw dev {ROBOT} set power_save off")
        sh(f"ip address add 10.9.0.2/24 dev {ROBOT} && ip route add default via {GATEWAY}")
        sh("setcap cap_net_raw+ep $(which ping)")  # as its package does; the shared folder drops it

    def reset(self):
        for ap in APS:
            self.start_ap(ap)
        self._start(ROBOT, SUPPLICANT, "wpa_supplicant", f"-i{ROBOT}", "-c")
        self.join(LAB)
        wait_for(lambda: " 1 received" in sh(f"ping -c 1 -W 1 {GATEWAY} || true"))

    def start_ap(self, interface):
        configuration = f"interface={interface}\n{HOSTAPD[interface]}"
        self._start(interface, configuration, "ip", "netns", "exec", interface, "hostapd")

    def at_ap(self, command):
        return sh(f"ip netns exec {APS[0]} {command}")


@pytest.fixture(scope="module")
def routed(radios):
    # The guest's clock races while it waits for a file of the host.
    for path in set(re.findall(r"/[^\s:]+", sh("ldd $(which ping tc iperf3)"))):
        os.utime(path)
    return RoutedLab()


@pytest.fixture
def lab(routed):
    routed.reset()
    return routed


@pytest.fixture
def longest_silence():
    """By a second ping, ten times as frequent as the sampler's."""
    log = Path("/run/witness")
    with log.open("w") as stream:
        witness = subprocess.Popen(["ping", "-nD", "-i", "0.02", GATEWAY], stdout=stream, stderr=stream)

    def measure():
        witness.send_signal(signal.SIGINT)
        witness.wait()
        stamps = map(float, re.findall(r"\[([\d.]+)\] \d+ bytes", log.read_text()))
        return max(later - earlier for earlier, later in pairwise(stamps))

    yield measure
    witness.kill()


def incidents_of(links):
    return find_incidents(Survey.from_samples([Sample.at(link, Pose(0.0, 0.0)) for link in links]))


def measured(links, name):
    return [value for link in links if (value := getattr(link.stats, name)) is not None]


def while_sampling(run, *steps):
    """The link's readings over these steps, each an action and the seconds after it."""
    run.until(lambda: measured(run.links, "rtt_ms"))
    links = []
    for action, seconds in ((lambda: None, 3), *steps):
        action()
        run.run(seconds)
        links += run.links
    return links


@pytest.mark.parametrize("backend", ["nl80211", "iw"])
def test_an_ordinary_user_measures_the_link_to_its_gateway(sampling, backend):
    run = sampling(backend, NOBODY)
    links = while_sampling(run, (lambda: None, 7))
    assert run.sampler.meter.pinger.host == GATEWAY
    assert len(measured(links, "rtt_ms")) == pytest.approx(50, abs=5)
    assert 0 < np.median(measured(links, "rtt_ms")) < 20
    assert set(measured(links, "loss_pct")) == {0}
    assert min(measured(links, "tx_mbps")) >= 1
    assert not measured(links, "throughput_mbps")
    assert not incidents_of(links)


def test_a_stopped_ap_is_an_outage_as_long_as_the_traffic_stopped(lab, sampling, longest_silence):
    run = sampling("nl80211", NOBODY)
    links = while_sampling(run, (lambda: lab.stop("wlan2"), 6), (lambda: lab.start_ap("wlan2"), 20))
    (outage,), truth = incidents_of(links), longest_silence()
    print(f"outage {outage.seconds:.2f} s, truth {truth:.2f} s")
    assert (outage.kind, outage.bssid, outage.cause) == ("outage", LAB, "sudden_drop")
    assert outage.seconds == pytest.approx(truth, abs=0.5)


def test_a_forced_roam_is_timed(lab, sampling, longest_silence):
    run = sampling("nl80211", NOBODY)
    lab.supplicant("bssid 0 00:00:00:00:00:00")
    links = while_sampling(run, (lambda: lab.supplicant(f"roam {LAB5}"), 8))
    (roam,), truth = [each for each in incidents_of(links) if each.kind == "roam"], longest_silence()
    print(f"roam {roam.seconds:.2f} s, truth {truth:.2f} s")
    assert (roam.bssid, links[-1].connected) == (LAB, LAB5)
    assert roam.seconds == pytest.approx(truth, abs=0.5)


def test_a_fifth_of_the_packets_dropped_is_a_slow_stretch(lab, sampling):
    run = sampling("nl80211", NOBODY)
    lab.at_ap("tc qdisc add dev wlan2 ingress")
    rule = "tc filter add dev wlan2 ingress protocol ip matchall action pass random determ drop 5"
    try:
        lossy = while_sampling(run, (lambda: lab.at_ap(rule), 2), (lambda: None, 30))[-150:]
    finally:
        lab.at_ap("tc qdisc delete dev wlan2 ingress")
    loss = np.mean(measured(lossy, "loss_pct"))
    print(f"loss {loss:.1f}%")
    assert loss == pytest.approx(20, abs=3)
    assert [each.kind for each in incidents_of(lossy)] == ["slow"]


def test_our_own_scans_are_not_blamed_on_the_site(sampling):
    run = sampling("nl80211")
    links = while_sampling(run, (lambda: None, 15))
    assert len(run.scans) > 3 and len(measured(links, "rtt_ms")) > 30
    assert max(measured(links, "rtt_ms")) < 50
    assert set(measured(links, "loss_pct")) == {0}


def test_a_host_that_never_answers_is_no_loss_and_none_sends_nothing(lab, sampling):
    def echoes():
        names, counts = (line.split() for line in lab.at_ap("grep Icmp: /proc/net/snmp").splitlines())
        return counts[names.index("InEchos")]

    before, quiet = echoes(), sampling("nl80211", NOBODY, ping_host="none")
    quiet.run(4)
    assert quiet.links and echoes() == before
    run = sampling("nl80211", scan="never", ping_host="10.9.0.77")
    run.run(12)
    assert run.links and not measured(run.links, "loss_pct")
    assert "10.9.0.77 are not measured" in run.sampler.fault


def test_bursts_are_capped_and_take_a_twentieth_of_the_time(lab, sampling):
    server = subprocess.Popen(["ip", "netns", "exec", APS[0], "iperf3", "-s"], stdout=subprocess.DEVNULL)
    try:
        wait_for(lambda: "5201" in lab.at_ap("ss -ltn"))
        run = sampling("nl80211", NOBODY, iperf3_server=GATEWAY, iperf3_mbps=1.0)
        busy, started = [], time.monotonic()

        def has_begun_a_third():
            busy.append(int(run.sampler.meter.bursts.is_running))
            return (np.diff([0, *busy]) > 0).sum() == 3

        run.until(has_begun_a_third, 150)
    finally:
        server.kill()
    assert time.monotonic() - started > 40
    assert np.mean(busy) <= 0.06
    assert measured(run.links, "throughput_mbps") == pytest.approx([1.0, 1.0], rel=0.2)
