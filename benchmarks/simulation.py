"""How many times faster than the robot it stands in for the simulator can run, on one core."""

import importlib.util
import sys
import tempfile
import time
from pathlib import Path

from _processes import cpu_seconds
from _shared import show

from indoor_rem.sim.sites import office, open_room
from indoor_rem.sim.surveys import simulate_survey


def library(name, site, seconds, stream):
    started = time.process_time()
    simulate_survey(site, seconds=seconds, stream=stream)
    show(f"simulation.{name}", {"times_real_time": seconds / (time.process_time() - started)})


def node(tf_rate):
    from support.ros import Ros

    with tempfile.TemporaryDirectory() as folder:
        ros = Ros(Path(folder))
        try:
            simulator = ros.start("rem_simulator", speedup=20.0, tf_rate=tf_rate)

            def cpu_at(seconds):
                ros.wait_for(lambda: float(ros.diagnostics("/rem_simulator").get("simulated_s", 0)) > seconds)
                return float(ros.diagnostics("/rem_simulator")["simulated_s"]), cpu_seconds(simulator.pid)

            (start, cpu_before), (end, cpu_after) = cpu_at(10), cpu_at(300)
        finally:
            ros.close()
    show(f"simulation.node_tf_{tf_rate:g}_hz", {"times_real_time": (end - start) / (cpu_after - cpu_before)})


library("office", office(), 14_000, "sampler")
library("hall_of_100_aps", open_room(100, 60, 100), 3600, "full")
if importlib.util.find_spec("rclpy"):
    node(tf_rate=5.0)
    node(tf_rate=20.0)
else:
    print("no ROS 2 here: skipping the node", file=sys.stderr)
