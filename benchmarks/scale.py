"""How cost grows with the area, the APs and the hours driven, on simulated halls.

Each figure has its peer in the same run: the same work on the small site, or on one lap.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from _halls import Hall
from _shared import run_parts, show

from indoor_rem import RadioMap
from indoor_rem.live.live_map import LiveMap
from indoor_rem.live.recorder import Recorder
from indoor_rem.poses.trajectory import Trajectory
from indoor_rem.survey.survey_file import SurveyWriter

SMALL, LARGE, PATROLLED = (40, 25, 10), (200, 100, 200), (50, 40, 20)  # metres, metres and devices
LAPS, UPDATES, MOVED = 90, 120, 30
RESUME = """
import pathlib, sys
from indoor_rem.live.live_map import LiveMap
LiveMap(pathlib.Path(sys.argv[1]), 0.1).radio_map.coverage().strongest
"""
# A process inherits its parent's peak memory, so a small one starts each and reports on it.
WATCHER = """
import os, subprocess, sys
_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(status > 0)
"""
scratch = tempfile.TemporaryDirectory()
FOLDER = Path(scratch.name)


def stored(name, parts):
    if not (path := FOLDER / f"{name}.rem").exists():
        with SurveyWriter(path) as writer:
            for part in parts:
                writer.add(part)
    return path


def patrol(laps):
    hall = Hall(*PATROLLED)
    return stored(f"laps{laps}", (hall.lap(day, sampler=True) for day in range(laps)))


def cost(*words):
    """CPU seconds and peak MB of a Python process."""
    command = [sys.executable, "-c", WATCHER, sys.executable, *map(os.fspath, words)]
    return np.array(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split(), float)


def command(*words):
    return cost("-m", "indoor_rem", *words)


def compare(name, small, large):
    (seconds, megabytes), (times, memory_times) = large, large / small
    show(f"scale.{name}", {"s": seconds, "mb": megabytes, "s_ratio": times, "mb_ratio": memory_times})


def update():
    def seconds(survey):
        radio_map = RadioMap(survey.select(np.arange(len(survey)) < len(survey) - UPDATES))
        assert radio_map.coverage().strongest.values.size
        samples, started = (
            [survey.take(np.array([row])) for row in range(len(survey))[-UPDATES:]],
            time.process_time(),
        )
        for sample in samples:
            radio_map.add(sample)
            assert radio_map.coverage().strongest.values.size
        return (time.process_time() - started) / UPDATES

    small, large = seconds(Hall(*SMALL).lap()), seconds(Hall(*LARGE).lap())
    show("scale.update", {"ms": 1000 * large, "ratio": large / small})


def area():
    small = command("map", stored("small", [Hall(*SMALL).lap()]), "-o", FOLDER / "report")
    for name, networks in (("map_200", 1), ("map_3000", 15)):
        compare(
            name, small, command("map", stored(name, [Hall(*LARGE, networks).lap()]), "-o", FOLDER / "report")
        )


def hours():
    compare("map_laps", *(command("map", patrol(laps), "-o", FOLDER / "report") for laps in (1, LAPS)))
    compare("resume_laps", *(cost("-c", RESUME, patrol(laps)) for laps in (1, LAPS)))


def closure():
    """A further lap is recorded onto the patrol's file, and a trajectory then moves a few of its samples."""
    path, lap = FOLDER / "closure.rem", Hall(*PATROLLED).lap(LAPS, sampler=True)
    path.write_bytes(patrol(LAPS).read_bytes())
    recorder, poses = Recorder(path), np.column_stack([lap.positions, lap.samples["yaw"]])
    recorder.add({"": list(lap)})
    recorder.set_trajectory("", Trajectory(lap.samples["stamp"], poses))
    recorder.apply_trajectories()
    started, live = time.process_time(), LiveMap(path, 0.1)
    assert live.radio_map.coverage().strongest.values.size
    afresh = time.process_time() - started

    poses[-1000 - MOVED : -1000, 1] += 0.3
    recorder.set_trajectory("", Trajectory(lap.samples["stamp"], poses))
    started, moves = time.process_time(), recorder.apply_trajectories()
    assert live.refresh(moves) and not live.is_outdated and live.radio_map.coverage().strongest.values.size
    seconds = time.process_time() - started
    show("scale.closure", {"moved": len(moves[0].after), "s": seconds, "over_afresh": seconds / afresh})


def runs():
    hall = Hall(*LARGE[:2], 20)
    laps = [hall.lap(day, with_plan=True, step_m=0.5 if not day else 100) for day in range(100)]
    compare("info_runs", *(command("info", stored(f"runs{n}", laps[:n])) for n in (1, 100)))


def formats():
    """1.5 million readings, against reading them as a survey file."""
    hall = Hall(*LARGE)
    path = stored("readings", (hall.lap(day) for day in range(4)))
    load = "import sys, indoor_rem; indoor_rem.load(sys.argv[1])"
    as_file = cost("-c", load, path)
    for name, output in (("bag", FOLDER / "bag"), ("table", FOLDER / "table.csv")):
        compare(f"write_{name}", as_file, command("convert", path, "-o", output))
        compare(f"read_{name}", as_file, cost("-c", load, output))


def commands():
    """Each command on a site, and on one of ten times the area, APs and driving."""
    (FOLDER / "points.csv").write_text("x,y\n" + "".join(f"{n % 40},{n % 23}\n" for n in range(1000)))
    costs = []
    for size in (SMALL, (125, 80, 100)):
        hall, out = Hall(*size), FOLDER / f"out{size[0]}"
        survey, later = (stored(f"{size[0]}-{day}", [hall.lap(day, with_plan=True)]) for day in (0, 1))
        scans = stored(f"{size[0]}-scans", [hall.lap(2).take(np.arange(300))])
        words = {
            "info": [survey],
            "convert": [survey, later, "-o", out / "both.rem"],
            "map": [survey, "-o", out],
            "compare": [survey, later, "-o", out],
            "predict": [survey, FOLDER / "points.csv", "-o", out / "levels.csv"],
            "locate": [survey, scans, "-o", out / "places.csv"],
            "evaluate": [survey, scans, "--method", "snapshot", "--jobs", "1", "-o", out],
        }
        costs.append({name: command(name, *arguments) for name, arguments in words.items()})
    for name in costs[0]:
        compare(f"tenfold_{name}", costs[0][name], costs[1][name])


if __name__ == "__main__":
    run_parts({part.__name__: part for part in (update, area, hours, closure, runs, formats, commands)})
