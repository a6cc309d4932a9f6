"""Several surveys as one, with every sample once."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from indoor_rem.core import Survey
from indoor_rem.survey.identity import KEY, Versions, fingerprint, level_sums

log = logging.getLogger(__name__)


def merge(parts: Sequence[Versions], paths: Sequence[Path]) -> Versions:
    """Of a sample's copies the first is kept, unless a later one's pose has been corrected."""
    if len(parts) == 1:
        return parts[0]
    apart: list[Versions] = []
    for part, path in zip(parts, paths, strict=True):
        apart.append(_renamed_where_it_clashes(part, path, apart))
    whole = Versions(*map(Survey.concatenate, zip(*apart, strict=True)))
    rows = pd.DataFrame(whole.current.samples[KEY]).assign(stale=~whole.moved)
    rows["drive"] = rows.groupby(KEY[:2], sort=False).ngroup()
    kept = rows.sort_values("stale", kind="stable").drop_duplicates(KEY).sort_values(["drive", "seq"])
    if len(kept) < len(rows):
        log.info("%d samples are in more than one input, and count once", len(rows) - len(kept))
    plans = dict(whole.current.slam_maps)
    for part in reversed(apart):
        plans |= part.current.slam_maps
    for part in reversed(apart):
        corrected = set(part.current.samples["run"][part.moved])
        plans |= {key: plan for key, plan in part.current.slam_maps.items() if key[0] in corrected}
    return Versions(*(replace(take(survey, kept.index.to_numpy()), slam_maps=plans) for survey in whole))


def take(survey: Survey, rows: np.ndarray) -> Survey:
    """The samples of these distinct rows, in this order."""
    new_row = np.full(len(survey), -1)
    new_row[rows] = np.arange(len(rows))
    owners = new_row[survey.readings["sample"]]
    order = np.argsort(owners, kind="stable")[np.count_nonzero(owners < 0) :]
    readings = survey.readings[order]
    readings["sample"] = owners[order]
    return replace(survey, samples=survey.samples[rows], readings=readings)


def _renamed_where_it_clashes(part: Versions, path: Path, earlier: Sequence[Versions]) -> Versions:
    """People number the runs of every table from 1, so one name may stand for different drives."""
    content = _content(part.original)
    clashing: set[str] = set()
    for other in earlier:
        pairs = content.merge(_content(other.original), on=KEY, suffixes=("", "_other"))
        for name in content.columns.difference(KEY):
            clashing.update(pairs["run"][(pairs[name] - pairs[f"{name}_other"]).abs() > 1e-3])
    runs = part.original.samples["run"]
    names = {run: f"{run}-{fingerprint(part.original.select(runs == run))}" for run in sorted(clashing)}
    for old, new in names.items():
        log.info("%s: its run %s is not the earlier run of that name, and is now %s", path, old, new)

    def renamed(survey: Survey) -> Survey:
        samples = survey.samples.copy()
        samples["run"] = [names.get(run, run) for run in runs]
        plans = {(names.get(run, run), floor): plan for (run, floor), plan in survey.slam_maps.items()}
        return Survey(samples, survey.readings, plans)

    return Versions(*map(renamed, part)) if names else part


def _content(survey: Survey) -> pd.DataFrame:
    """What copies of a sample share. A robot's may differ in place, as SLAM corrects itself."""
    samples = survey.samples
    from_robot = (samples["receiver"] != "") | ~np.isnan(samples["odom_x"])
    from_robot &= ~np.isnan(samples["stamp"])
    places = {name: np.where(from_robot, 0.0, samples[name]) for name in "xy"}
    frame = pd.DataFrame(samples[[*KEY, "floor"]])
    return frame.assign(stamp=np.nan_to_num(samples["stamp"]), levels=level_sums(survey), **places)
