"""A site's channel plan, band by band, with the APs where they will stand."""

from collections.abc import Collection, Sequence
from statistics import mode
from typing import NamedTuple

import numpy as np

from indoor_rem.analysis.advice.allowed_channels import usual_channels
from indoor_rem.analysis.advice.channel_plan import BandPlan, Radio
from indoor_rem.analysis.advice.ground import Ground
from indoor_rem.analysis.advice.step import Gain
from indoor_rem.core import AccessPoint, Grid
from indoor_rem.core.channels import CONTENDING_DBM
from indoor_rem.core.scan import band_of
from indoor_rem.propagation.planned import PlannedAp, bands_of


class Retuned(NamedTuple):
    ap: AccessPoint  # as it was
    frequency_mhz: int
    gain: Gain


class Tuning(NamedTuple):
    """Of one band. Each pair is as measured, and as predicted with every advised change."""

    band: str
    retuned: list[Retuned]  # a new AP's radio has had no frequency
    mean_contenders: tuple[float, float]
    contenders: dict[int, tuple[Grid, Grid]]  # by floor


def tune(
    ground: Ground,
    planned: Sequence[PlannedAp],
    ours: Collection[str],
    allowed: Collection[int] | None,
    retune: bool,
) -> list[Tuning]:
    """`allowed` is None unless the user listed channels. Without `retune`, only what has to changes."""
    view, radio_map = ground.views[0], ground.model.radio_map
    shown, nodes = set(view.coverage.bssids), np.arange(len(ground.points))
    usual = usual_channels({ap.frequency_mhz for ap in radio_map.aps.values()})
    tunings = []
    for band in filter(None, bands_of(radio_map, view.network, view.band)):
        measured = {
            ap.bssid: (ap, Radio(ap.frequency_mhz, ap.width_mhz, dbm, ap.bssid in shown, ap.bssid in ours))
            for ap, dbm in zip(ground.radios, ground.measured, strict=True)
            if band_of(ap.frequency_mhz) == band
        }
        if not (widths := [radio.width_mhz for _, radio in measured.values() if radio.serves]):
            continue
        future = dict(measured)
        for _, ap, sources in planned:
            for source in (source for source in sources if source.band == band):
                dbm = ground.predicted([[source]], nodes, CONTENDING_DBM)[0][0]
                if ap.bssid in measured:
                    future[ap.bssid] = ap, measured[ap.bssid][1]._replace(dbm=dbm)
                elif not ap.frequency_mhz:
                    future[ap.bssid] = ap, Radio(0, mode(widths), dbm, True, True)
        old, new = (
            BandPlan(band, [radio for _, radio in each.values()], ground.areas) for each in (measured, future)
        )
        aps = [ap for ap, _ in future.values()]
        present = [ap.frequency_mhz for ap in aps]
        chosen = new.choose(usual if allowed is None else allowed, retune, strict=allowed is not None)
        # An old radio is credited with what it gains once the new ones are on their channels.
        gains = new.gains([now or mhz for now, mhz in zip(present, chosen, strict=True)], chosen)
        retuned = [
            Retuned(*each)
            for each in zip(aps, chosen, gains, strict=True)
            if each[0].frequency_mhz != each[1]
        ]
        states = (old, present[: len(measured)]), (new, chosen)
        before, after = (np.where(plan.is_served, plan.contenders(mhz), np.nan) for plan, mhz in states)
        grids = {
            floor: (lattice.grid(before[ground.floors == floor]), lattice.grid(after[ground.floors == floor]))
            for floor, lattice in ground.lattices.items()
        }
        tunings.append(
            Tuning(band, retuned, (old.mean_contenders(states[0][1]), new.mean_contenders(chosen)), grids)
        )
    return tunings
