"""Our configuration in the real RViz, judged by a screenshot, which stays in the test's folder."""

import numpy as np
import pytest
from PIL import ImageColor, ImageGrab

from indoor_rem.report.colours import INCIDENT_COLOURS, THRESHOLD_COLOUR, WALL_COLOUR
from indoor_rem.sim.sites import office
from indoor_rem.sim.surveys import simulate_survey
from indoor_rem.sim.traffic import Fault
from indoor_rem.survey.save import save
from support.stack import executable

pytestmark = pytest.mark.stack
TEAL = "#21918c"  # −60 dBm in the report
PANEL_PIXELS = 300


def test_a_resumed_survey_is_drawn_in_the_reports_colours(ros, stack, display, tmp_path):
    executable("rviz2", "rviz2")
    survey = simulate_survey(office(), stream="sampler", faults=[Fault("no_traffic", 100, 20)])
    save(survey, tmp_path / "a.rem")
    launch = stack.launch("mapping", env={"DISPLAY": display}, survey=tmp_path / "a.rem")

    def is_drawn():
        ros.spin(2)
        (picture := ImageGrab.grab(xdisplay=display)).save(tmp_path / "rviz.png")
        pixels = np.asarray(picture)[:, PANEL_PIXELS:].astype(int)
        least = {TEAL: 5_000, WALL_COLOUR: 5_000, THRESHOLD_COLOUR: 500, INCIDENT_COLOURS["outage"]: 200}
        return all(
            (np.abs(pixels - ImageColor.getrgb(colour)).max(axis=2) < 10).sum() > count
            for colour, count in least.items()
        )

    ros.wait_for(is_drawn)
    ros.spin(15)
    assert is_drawn()
    assert "ERROR" not in launch.output
