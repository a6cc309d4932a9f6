"""The live half of docs/survey.md: a battery swap, a carry upstairs, and the report from rem/export."""

from pathlib import Path

import pandas as pd
import yaml
from std_srvs.srv import Trigger

from support.report import walkthrough_commands
from support.scene import stored


def test_a_battery_swap_and_a_second_floor_end_in_one_report(ros, tmp_path):
    survey = tmp_path / "lab.rem"
    builder = ros.start("rem_builder", survey=survey, network="eduroam")
    clock = iter(range(1_800_000_000, 1_900_000_000, 3600))

    def start_robot():
        return ros.start("pose_sync", backup=tmp_path / f"robot{len(ros.processes)}.rem")

    def drive(floor, seed):
        settings = {"stream": "full", "scan_rate": 0.5, "tf_rate": 5.0, "speedup": 50.0, "subscribers": 1}
        simulator = ros.start(
            "rem_simulator",
            site="two_floor_lab",
            floor=floor,
            seed=seed,
            duration=150.0,
            start_time=float(next(clock)),
            **settings,
        )
        ros.wait_for(lambda: simulator.poll() is not None)
        assert simulator.returncode == 0, simulator.output

    def runs():
        samples = stored(survey)
        return pd.DataFrame(samples.samples).groupby(["run", "floor"], sort=False).size() if samples else []

    robot = start_robot()
    drive(floor=0, seed=1)
    robot.interrupt()

    robot = start_robot()
    drive(floor=0, seed=2)
    for node, name, value in walkthrough_commands("ros2", "param", "set"):
        assert ros.set_parameter(node, name, yaml.safe_load(value)).successful
    drive(floor=1, seed=3)
    robot.interrupt()
    ros.wait_for(lambda: len(runs()) == 3 and runs().min() > 60)

    (first, _), (second, _), (upstairs, floor) = runs().index
    assert first != second and upstairs.startswith(second) and floor == 1  # the clock's jump adds a suffix
    ((service, _),) = walkthrough_commands("ros2", "service", "call")
    answer = ros.call(Trigger, service)
    assert answer.success, answer.message
    builder.interrupt()

    report = Path(answer.message)
    assert "left out" not in report.read_text(encoding="utf-8") + builder.output
    findings = pd.read_csv(report.with_name("findings.csv"))
    assert set(findings["network"]) == {"eduroam"} and set(findings["floor"]) == {0, 1}
    # Each floor is measured against its own SLAM map: 20×12 m, less the walls, and only partly driven.
    assert (findings["surveyed_m2"] + findings["unsurveyed_m2"]).between(230, 240).all()
    assert findings["surveyed_m2"].between(40, 200).all()
