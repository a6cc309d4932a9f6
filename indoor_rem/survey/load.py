"""One way in for survey files, tables and bags."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from indoor_rem.core import Observation, RemError, Survey
from indoor_rem.core.passers_by import PassersBy
from indoor_rem.core.pieces import Pieces
from indoor_rem.poses.plausibility import plausible_part
from indoor_rem.poses.reanchor import describe_moves, reanchor
from indoor_rem.survey.bags.settings import AS_RECORDED, BagSettings, is_bag
from indoor_rem.survey.checks import require_within_limits
from indoor_rem.survey.file_format import is_survey_file
from indoor_rem.survey.merge import merge
from indoor_rem.survey.readers import ReadOptions, reader_for
from indoor_rem.survey.selection import Selection
from indoor_rem.survey.survey_reader import SurveyReader

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Loader:
    columns: Mapping[str, str] = field(default_factory=dict)  # a table's own headers, to our names
    selection: Selection = field(default_factory=Selection)
    trajectory: Path | None = None  # a TUM file, onto which the samples are moved
    bags: BagSettings = AS_RECORDED
    trust_trajectory: bool = False  # even where odometry contradicts it

    def load(self, paths: Sequence[Path]) -> Survey:
        survey = self.read(paths)
        require_within_limits(survey)
        return PassersBy().without(survey)

    @contextmanager
    def pieces(self, paths: Sequence[Path]) -> Iterator[Pieces]:
        """As `load`. A survey file that needs no merging or moving is not read whole."""
        if len(paths) != 1 or not is_survey_file(paths[0]) or self.trajectory or self.bags.poses_from:
            survey = self.read(paths)
            require_within_limits(survey)
            yield Pieces.of(survey)
            return
        with closing(SurveyReader(paths[0])) as reader:
            pieces = reader.pieces()
            if not pieces.runs:
                raise RemError(f"{paths[0]} has no samples")
            yield self.selection.of_pieces(pieces).each(require_within_limits)

    def read(self, paths: Sequence[Path]) -> Survey:
        """As `load`, but also a survey that is past the limits of a map."""
        if not paths:
            raise RemError("name at least one survey file, table or bag")
        if self.bags.poses_from and not any(map(is_bag, paths)):
            raise RemError("--poses-from pairs a bag's scans again; to move other surveys, use --trajectory")
        options = ReadOptions(self.columns, self.bags)
        whole = merge([reader_for(path).read_survey(path, options) for path in paths], paths)
        if not len(whole):
            raise RemError(f"{', '.join(map(str, paths))} has no samples")
        if not (chosen := self.selection.mask(whole)).all():
            whole = whole.select(chosen)
        if self.trajectory:
            whole = _follow(whole, self.trajectory, self.trust_trajectory)
        if self.trajectory or self.bags.poses_from:
            log.info(describe_moves(whole.as_recorded(), whole))
        return whole

    def scans(self, path: Path) -> list[Observation]:
        """All of them, whatever the selection: each is owed its answer."""
        return reader_for(path).read_scans(path, ReadOptions(self.columns, self.bags))


def load(*paths: Path | str, columns: Mapping[str, str] | None = None, **options: Any) -> Survey:
    """The samples of all the inputs, each once. The options are those of `Loader`."""
    return Loader(columns or {}, **options).load([Path(path) for path in paths])


def load_scans(
    path: Path | str, columns: Mapping[str, str] | None = None, **options: Any
) -> list[Observation]:
    """Every scan, in order. The input needs no positions, and none that it has is passed on."""
    return Loader(columns or {}, **options).scans(Path(path))


def _follow(survey: Survey, path: Path, trust: bool) -> Survey:
    from indoor_rem.survey.tum import read_tum

    trajectory = read_tum(Path(path))
    start, end = trajectory.stamps[[0, -1]]
    stamps = survey.samples["stamp"]
    outside = np.count_nonzero(~((stamps >= start) & (stamps <= end)))
    if outside == len(survey):
        timed = stamps[~np.isnan(stamps)]
        ours = f"run from {timed.min():.1f} to {timed.max():.1f}" if len(timed) else "have none"
        raise RemError(f"the stamps of {path} run from {start:.1f} to {end:.1f} s, but the samples {ours}")
    if outside:
        log.warning("%d of %d samples lie outside the times of %s, and stay put", outside, len(survey), path)
    try:
        trajectory = trajectory if trust else plausible_part(survey, trajectory)
    except RemError as error:
        raise RemError(
            f"{path}: {error}; cut it off before that, or use it as it is with --trust-frames"
        ) from None
    return reanchor(survey, trajectory)
