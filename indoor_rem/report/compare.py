"""What changed between two surveys: report.html, difference maps, changes.csv and areas.csv."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from indoor_rem.analysis import inventory
from indoor_rem.analysis.comparison import Difference, changes_between, difference, receiver_shift_db
from indoor_rem.analysis.digest import Digest
from indoor_rem.analysis.incidents import summarize
from indoor_rem.analysis.views import choose_networks, make_views
from indoor_rem.core import AccessPoint, FloorPlan, Grid, RemError, Survey
from indoor_rem.core.layer import Scale
from indoor_rem.core.requirements import DEFAULT_REQUIREMENTS, Requirements
from indoor_rem.report import data_files, html_page
from indoor_rem.report.folder import staged
from indoor_rem.report.plots import Backdrop, Stipple, backdrops_of, draw
from indoor_rem.survey.tables import write_csv

DIFFERENCE = Scale("dB, after less before", -20.0, 20.0, "coolwarm_r")
AREAS = ["compared_m2", "covered_before_m2", "covered_after_m2", "gained_m2", "lost_m2", "lost_to_changes_m2"]


def compare(
    before: Survey,
    after: Survey,
    folder: Path,
    *,
    floor_plans: Mapping[int, FloorPlan] | None = None,
    ap_positions: Mapping[str, AccessPoint] | None = None,
    backgrounds: Mapping[int, Grid] | None = None,
    networks: Sequence[str] = (),
    band: str = "",
    requirements: Requirements = DEFAULT_REQUIREMENTS,
    resolution: float = 0.1,
    seed: int = 0,
    title: str = "",
    all_names: bool = False,
    left_out: Iterable[str] = (),
    inputs: Iterable[Path] = (),
) -> list[Difference]:
    """Write everything into `folder`. The surveys share a frame; the other arguments are as for `export`."""
    options = {
        "resolution": resolution,
        "floor_plans": floor_plans,
        "ap_positions": ap_positions,
        "seed": seed,
    }
    digests = [Digest(survey, requirements, networks, **options) for survey in (before, after)]
    (old, new), incidents = (each.radio_map for each in digests), [each.incidents for each in digests]
    chosen = choose_networks(old, networks)
    views = make_views(old, chosen, band, requirements, digests[0].unscanned_floors, incidents[0])
    backdrops = backdrops_of(old, views, backgrounds or {})
    changes = changes_between(before, after, old.changes)
    shift_db = receiver_shift_db(
        before, after, {change.bssid for change in changes} | old.absent | new.absent
    )
    differences = [
        difference(
            view,
            new.coverage(view.floor, view.network, view.band),
            shift_db,
            changes,
            requirements,
            incidents[1],
        )
        for view in views
        if view.floor in new.floors
    ]
    if not any(each.compared_m2 for each in differences):
        raise RemError("the two surveys share no ground, so there is nothing to compare")
    table = inventory.changes(changes, old.aps | new.aps, chosen, all_names)
    aps = inventory.placed_aps(old)

    with staged(folder, inputs, "comparison") as scratch:
        pictures = {
            each.view.stem: _write_difference(each, backdrops[each.view.floor], aps, scratch)
            for each in differences
        }
        (scratch / "difference.png").write_bytes(next(iter(pictures.values())))
        write_csv(table, scratch / "changes.csv")
        write_csv(_areas(differences), scratch / "areas.csv")
        page = html_page.render(
            "compare.html.j2",
            title=title,
            threshold=requirements.threshold_dbm,
            faults=[summarize([each for each in some if each.is_fault]) for some in incidents],
            differences=differences,
            pictures=pictures,
            changes=table.to_dict("records"),
            travellers=sorted({*old.travellers, *new.travellers}),
            shift_db=shift_db,
            left_out=list(left_out),
            lone_floors=sorted(set(old.floors) ^ set(new.floors)),
            link_only=old.link_only or new.link_only,
            spans=[each.span for each in digests],
        )
        (scratch / "report.html").write_text(page, encoding="utf-8")
    return differences


def _write_difference(each: Difference, backdrop: Backdrop, aps: pd.DataFrame, folder: Path) -> bytes:
    view = each.view
    marks = inventory.marks(aps, view.floor, view.coverage.bssids)
    stipples = [
        Stipple(each.lost, "x", "black", 3.0, "lost"),
        Stipple(each.gained, "o", "black", 1.5, "gained"),
    ]
    picture = draw(each.db, DIFFERENCE, backdrop, f"Change: {view.title}", marks, stipples=stipples)
    (folder / f"{view.stem}.difference.png").write_bytes(picture)
    arrays = {"difference_db": each.db.values, "gained": each.gained, "lost": each.lost}
    data_files.write_grids(folder / f"{view.stem}.difference.npz", each.db, **arrays)
    return picture


def _areas(differences: Sequence[Difference]) -> pd.DataFrame:
    rows = [
        (each.view.floor, each.view.network or "", each.view.band, *(getattr(each, name) for name in AREAS))
        for each in differences
    ]
    return pd.DataFrame(rows, columns=[*data_files.VIEW_COLUMNS, *AREAS]).round(2)
