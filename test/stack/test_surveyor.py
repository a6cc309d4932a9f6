"""A whole survey under the real Nav2 and a real SLAM, from an unknown map to the report."""

import math
import os
import signal

import numpy as np
import pytest
from PIL import ImageColor, ImageGrab

from indoor_rem import RadioMap
from indoor_rem.core.grid import FREE
from indoor_rem.nodes.view.survey_view import TO_COVER_COLOUR, TOUR_COLOUR
from indoor_rem.planning.drivable import drivable_regions
from support.scene import stored
from support.stack import executable

pytestmark = pytest.mark.stack
SPEEDUP = 3
AREA = "-3,-5.5 15,-5.5 15,6.5 -3,6.5"  # round the office, in the frame of a SLAM that began at START


def test_the_office_is_explored_surveyed_and_reported(ros, stack, display, tmp_path):
    executable("rviz2", "rviz2")
    robot = stack.robot(speedup=SPEEDUP, stream="sampler")
    # The rooms look alike to a lidar of 3.5 m, and the usual search of 8 m closes false loops between them.
    stack.slam_toolbox(map_update_interval=2.0, loop_search_space_dimension=2.0)
    stack.nav2()
    stack.launch("robot", sampler=False, use_sim_time=True)
    settings = {"survey": tmp_path / "a.rem", "area": AREA, "nav2_on_robot": True}
    launch = stack.launch("survey", use_sim_time=True, rviz=False, **settings)

    def status(key):
        return ros.diagnostics("/rem_surveyor").get(key, "")

    def is_drawn():
        ros.spin(1)
        (picture := ImageGrab.grab(xdisplay=display)).save(tmp_path / "rviz.png")
        return all(
            (np.abs(np.asarray(picture).astype(int) - ImageColor.getrgb(colour)).max(axis=2) < 6).sum() > 300
            for colour in (TO_COVER_COLOUR, TOUR_COLOUR)
        )

    ros.wait_for(lambda: float(status("driven_m") or 0) > 75, seconds=900)
    robot.speedup = 0.2
    rviz = stack.launch("rviz", env={"DISPLAY": display}, use_sim_time=True)
    ros.wait_for(lambda: is_drawn() and ros.spin(5) is None and is_drawn())
    os.killpg(rviz.pid, signal.SIGKILL)  # drawing without a GPU takes a core
    robot.speedup = SPEEDUP
    ros.wait_for(lambda: status("state") in ("finished", "paused"), seconds=1500)
    assert status("state") == "finished", launch.output
    robot.speedup = 1
    ros.wait_for(lambda: status("report").endswith("report.html"), seconds=180)

    track = np.array(robot.track)
    floor = robot.start.inverse().apply(robot.plan.centres_of(robot.plan.values == FREE))
    heatmap = RadioMap(stored(tmp_path / "a.rem")).coverage().strongest
    surveyed = np.isfinite(heatmap.at(floor, np.nan)).mean()
    from_start_m = math.dist(robot.pose[:2], robot.start[:2])
    print(
        f"{surveyed:.1%} surveyed in {np.hypot(*np.diff(track[:, 1:3], axis=0).T).sum():.0f} m and "
        f"{track[-1, 0] - track[0, 0]:.0f} s; {from_start_m:.2f} m from its start; "
        f"unreachable: {status('unreachable') or 'none'}"
    )
    assert surveyed > 0.95
    assert from_start_m < 0.75
    assert drivable_regions(robot.plan, 0.05).at(track[:, 1:3], 0).all(), "it touched a wall"
    assert (tmp_path / "a-report" / "report.html").is_file()
