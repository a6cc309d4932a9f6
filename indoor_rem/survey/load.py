"""One way in for survey files, tables and bags."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from indoor_rem.core import Observation, RemError, Survey
from indoor_rem.poses.reanchor import reanchor
from indoor_rem.survey.bags.settings import AS_RECORDED, BagSettings, is_bag
from indoor_rem.survey.checks import require_within_limits
from indoor_rem.survey.identity import Versions
from indoor_rem.survey.merge import merge
from indoor_rem.survey.scan_tables import read_scan_table, read_table
from indoor_rem.survey.selection import Selection
from indoor_rem.survey.survey_file import is_survey_file, read_survey_file

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Loader:
    columns: Mapping[str, str] = field(default_factory=dict)  # a table's own headers, to our names
    selection: Selection = field(default_factory=Selection)
    trajectory: Path | None = None  # a TUM file, onto which the samples are moved
    bags: BagSettings = AS_RECORDED

    def load(self, paths: Sequence[Path]) -> Survey:
        survey = self.versions(paths, originals=len(paths) > 1).current
        require_within_limits(survey)
        return survey

    def versions(self, paths: Sequence[Path], originals: bool = True) -> Versions:
        """Without `originals`, a survey file's first poses are not read, which halves the time."""
        if not paths:
            raise RemError("name at least one survey file, table or bag")
        if self.bags.poses_from and not any(map(is_bag, paths)):
            raise RemError("--poses-from pairs a bag's scans again; to move other surveys, use --trajectory")
        whole = merge([self._read(path, originals) for path in paths], paths)
        if not len(whole.current):
            raise RemError(f"{', '.join(map(str, paths))} has no samples")
        whole = whole.select(self.selection.mask(whole.current))
        return whole._replace(current=_follow(whole.current, self.trajectory)) if self.trajectory else whole

    def scans(self, path: Path) -> list[Observation]:
        """All of them, whatever the selection: each is owed its answer."""
        if _is_rem(path):
            return read_survey_file(path).observations()
        if is_bag(path):
            from indoor_rem.survey.bags.reading import read_bag_scans  # rosbags is slow to import

            return read_bag_scans(path, self.bags)
        return read_scan_table(path, self.columns).observations()

    def _read(self, path: Path, originals: bool) -> Versions:
        if _is_rem(path):
            survey = read_survey_file(path)
            if not originals:
                return Versions(survey, survey)
            before = read_survey_file(path, original_poses=True)  # longer, if it is still being recorded
            return Versions(survey, before.select(np.arange(len(before)) < len(survey)))
        if is_bag(path):
            from indoor_rem.survey.bags.reading import read_bag

            return read_bag(path, self.bags)
        return read_table(path, self.columns)


def load(*paths: Path | str, columns: Mapping[str, str] | None = None, **options: Any) -> Survey:
    """The samples of all the inputs, each once. The options are those of `Loader`."""
    return Loader(columns or {}, **options).load([Path(path) for path in paths])


def load_scans(
    path: Path | str, columns: Mapping[str, str] | None = None, **options: Any
) -> list[Observation]:
    """Every scan, in order. The input needs no positions, and none that it has is passed on."""
    return Loader(columns or {}, **options).scans(Path(path))


def _is_rem(path: Path) -> bool:
    """By its name too, so that one whose beginning is damaged is reported as that."""
    return is_survey_file(path) or (path.suffix == ".rem" and path.is_file())


def _follow(survey: Survey, path: Path) -> Survey:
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
    return reanchor(survey, trajectory)
