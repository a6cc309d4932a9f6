"""Several surveys as one, with every sample once."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from indoor_rem.core import Survey
from indoor_rem.survey.identity import KEY, PAIRED_OFFLINE, fingerprint, level_sums

log = logging.getLogger(__name__)


def merge(parts: Sequence[Survey], paths: Sequence[Path]) -> Survey:
    """Of a sample's copies the first is kept, unless a later one's pose has been corrected."""
    if len(parts) == 1:
        return parts[0]
    apart: list[Survey] = []
    for part, path in zip(parts, paths, strict=True):
        apart.append(_renamed_where_it_clashes(part, path, apart))
    whole = Survey.concatenate(apart)
    rows = pd.DataFrame(whole.samples[KEY]).assign(stale=~whole.is_moved)
    rows["drive"] = rows.groupby(KEY[:2], sort=False).ngroup()
    kept = rows.sort_values("stale", kind="stable").drop_duplicates(KEY).sort_values(["drive", "seq"])
    kept = kept[~_is_paired_twice(whole, kept.index.to_numpy())]
    if len(kept) < len(rows):
        log.info("%d samples are in more than one input, and count once", len(rows) - len(kept))
    plans = dict(whole.slam_maps)
    for part in reversed(apart):
        plans |= part.slam_maps
    for part in reversed(apart):
        corrected = set(part.samples["run"][part.is_moved])
        plans |= {key: plan for key, plan in part.slam_maps.items() if key[0] in corrected}
    return replace(whole.take(kept.index.to_numpy()), slam_maps=plans)


def _is_paired_twice(whole: Survey, rows: np.ndarray) -> np.ndarray:
    """A scan that was paired from a bag has a run name of its own, though the live run has it too."""
    samples = whole.samples[rows]
    scans = pd.DataFrame(
        {"receiver": samples["receiver"], "run": samples["run"], "levels": level_sums(whole)[rows].round(2)}
    )
    scans["stamp"], is_offline = samples["stamp"].round(3), scans["run"].str.startswith(PAIRED_OFFLINE)
    live_first = scans.iloc[np.argsort(is_offline.to_numpy(), kind="stable")]
    first_run = (
        live_first.groupby(["receiver", "stamp", "levels"], sort=False)["run"].transform("first").sort_index()
    )
    return (is_offline & first_run.notna() & (first_run != scans["run"])).to_numpy()


def _renamed_where_it_clashes(part: Survey, path: Path, earlier: Sequence[Survey]) -> Survey:
    """People number the runs of every table from 1, so one name may stand for different drives."""
    recorded = part.as_recorded()
    content = _content(recorded)
    clashing: set[str] = set()
    for other in earlier:
        pairs = content.merge(_content(other.as_recorded()), on=KEY, suffixes=("", "_other"))
        for name in content.columns.difference(KEY):
            clashing.update(pairs["run"][(pairs[name] - pairs[f"{name}_other"]).abs() > 1e-3])
    runs = recorded.samples["run"]
    names = {run: f"{run}-{fingerprint(recorded.select(runs == run))}" for run in sorted(clashing)}
    for old, new in names.items():
        log.info("%s: its run %s is not the earlier run of that name, and is now %s", path, old, new)
    samples = part.samples.copy()
    samples["run"] = [names.get(run, run) for run in runs]
    plans = {(names.get(run, run), floor): plan for (run, floor), plan in part.slam_maps.items()}
    return Survey(samples, part.readings, plans)


def _content(survey: Survey) -> pd.DataFrame:
    """What copies of a sample share. A robot's may differ in place, as SLAM corrects itself."""
    samples = survey.samples
    from_robot = (samples["receiver"] != "") | ~np.isnan(samples["odom_x"])
    from_robot &= ~np.isnan(samples["stamp"])
    places = {name: np.where(from_robot, 0.0, samples[name]) for name in "xy"}
    frame = pd.DataFrame(samples[[*KEY, "floor"]])
    return frame.assign(stamp=np.nan_to_num(samples["stamp"]), levels=level_sums(survey), **places)
