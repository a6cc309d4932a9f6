"""A whole survey under the real Nav2 and a real SLAM, from an unknown map to the report."""

import math

import numpy as np
import pytest
from PIL import ImageColor, ImageGrab
from std_srvs.srv import Trigger

from indoor_rem import RadioMap
from indoor_rem.core.grid import FREE
from indoor_rem.nodes.view.survey_view import TO_COVER_COLOUR, TOUR_COLOUR
from indoor_rem.planning.drivable import drivable_regions
from indoor_rem.sim.sites import office
from indoor_rem.sim.surveys import simulate_survey
from indoor_rem.survey.save import save
from support.nav2_robot import Nav2Robot
from support.scene import stored
from support.stack import executable
from support.stack_robot import START

pytestmark = pytest.mark.stack
SPEEDUP = 4
NEAR_AP_COLOUR = "#5ec962"  # −45 dBm in the heatmap
AREA = "-3,-5.5 15,-5.5 15,6.5 -3,6.5"  # round the office, in the frame of a SLAM that began at START


def test_the_office_is_explored_surveyed_and_reported(ros, stack, tmp_path):
    robot = stack.robot(speedup=SPEEDUP, stream="sampler")
    # The rooms look alike to a lidar of 3.5 m, and the usual search of 8 m closes false loops between them.
    stack.slam_toolbox(map_update_interval=2.0, loop_search_space_dimension=2.0)
    stack.nav2()
    stack.launch("robot", sampler=False, use_sim_time=True)
    settings = {"survey": tmp_path / "a.rem", "area": AREA, "nav2_on_robot": True}
    launch = stack.launch("survey", use_sim_time=True, rviz=False, **settings)

    def status(key):
        return ros.diagnostics("/rem_surveyor").get(key, "")

    ros.wait_for(lambda: status("state") == "surveying", seconds=120)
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


def test_rviz_shows_what_is_missing_from_a_survey_before_the_robot_moves(ros, stack, display, tmp_path):
    executable("rviz2", "rviz2")
    survey = simulate_survey(office(), stream="sampler", start=1e9)
    save(survey.select(survey.samples["x"] < 5.5), tmp_path / "a.rem")
    robot = Nav2Robot(ros, office(), START)

    def is_drawn():
        ros.spin(3)
        (picture := ImageGrab.grab(xdisplay=display)).save(tmp_path / "rviz.png")
        pixels = np.asarray(picture).astype(int)
        return all(
            (np.abs(pixels - ImageColor.getrgb(colour)).max(axis=2) < 6).sum() > count
            for colour, count in ((TO_COVER_COLOUR, 50_000), (TOUR_COLOUR, 2_000), (NEAR_AP_COLOUR, 500))
        )

    try:
        stack.launch("robot", sampler=False)
        area = "-0.3,-0.3 16.3,-0.3 16.3,5.9 12.3,5.9 12.3,10.3 -0.3,10.3"
        stack.launch("survey", env={"DISPLAY": display}, survey=tmp_path / "a.rem", area=area)
        ros.wait_for(is_drawn, seconds=120)
        assert not robot.navigator.goals
        assert ros.call(Trigger, "rem/survey/start").success
        ros.wait_for(lambda: robot.navigator.driven_m > 1)
        assert is_drawn()
    finally:
        robot.close()
