"""Simulated halls that are quick to make at any size: racks, lanes 3 m apart, and a log-distance field."""

import numpy as np

from indoor_rem.core import Survey
from indoor_rem.core.survey import READING_COLUMNS, SAMPLE_COLUMNS, blank_rows
from indoor_rem.sim.site import draw_plan, outer_walls

CHANNELS_MHZ = np.array([2412, 2437, 2462, 5180, 5220, 5745])
START, DAY = 1.78e9, 86_400
SAMPLER_SPEED = 0.35  # m/s


class Hall:
    def __init__(self, width, height, devices, networks=1):
        """Each device has a BSSID for each network."""
        self.size = width, height
        racks = [(10, y, width - 10, y + 0.6) for y in np.arange(2.7, height - 2, 6)]
        self.plan = draw_plan([*outer_walls(width, height), *racks])
        self.places = (0.1 + np.outer(np.arange(devices), (0.7548777, 0.5698403))) % 1 * self.size
        self.device, network = np.divmod(np.arange(devices * networks), networks)
        names = [
            f"02:00:{d >> 8:02x}:{d & 255:02x}:00:{n:02x}" for d in range(devices) for n in range(networks)
        ]
        self.bssids, self.ssids = np.array(names, object), np.array([f"net{n}" for n in network], object)
        self.frequencies, self.networks = CHANNELS_MHZ[self.device % len(CHANNELS_MHZ)], networks

    def lap(self, day=0, sampler=False, step_m=0.5, with_plan=False):
        """Of full scans, or of the sampler's five link readings and a partial scan each second."""
        random, (width, height) = np.random.default_rng(day), self.size
        along = np.arange(1, width - 1, SAMPLER_SPEED / 6 if sampler else step_m)
        lanes = enumerate(np.arange(1.5, height, 3))
        places = np.vstack([np.column_stack([along[:: (-1) ** n], 0 * along + y]) for n, y in lanes])
        samples = blank_rows(len(places), SAMPLE_COLUMNS)
        samples["receiver"], samples["run"], samples["seq"] = "pi", f"day{day}", np.arange(len(places))
        samples["stamp"] = START + day * DAY + samples["seq"] * (1 / 6 if sampler else 2 * step_m)
        places += random.normal(0, 0.1, 2 if sampler else places.shape)
        samples["x"], samples["y"] = samples["odom_x"], samples["odom_y"] = places.T

        metres = np.hypot(np.linalg.norm(places[:, None] - self.places, axis=2), 2).astype(np.float32)
        held = metres.argmin(axis=1) * self.networks
        noise = random.standard_normal((len(places), len(self.bssids)), np.float32)
        dbm = np.rint(-36 - 34 * np.log10(metres)[:, self.device] + 3 * noise)
        samples["connected"], samples["listened"], is_heard = self.bssids[held], "all", dbm > -88
        if sampler:
            turn, halves = samples["seq"] % 12, np.split(CHANNELS_MHZ, 2)
            is_tried = np.arange(len(self.bssids)) == held[:, None]
            samples["listened"] = "link"
            for rows, channels in zip((turn == 0, turn == 6), halves, strict=True):
                samples["listened"][rows] = " ".join(map(str, channels))
                is_tried[rows] = np.isin(self.frequencies, channels)
            is_heard &= is_tried
            samples["rtt_ms"] = np.where(turn % 6, random.lognormal(2, 0.5, len(places)), np.nan)
        rows, aps = np.nonzero(is_heard)
        readings = blank_rows(len(rows), READING_COLUMNS)
        readings["sample"], readings["rssi_dbm"] = rows, dbm[rows, aps]
        readings["bssid"], readings["ssid"] = self.bssids[aps], self.ssids[aps]
        readings["frequency_mhz"] = self.frequencies[aps]
        readings["x"], readings["y"] = places[rows].T
        return Survey(samples, readings, {(f"day{day}", 0): self.plan} if with_plan else {})
