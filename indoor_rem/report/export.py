"""A survey's hand-over: report.html, pictures, tables, grids and the Nav2 keepout mask."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from indoor_rem.analysis import inventory
from indoor_rem.analysis.advice.advisor import Advice, Request
from indoor_rem.analysis.digest import Digest
from indoor_rem.analysis.incidents import summarize
from indoor_rem.analysis.outlook import outlook_of
from indoor_rem.analysis.subject import COVERAGE, LINK_QUALITY
from indoor_rem.analysis.views import choose_networks, make_views
from indoor_rem.core import AccessPoint, FloorPlan, Grid, RemError, Survey
from indoor_rem.core.channels import channel_of
from indoor_rem.core.pieces import Pieces
from indoor_rem.core.requirements import DEFAULT_REQUIREMENTS, Requirements
from indoor_rem.core.scan import Plan, unheard_of
from indoor_rem.core.spacing import doubt_of_scale
from indoor_rem.core.text import canonical_bssid, printable
from indoor_rem.mapping.changes.travellers import left_out_reason
from indoor_rem.mapping.keepout import keepout_mask
from indoor_rem.mapping.radio_map import RadioMap
from indoor_rem.report import data_files, html_page
from indoor_rem.report.colours import PROPOSAL_COLOUR
from indoor_rem.report.explorer import Explorer
from indoor_rem.report.folder import staged
from indoor_rem.report.incidents import incident_rows, incident_table
from indoor_rem.report.outlook import OutlookWriter
from indoor_rem.report.pictures import Artist
from indoor_rem.report.plots import LABELLED_ZONES, backdrops_of
from indoor_rem.survey.floor_plans import write_map_server
from indoor_rem.survey.tables import write_csv

log = logging.getLogger(__name__)


class Report(NamedTuple):
    page: Path
    failures: list[str]  # a sentence for each requirement that is not met
    advice: Advice | None = None


def export(
    survey: Survey | Pieces,
    folder: Path | str,
    *,
    floor_plans: Mapping[int, FloorPlan] | None = None,
    ap_positions: Mapping[str, AccessPoint] | None = None,
    backgrounds: Mapping[int, Grid] | None = None,
    networks: Sequence[str] = (),
    band: str = "",
    requirements: Requirements = DEFAULT_REQUIREMENTS,
    resolution: float = 0.1,
    seed: int = 0,
    aps: Sequence[str] = (),
    title: str = "",
    antenna_height_m: float | None = None,
    all_names: bool = False,
    left_out: Iterable[str] = (),
    inputs: Iterable[Path] = (),
    wish: Plan | Request | None = None,
) -> Report:
    """Write everything into `folder`.

    `aps` get pictures and grids of their own. `all_names` shows the names of networks that were not chosen.
    `left_out` says, a sentence each, what is missing from `survey`. No file in `inputs` is overwritten.
    `wish` adds a prediction: of the site with a plan's APs, or with the changes that are advised.
    """
    digest = Digest(
        survey,
        requirements,
        networks,
        resolution=resolution,
        floor_plans=floor_plans,
        ap_positions=ap_positions,
        seed=seed,
    )
    radio_map, incidents, threshold_dbm = digest.radio_map, digest.incidents, requirements.threshold_dbm
    if not radio_map.aps:
        raise RemError("the survey heard no AP, so there is nothing to map")
    unscanned = {floor: digest.unscanned_share(floor) for floor in radio_map.floors}
    chosen = choose_networks(radio_map, networks)
    views = make_views(radio_map, chosen, band, requirements, digest.unscanned_floors, incidents)
    outlook = None if wish is None else outlook_of(wish, radio_map, views, requirements, ap_positions or {})
    # A plan is what the user asks about, so it comes first, and is what is judged.
    predicted = [each.after for each in outlook.forecasts] if outlook and not outlook.advice else []
    subject = LINK_QUALITY if digest.unscanned_floors == radio_map.floors else COVERAGE
    backdrops = backdrops_of(radio_map, views, backgrounds or {})
    explorer = Explorer(radio_map, requirements.limits)
    reaches = [reach for floor in radio_map.floors for reach in explorer.add_aps(floor)]
    table = inventory.access_points(radio_map, views, reaches, all_names)
    heard = radio_map.aps
    unheard = unheard_of(ap_positions or {}, heard)
    if unheard:
        log.warning("%d of the listed APs were never heard, such as %s", len(unheard), unheard[0].bssid)
    changes = inventory.changes(radio_map.changes, heard, chosen, all_names)
    _warn_of_changes(radio_map, changes)
    # A part that was driven before an AP changed cannot foretell it after.
    steady = {bssid for view in views for bssid in view.coverage.bssids} - set(changes["bssid"])
    rows = incident_rows(incidents)

    with staged(Path(folder), inputs, "report") as scratch:
        artist = Artist(scratch, backdrops, table, requirements)
        for bssid in map(canonical_bssid, aps):
            artist.write_ap(radio_map, bssid)
        pictures = [artist.write_view(view) for view in views]
        link_pictures = {view.stem: artist.write_incidents(view, rows) for view in views if view.incidents}
        measured = {view.stem: picture for view, picture in zip(views, pictures, strict=True)}
        pairs = (
            OutlookWriter(scratch, backdrops, table, requirements).write(outlook, measured) if outlook else []
        )
        (scratch / "heatmap.png").write_bytes(pairs[0].after if predicted else pictures[0])
        for floor in radio_map.floors:
            main = next(view for view in views if view.floor == floor)
            if not isinstance(wish, Request):  # they are not on the page, and take a third of the time
                artist.write_details(main)
            stem = "keepout" if len(radio_map.floors) == 1 else f"keepout_floor{floor}"
            mask = keepout_mask(main.coverage.strongest, threshold_dbm, requirements.drop_dbm)
            write_map_server(mask, scratch / f"{stem}.yaml")
        data_files.write_findings([*predicted, *views], threshold_dbm, scratch)
        write_csv(table, scratch / "access_points.csv")
        write_csv(changes, scratch / "changes.csv")
        write_csv(incident_table(incidents), scratch / "incidents.csv")
        page = html_page.render(
            "report.html.j2",
            title=title,
            subject=subject,
            unscanned=unscanned,
            threshold=threshold_dbm,
            drop_dbm=requirements.drop_dbm,
            left_out=list(left_out),
            travellers=radio_map.travellers,
            wild=radio_map.wild_samples,
            hidden=len(table) < len(heard),
            passers_by=radio_map.passers_by,
            scale_doubts=_scale_doubts(radio_map),
            changes=changes.to_dict("records"),
            incidents=incidents,
            incident_rows=rows,
            summarize=summarize,
            span=digest.span,
            off_plan=inventory.off_plan_shares(radio_map),
            views=views,
            pictures=measured,
            outlook=outlook,
            pairs=pairs,
            channel_of=channel_of,
            proposal_colour=PROPOSAL_COLOUR,
            link_pictures=link_pictures,
            labelled=LABELLED_ZONES,
            aps={ap["bssid"]: ap for ap in table.to_dict("records")},
            unheard=unheard,
            runs=inventory.runs(digest, antenna_height_m).to_dict("records"),
            error=inventory.held_out_error(digest.latest, steady, seed),
            explorer=explorer.data(views, backdrops, table),
        )
        (scratch / "report.html").write_text(page, encoding="utf-8")
    judged, how = [view for view in predicted or views if view.is_main], ", as predicted" * bool(predicted)
    failures = [f"{view.title}{how}: {failure}" for view in judged for failure in view.compliance.failures]
    return Report(Path(folder) / "report.html", failures, outlook.advice if outlook else None)


def _warn_of_changes(radio_map: RadioMap, changes: pd.DataFrame) -> None:
    for bssid in radio_map.travellers:
        log.warning(printable(left_out_reason(bssid)))
    for floor, samples in radio_map.wild_samples.items():
        if samples:
            log.warning("on floor %d, samples far from all the others are left out: %d", floor, samples)
    for floor, doubt in _scale_doubts(radio_map).items():
        if doubt:
            log.warning("on floor %d, %s", floor, doubt)
    if radio_map.passers_by:
        log.warning("%d BSSIDs were heard too seldom to count as APs", radio_map.passers_by)
    if chosen := list(compress(radio_map.changes, changes["chosen"])):
        more = f"; changes.csv lists all {len(changes)} changes" if len(changes) > 1 else ""
        log.warning(printable(f"{chosen[-1]}{more}"))


def _scale_doubts(radio_map: RadioMap) -> dict[int, str]:
    return {floor: doubt_of_scale(radio_map.sample_positions(floor)) for floor in radio_map.floors}
