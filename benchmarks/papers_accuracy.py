"""The papers' methods with their defaults, beside a peer: on the sampler's stream and on real sets.

Name sets as arguments to run only those; uji is run only when named.
"""

import sys

from _shared import real_trial, show

from indoor_rem.evaluation.comparison import measure_method
from indoor_rem.evaluation.jobs import Trial
from indoor_rem.sim.sites import office
from indoor_rem.sim.surveys import simulate_survey

SIMULATED = ["simulated_sampler", "simulated_link"]


def simulated_trial(stream):
    train = simulate_survey(office(), stream="sampler")
    return Trial(train, simulate_survey(office(), stream=stream, seed=1), train.floor_plans)


for name in sys.argv[1:] or [*SIMULATED, "nycu_tb3", "tokyo_b14", "tokyo_b3", "sod_cetc331"]:
    trial = simulated_trial(name.removeprefix("simulated_")) if name in SIMULATED else real_trial(name)
    rows = {
        method: measure_method(trial, method) for method in ("extra-trees", "etr-walk", "bayes", "abc-ann")
    }
    for method, row in rows.items():
        figures = {
            key: row[key] for key in ("mean_m", "floor_hit", "within_radius95", "median_radius_m", "cpu_s")
        }
        show(
            f"{name}.{method}", figures | {"cpu_to_extra_trees": row["cpu_s"] / rows["extra-trees"]["cpu_s"]}
        )
