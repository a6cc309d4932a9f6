"""A small site whose findings can be worked out by hand, and the commands of the docs' walkthrough."""

import re
import shlex
from pathlib import Path

import numpy as np

from indoor_rem.core import FloorPlan, Pose, Reading, Survey
from indoor_rem.core.grid import FREE, UNKNOWN
from support.mapping import lattice, survey_of

WEST, WEST_5, SPARE, NEIGHBOUR = (f"02:00:00:00:{n}" for n in ("01:10", "01:11", "02:10", "03:10"))
WALKTHROUGH = Path(__file__).parents[2] / "docs" / "survey.md"


def hall(network="lab", neighbour="next door", floor=0, louder_db=0.0):
    """Driven over 12×4 m of a 20×4 m plan, so the map reaches x = 14.

    At −67 dBm, `network` ends at x = 9, its 5 GHz radio at x = 6 and its second AP at x = 3.
    """

    def hear(x, y):
        return [
            Reading(WEST, -40 - 3 * x + louder_db, network, 2412),
            Reading(WEST_5, -49 - 3 * x + louder_db, network, 5180),
            Reading(SPARE, -61 - 2 * x + louder_db, network, 2437),
            Reading(NEIGHBOUR, -35 - 5 * y, neighbour, 2462),
        ]

    survey = survey_of(lattice(12, 4), hear, floor, connected=WEST)
    survey.samples["seq"] = np.arange(len(survey)) + 1000 * floor
    cells = np.pad(np.full((40, 200), FREE, np.int8), 5, constant_values=UNKNOWN)
    return Survey(
        survey.samples, survey.readings, {("", floor): FloorPlan(cells, 0.1, Pose(-0.5, -0.5, 0.0))}
    )


def walkthrough_blocks(language):
    return re.findall(f"```{language}\n(.*?)```", WALKTHROUGH.read_text(encoding="utf-8"), re.DOTALL)


def walkthrough_commands(*start):
    """The rest of each command that begins with these words."""
    lines = "".join(walkthrough_blocks("sh")).replace("\\\n", "").splitlines()
    commands = [shlex.split(line, comments=True) for line in lines]
    return [words[len(start) :] for words in commands if tuple(words[: len(start)]) == start]
