"""One way in for survey files, tables and bags."""

from collections.abc import Mapping
from pathlib import Path

from indoor_rem.core import Observation, RemError, Survey
from indoor_rem.survey.checks import require_within_limits
from indoor_rem.survey.merge import Versions, merge
from indoor_rem.survey.scan_tables import read_table
from indoor_rem.survey.selection import Selection
from indoor_rem.survey.survey_file import is_survey_file, read_survey_file

EVERYTHING = Selection()


def load(
    *paths: Path | str, columns: Mapping[str, str] | None = None, selection: Selection = EVERYTHING
) -> Survey:
    """The samples of all the inputs, each once. `columns` maps a table's own headers to our names."""
    if not paths:
        raise RemError("name at least one survey file, table or bag")
    files = [Path(path) for path in paths]
    parts = [_read(path, columns, len(files) > 1) for path in files]
    whole = merge(parts, files)
    survey = whole.select(selection.mask(whole.current)).current
    require_within_limits(survey)
    return survey


def load_scans(
    path: Path | str, columns: Mapping[str, str] | None = None, selection: Selection = EVERYTHING
) -> list[Observation]:
    """Every scan, in order. The input needs no positions, and none that it has is passed on."""
    path = Path(path)
    survey = read_survey_file(path) if is_survey_file(path) else read_table(path, columns, placed=False)
    return survey.select(selection.mask(survey)).observations()


def _read(path: Path, columns: Mapping[str, str] | None, originals: bool) -> Versions:
    if is_survey_file(path):
        survey = read_survey_file(path)
        return Versions(survey, read_survey_file(path, original_poses=True) if originals else survey)
    survey = read_table(path, columns)
    return Versions(survey, survey)
