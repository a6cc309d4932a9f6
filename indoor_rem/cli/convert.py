"""indoor-rem convert"""

import logging
import math
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from indoor_rem.cli.inputs import Inputs, survey_options
from indoor_rem.cli.options import EXISTING, WRITABLE, refuse_to_overwrite
from indoor_rem.core import Pose, RemError, Survey, limits
from indoor_rem.core.pieces import Key
from indoor_rem.survey.selection import in_runs, require_runs

log = logging.getLogger(__name__)


@click.command()
@click.argument("paths", metavar="INPUT...", nargs=-1, required=True, type=EXISTING)
@click.option("-o", "--output", required=True, type=WRITABLE, help="It must not exist yet.")
@click.option(
    "--align",
    type=(float, float, float),
    default=None,
    metavar="X Y YAW",
    help="Where the origin of the run that does not match lies in the others' frame: metres and radians.",
)
@click.option(
    "--align-run", "to_move", multiple=True, metavar="NAME", help="Move this run, and keep the others."
)
@click.option("--align-floor", "floor", type=int, help="Move only what is on this floor.")
@survey_options
def command(
    paths: tuple[Path, ...],
    output: Path,
    align: tuple[float, float, float] | None,
    to_move: tuple[str, ...],
    floor: int | None,
    inputs: Inputs,
) -> None:
    """Convert between survey file, table and bag; several inputs merge.

    The output is a survey file (.rem), a long table (.csv), or a bag (a folder, .mcap or .db3).
    """
    from indoor_rem.alignment.gate import check_frames
    from indoor_rem.survey.save import check_output, save

    refuse_to_overwrite(output, paths)
    check_output(output)
    if not align and (to_move or floor is not None):
        raise RemError("--align-run and --align-floor say what --align X Y YAW moves; give that too")
    if align and not (
        abs(align[2]) <= math.tau + 0.01 and np.abs(align[:2]).max() <= limits.MAX_COORDINATE_M
    ):
        raise RemError(f"--align is {align}; give metres, metres, and radians up to a full turn")
    survey = inputs.loader.read(paths)
    if align:
        named = to_move or inputs.loader.selection.runs
        survey = _aligned(survey, _to_align(survey, named, floor), Pose(*align))
    given = inputs.given_plans(survey)
    plans = survey.slam_maps | {(run, level): given[level] for run, level in _keys(survey) if level in given}
    survey = replace(survey, slam_maps=plans)
    save(survey, output)
    log.info("wrote %d samples to %s", len(survey), output)
    for reason in check_frames(survey).warnings.values():
        log.warning("stored, but when mapping, %s", reason)


def _keys(survey: Survey) -> list[Key]:
    return list(survey.rows_by_run())


def _to_align(survey: Survey, runs: tuple[str, ...], floor: int | None) -> list[Key]:
    """The named runs; or else the one that does not match, or the only one."""
    from indoor_rem.alignment.gate import unmatched_runs

    require_runs(survey.samples["run"], runs)
    keys = (
        _keys(survey.select(in_runs(survey, runs))) if runs else list(unmatched_runs(survey)) or _keys(survey)
    )
    keys = [key for key in keys if floor in (None, key[1])]
    if not keys:
        raise RemError(f"there is nothing to align on floor {floor}")
    if not runs and len(names := dict.fromkeys(run for run, _ in keys)) > 1:
        raise RemError(f"--align could mean any of the runs {', '.join(names)}; choose with --align-run NAME")
    if len(floors := sorted({level for _, level in keys})) > 1:
        raise RemError(f"floors {floors} may each have their own frame; choose with --align-floor")
    return keys


def _aligned(survey: Survey, keys: list[Key], origin: Pose) -> Survey:
    from indoor_rem.poses.reanchor import align, describe_moves

    moved = align(survey, origin)
    rows = np.array([key in keys for key in survey.samples[["run", "floor"]].tolist()])
    heard = rows[survey.readings["sample"]]
    moved.samples[~rows], moved.readings[~heard] = survey.samples[~rows], survey.readings[~heard]
    runs = ", ".join(f"run {run} on floor {floor}" for run, floor in keys)
    log.info("%s: %s", runs, describe_moves(survey, moved))
    # A saved map that other runs drove on too is in their frame already.
    fixed = [plan for key, plan in survey.slam_maps.items() if key not in keys]
    own = [
        key
        for key in keys
        if key in survey.slam_maps and not any(map(survey.slam_maps[key].is_copy_of, fixed))
    ]
    return replace(moved, slam_maps=survey.slam_maps | {key: moved.slam_maps[key] for key in own})
