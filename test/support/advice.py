"""Sites that need advice, and advice without its report."""

from dataclasses import replace

import numpy as np

from indoor_rem import RadioMap
from indoor_rem.analysis.advice.advisor import Request
from indoor_rem.analysis.advice.channel_plan import BandPlan, Radio
from indoor_rem.analysis.outlook import outlook_of
from indoor_rem.analysis.views import choose_networks, make_views
from indoor_rem.core import AccessPoint
from indoor_rem.core.requirements import DEFAULT_REQUIREMENTS
from indoor_rem.sim import radio
from indoor_rem.sim.site import Site, draw_plan, outer_walls

USUAL_MHZ = (2412, 2437, 2462)
FEWEST = Request()


def outlook_for(survey, wish, requirements=DEFAULT_REQUIREMENTS, listed=None):
    """`survey` may be its RadioMap."""
    radio_map = survey if isinstance(survey, RadioMap) else RadioMap(survey, ap_positions=listed)
    views = make_views(radio_map, choose_networks(radio_map, ()), "", requirements)
    return outlook_of(wish, radio_map, views, requirements, listed or {})


def advice_for(survey, request=FEWEST, requirements=DEFAULT_REQUIREMENTS, listed=None):
    return outlook_for(survey, request, requirements, listed).advice


def true_levels(site, points):
    """Of the network's strongest AP."""
    own = tuple(ap for ap in site.aps if ap.ssid == site.network)
    return radio.Radio(replace(site, aps=own)).mean_dbm(points).max(axis=1)


def random_site(seed):
    """Rooms either side of a corridor, with walls of 10 to 30 cm, and APs dropped anywhere among them."""
    random = np.random.default_rng(seed)
    width, height = random.integers(22, 31), random.integers(12, 17)
    walls, south = outer_walls(width, height), random.integers(4, height - 6)
    for low, high, front in ((0, south, south - 0.1), (south + 2, height, south + 2)):
        cuts = np.linspace(0, width, random.integers(4, 7))
        cuts[1:-1] += random.uniform(-1, 1, len(cuts) - 2)
        for left, right in zip(cuts.round(1), cuts[1:].round(1), strict=False):
            door = round(random.uniform(left + 0.5, right - 1.7), 1)
            walls += [(left, front, door, front + 0.1), (door + 1.2, front, right, front + 0.1)]
            walls += [(left, low, left + random.choice([0.1, 0.1, 0.2, 0.3]), high)] * bool(left)
    plan = draw_plan(walls, 0.1)
    free = plan.centres()[plan.is_free(plan.centres())]
    names = ["site"] * 2 + ["other"] * 3
    aps = [
        AccessPoint(f"02:00:00:00:{n:02x}:00", name, USUAL_MHZ[n % 3], tuple(random.choice(free).tolist()))
        for n, name in enumerate(names)
    ]
    return Site({0: plan}, tuple(aps), seed=seed)


def channel_case(seed, ours):
    """A BandPlan of so many of our radios and three neighbours', their channels, and `ours` again."""
    random = np.random.default_rng(seed)
    nodes, places = random.uniform(0, 40, (300, 2)), random.uniform(0, 40, (ours + 3, 2))
    dbm = -40 - 32 * np.log10(np.hypot(np.linalg.norm(places[:, None] - nodes, axis=2), 2))
    present = [*random.choice(USUAL_MHZ, ours).tolist(), *random.choice(range(2412, 2463, 5), 3).tolist()]
    radios = [Radio(mhz, 20, dbm[n], n < ours, n < ours) for n, mhz in enumerate(present)]
    return BandPlan("2.4", radios, np.full(len(nodes), 1600 / len(nodes))), present, ours
