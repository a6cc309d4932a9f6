"""track, snapshot and the map on the streams that our own sampler makes, in the simulated office."""

import numpy as np
from _locating import averaged, drives_until_sure, score
from _shared import show

from indoor_rem.evaluation.metrics import map_error
from indoor_rem.locating.methods import make_localizer
from indoor_rem.sim.sites import office, open_room
from indoor_rem.sim.surveys import simulate_survey
from support.locating import without_odometry

DRIVES, DRIVE_S = (1, 2, 3), 240.0
SPACING_M = 0.7  # of the test drives' lanes, so that they do not retrace the survey
POWER_ONS = 15


def measure(name, site, stream):
    train = simulate_survey(site, stream=stream)
    tests = [simulate_survey(site, seconds=DRIVE_S, seed=s, stream=stream, spacing=SPACING_M) for s in DRIVES]
    track, snapshot = make_localizer(train), make_localizer(train, "snapshot")
    show(f"{name}.map", averaged(map_error(train, test)._asdict() for test in tests))
    show(f"{name}.track", averaged(score(track, test) for test in tests))
    show(f"{name}.snapshot", averaged(score(snapshot, test) for test in tests))
    return track, tests


def main():
    measure("locate.simulated_one_ap", open_room(6, 7, 1), "link")
    for stream in ("link", "full", "sampler"):
        name = f"locate.simulated_{stream}"
        track, tests = measure(name, office(), stream)
        if stream != "link":
            blind = (score(track, test, without_odometry(test.observations())) for test in tests)
            show(f"{name}.track_no_odom", averaged(blind))
    test = simulate_survey(office(), seed=4, stream="sampler", spacing=SPACING_M)
    starts = np.linspace(0, 0.8 * len(test), POWER_ONS).astype(int)
    show("locate.simulated_sampler.power_on", drives_until_sure(track, test, starts))


if __name__ == "__main__":
    main()
