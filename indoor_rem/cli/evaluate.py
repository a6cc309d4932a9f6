"""indoor-rem evaluate"""

import logging
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from indoor_rem.cli.inputs import Inputs, ap_positions_option, survey_options
from indoor_rem.cli.method_name import MethodName
from indoor_rem.cli.options import EXISTING, seed_option
from indoor_rem.core import AccessPoint, RemError
from indoor_rem.core.paths import users_path
from indoor_rem.locating.methods import methods_of

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


def _named_files(context: click.Context, option: click.Parameter, words: tuple[str, ...]) -> dict[str, Path]:
    files = {}
    for word in words:
        name, _, file = word.partition("=")
        if not file or Path(word).exists():
            name, file = Path(word).stem, word
        name = re.sub(r"[^\w.+-]+", "-", name).strip("_.+-") or "predictions"  # it heads columns and plots
        if name in files:
            raise RemError(f"two files of predictions are named {name}; write each as NAME=FILE")
        files[name] = EXISTING.convert(users_path(file), option, context)
    return files


@click.command()
@click.argument("survey_path", metavar="SURVEY", type=EXISTING)
@click.argument("test_path", metavar="[TEST]", type=EXISTING, required=False)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="evaluation",
    help="The folder for tables and plots.",
)
@click.option(
    "--method",
    "methods",
    type=MethodName(),
    multiple=True,
    help="Run this beside track and snapshot, instead of every method. Repeatable.",
)
@click.option(
    "--predictions",
    "prediction_files",
    metavar="[NAME=]FILE",
    multiple=True,
    callback=_named_files,
    help="Also score this table of another program's x and y for the scans of TEST. Repeatable.",
)
@click.option(
    "--figures",
    "figure_formats",
    type=click.Choice(["png", "svg", "pdf"]),
    multiple=True,
    default=["png", "svg"],
    help="The plots' file format. Repeatable.",
)
@click.option(
    "--experiments",
    type=click.Choice(methods_of("paper")),
    multiple=True,
    help="Also run this paper's full sweeps against its rivals; minutes to hours. Repeatable.",
)
@click.option("--quick", is_flag=True, help="Only a few points of each of those sweeps.")
@click.option(
    "--jobs", type=click.IntRange(1), help="Processes to run at once.  [default: one a core, up to 4]"
)
@ap_positions_option
@seed_option
@survey_options
def command(
    survey_path: Path,
    test_path: Path | None,
    output: Path,
    methods: tuple[str, ...],
    prediction_files: dict[str, Path],
    figure_formats: tuple[str, ...],
    experiments: tuple[str, ...],
    quick: bool,
    jobs: int | None,
    ap_positions: dict[str, AccessPoint],
    seed: int,
    inputs: Inputs,
) -> None:
    """Compare the methods on your own data, and name the one to use.

    TEST is another drive with its true positions. Without it, whole drives or blocks of SURVEY are
    held out. --run, --since and the like choose from SURVEY only.
    """
    from joblib import cpu_count

    from indoor_rem.evaluation.evaluate import HEADLINE, evaluate
    from indoor_rem.evaluation.holdout import held_out
    from indoor_rem.evaluation.jobs import Trial
    from indoor_rem.report.evaluation_plots import save_figures
    from indoor_rem.report.folder import staged
    from indoor_rem.survey.predictions import read_predictions
    from indoor_rem.survey.selection import Selection
    from indoor_rem.survey.tables import write_csv

    if prediction_files and not test_path:
        raise RemError("--predictions needs TEST, the scans that they answer, with their true positions")
    survey = inputs.survey(survey_path)
    if test_path:
        train, how = survey, "the test set"
        test = replace(inputs.loader, selection=Selection(), trajectory=None).load([test_path])
    else:
        mask, how = held_out(survey, seed)
        train, test, how = survey.select(~mask), survey.select(mask), f"held-out {how}"
    predictions = {
        name: read_predictions(path, test, inputs.loader.columns) for name, path in prediction_files.items()
    }
    output.mkdir(parents=True, exist_ok=True)  # fail now rather than after the work
    log.info("Fitting on %d samples; testing on %d, from %s", len(train), len(test), how)
    trial = Trial(train, test, inputs.given_plans(train), ap_positions, seed)
    evaluation = evaluate(trial, methods, experiments, quick, jobs or min(cpu_count(), 4), predictions)

    with staged(
        output, filter(None, [survey_path, test_path, *prediction_files.values()]), "evaluation"
    ) as scratch:
        for name, table in evaluation.tables.items():
            write_csv(table.round(4), scratch / f"{name}.csv")
        save_figures(evaluation, scratch, figure_formats)

    scores = evaluation.tables["methods"]
    headline = scores[HEADLINE].copy()
    headline.insert(2, "mean_95%_ci", _intervals(scores))
    for table in (headline, evaluation.tables["maps"].drop(columns="failed", errors="ignore")):
        click.echo(table.to_string(index=False, float_format="{:.2f}".format, na_rep="-") + "\n")
    click.echo(f"Use --method {evaluation.best}")
    log.info("Tables and plots are in %s", output)


def _intervals(scores: "pd.DataFrame") -> list[str]:
    bounds = zip(scores["mean_low_m"], scores["mean_high_m"], strict=True)
    return [f"{low:.2f}-{high:.2f}" if low <= high else "-" for low, high in bounds]
