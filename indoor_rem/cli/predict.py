"""indoor-rem predict"""

from collections.abc import Mapping
from itertools import compress
from pathlib import Path

import click

from indoor_rem.cli.inputs import Inputs, ap_positions_option, survey_options
from indoor_rem.cli.options import EXISTING, WRITABLE, planned_option, refuse_to_overwrite, seed_option
from indoor_rem.core import AccessPoint, RemError
from indoor_rem.core.passers_by import MOST, PassersBy
from indoor_rem.core.pieces import Pieces
from indoor_rem.core.scan import find_listed
from indoor_rem.core.text import canonical_bssid

MAX_ANSWERS = 50_000_000  # points times APs; the table would run to a gigabyte


@click.command()
@click.argument("survey", type=EXISTING)
@click.argument("points", type=EXISTING)
@click.option("-o", "--output", type=WRITABLE, required=True, help="The CSV file to write.")
@click.option(
    "--ap",
    "names",
    multiple=True,
    metavar="NAME",
    help="A BSSID, an SSID, or a name from --ap-positions. Repeatable; by default every AP.",
)
@survey_options
@ap_positions_option
@planned_option
@seed_option
def command(
    survey: Path,
    points: Path,
    output: Path,
    names: tuple[str, ...],
    inputs: Inputs,
    ap_positions: dict[str, AccessPoint],
    planned_file: Path | None,
    seed: int,
) -> None:
    """Predict the signal at each row of POINTS, a table of x, y and maybe floor.

    For each AP it writes the level in dBm when heard, <ap>_std (the standard deviation of one reading)
    and <ap>_heard (the probability that a scan hears it). An AP from --planned also gets
    <ap>_planned, which is 1, since nothing of it was measured.
    """
    import numpy as np
    import pandas as pd

    from indoor_rem.mapping.radio_map import RadioMap
    from indoor_rem.propagation.model import SiteModel
    from indoor_rem.propagation.planned import resolve
    from indoor_rem.survey.tables import read_planned, write_csv

    refuse_to_overwrite(output, filter(None, [survey, points, planned_file]))
    plan = read_planned(planned_file) if planned_file else None
    places, floors = inputs.points(points)
    with inputs.pieces(survey) as (surveyed, _):
        if not plan and len(places) * MOST > MAX_ANSWERS:  # refuse before the fitting, which takes longest
            _require_few_answers(len(places), _count(names, surveyed, ap_positions))
        plans = inputs.given_plans(surveyed)
        radio_map = RadioMap.of_pieces(surveyed, floor_plans=plans, ap_positions=ap_positions, seed=seed)
    planned = {}
    if plan:
        model = SiteModel(radio_map, radio_map.default_network)
        planned = {each.ap.bssid: each for each in resolve(plan, model, radio_map.default_network)}
    aps = _chosen(names, radio_map.aps | {bssid: each.ap for bssid, each in planned.items()})
    _require_few_answers(len(places), len(aps))
    if floors is None:
        if len(places) and len(radio_map.floors) > 1:
            raise RemError(f"the survey has floors {radio_map.floors}, so {points} needs a floor column")
        floors = np.full(len(places), radio_map.floors[0])

    answers = np.empty((len(places), len(aps), 3))
    is_planned = np.array([bssid in planned for bssid in aps.values()])
    for floor in np.unique(floors).tolist():
        rows = np.flatnonzero(floors == floor)
        measured = radio_map.predict(places[rows], floor, list(compress(aps.values(), ~is_planned)))
        answers[np.ix_(rows, ~is_planned)] = np.stack(measured, axis=2)
        for column, bssid in enumerate(aps.values()):
            if bssid in planned:
                answers[rows, column] = np.hstack(planned[bssid].predict(model, places[rows], floor))
    columns = [name + suffix for name in aps for suffix in ("", "_std", "_heard")]
    where = pd.DataFrame({"x": places[:, 0], "y": places[:, 1], "floor": floors})
    table = pd.DataFrame(answers.round(3).reshape(len(places), len(columns)), columns=columns)
    flags = pd.DataFrame({f"{name}_planned": 1 for name in compress(aps, is_planned)}, where.index)
    write_csv(pd.concat([where, table, flags], axis=1), output)


def _count(names: tuple[str, ...], survey: Pieces, listed: Mapping[str, AccessPoint]) -> int:
    """How many APs `_chosen` will give."""
    passers_by, heard = PassersBy(listed), set()
    for piece in survey.by_date():
        heard.update(passers_by.without(piece).readings[["bssid", "ssid"]].tolist())
    networks = dict(sorted(heard))
    known = find_listed(listed, networks)
    return len(
        _chosen(names, {b: known.get(b, AccessPoint(b))._replace(ssid=s) for b, s in networks.items()})
    )


def _require_few_answers(points: int, aps: int) -> None:
    if points * aps > MAX_ANSWERS:
        raise RemError(f"{points} points by {aps} APs is over {MAX_ANSWERS}; choose APs with --ap")


def _chosen(names: tuple[str, ...], aps: Mapping[str, AccessPoint]) -> dict[str, str]:
    """The BSSID under each column name: a BSSID as the user spelled it, and the others as they are."""
    if not aps:
        raise RemError("the survey heard no AP, so there is nothing to predict")
    chosen = {} if names else {bssid: bssid for bssid in aps}
    for name in names:
        if canonical_bssid(name) in aps:
            chosen[name] = canonical_bssid(name)
        elif name and (matches := [ap.bssid for ap in aps.values() if name in (ap.ssid, ap.name)]):
            chosen.update({bssid: bssid for bssid in matches})
        else:
            some = ", ".join(list(aps)[:3])
            raise RemError(
                f"the survey has no AP or network called {name!r}; its {len(aps)} APs begin {some}"
            )
    return chosen
