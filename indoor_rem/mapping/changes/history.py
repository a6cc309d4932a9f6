"""Follows a survey as it grows, and dates each AP's changes. A whole survey is taken in the same way."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from indoor_rem.core import Survey
from indoor_rem.core.dates import is_date
from indoor_rem.core.passers_by import PassersBy
from indoor_rem.mapping.catalog import Catalog
from indoor_rem.mapping.changes.change import CHANNEL, GONE, NEW, Change
from indoor_rem.mapping.changes.channels import Channels
from indoor_rem.mapping.changes.detection import Elsewhere, Verdicts, judge, likeliest_onset
from indoor_rem.mapping.changes.log import Log
from indoor_rem.mapping.changes.stretch import Stretch
from indoor_rem.mapping.changes.totals import Sums, Totals
from indoor_rem.mapping.changes.travellers import Travellers

STEP_S = 4.0  # of driving, between two looks
STEP_SAMPLES = 3_000  # at most
LOOK_BACK_S = 15.0 * 2.0 ** np.arange(9)  # a change may have begun about this long ago, or with a run
LOOK_BACK_RUNS = 3
TRAVELLER_SAMPLES = 2_000  # the latest, by which a run judges which APs travel with it
RETURN_READINGS = 3  # an AP is back once it has been heard this often
LATE_S = 3_600.0
BRIEF_S = 120.0  # of driving; an AP that is back this soon was never gone


class FalseAlarm(NamedTuple):
    bssid: str
    samples: range  # from the change's supposed onset until it proved to be none


class _Latest(NamedTuple):
    """An AP's latest change."""

    change: Change
    onset: int  # a sample's number
    clock: float
    counted_from: int  # the first sample that counted until then
    before: Sums | None  # in every block, kept while further driving may still correct the verdict


class History:
    def __init__(self, catalog: Catalog, false_alarms: Collection[FalseAlarm] = ()) -> None:
        """`false_alarms` are an earlier history's of the same samples, and are not raised again."""
        self._catalog, self._ignored = catalog, false_alarms
        self.totals = Totals(catalog)
        self.log = Log(self.totals)
        self.since: dict[int, int] = {}  # for each AP that changed, the first sample that still counts
        self.absences: list[tuple[int, int, int]] = []  # an AP that came back, and the samples that it missed
        self.false_alarms: list[FalseAlarm] = []  # that came to light after the log had let older samples go
        self._earlier: list[Change] = []
        self._latest: dict[int, _Latest] = {}
        self._travellers = Travellers()
        self._channels = Channels()
        self._seen = self.log.stretch()  # up to the latest look
        self._looks = 0
        self._newest = -math.inf

    @property
    def changes(self) -> list[Change]:
        """Oldest first."""
        changes = [*self._earlier, *(latest.change for latest in self._latest.values())]
        runs = {name: number for number, name in enumerate(self.log.run_names)}
        return sorted(
            changes, key=lambda change: (runs[change.run], np.nan_to_num(change.since), change.bssid)
        )

    @property
    def gone(self) -> set[int]:
        return {ap for ap, latest in self._latest.items() if latest.change.kind == GONE}

    @property
    def travelling(self) -> set[int]:
        return self._travellers.aps

    @property
    def travellers(self) -> list[str]:
        return sorted(self._catalog.bssids[ap] for ap in self.travelling)

    @property
    def absent(self) -> frozenset[str]:
        return frozenset(self._catalog.bssids[ap] for ap in self.gone | self.travelling)

    def first_current_sample(self, bssid: str) -> int:
        """The number, in the order of time, of the first sample that shows this AP as it is now."""
        return self.since.get(int(self._catalog.numbers([bssid])[0]), 0) if bssid in self._catalog.aps else 0

    def add(self, survey: Survey, aps: np.ndarray, receivers: np.ndarray) -> Stretch:
        """Takes a survey whose readings' APs and samples' receivers have these numbers, and returns it so."""
        is_first = not self.log.end
        if self._seen.end == self.log.end:
            self.log.trim()
        new = self.log.append(survey, aps, receivers)
        waited = self.log.clock - (self._seen.samples["clock"][-1] if self._seen.end else 0.0)
        if is_first or waited >= STEP_S:
            kept = self.log.stretch()
            for stop in [*(start for start in self.log.run_starts if start > self._seen.end), kept.end]:
                is_timed = not np.isnan(kept.samples["stamp"][stop - 1 - kept.first])
                steps = math.ceil((stop - self._seen.end) / STEP_SAMPLES) if is_timed else 1
                for end in np.linspace(self._seen.end, stop, steps + 1)[1:].astype(int).tolist():
                    self._look(kept.between(kept.first, end))
        return new

    def _look(self, seen: Stretch) -> None:
        step, self._seen = seen.between(self._seen.end, seen.end), seen
        self._looks += 1
        self.totals.add(step)
        self._channels.note_bands(step)
        if self._is_late(step):
            return
        self._follow_channels(step)
        self._follow_returns(step)
        is_long = np.ptp(step.samples["clock"]) > LOOK_BACK_S[0]
        if is_long or self._looks % 2 == 0:
            first = min(step.first, seen.end - TRAVELLER_SAMPLES)
            for run in np.unique(step.samples["run"]).tolist():
                self._travellers.judge(run, seen.between(max(first, self.log.run_starts[run]), seen.end))
        found: dict[int, tuple[str, float, int]] = {}
        for onset in self._onsets(is_long):
            aps, verdicts = self._compare(onset)
            for column in np.flatnonzero(verdicts.kinds != ""):
                found.setdefault(int(aps[column]), (str(verdicts.kinds[column]), verdicts.db[column], onset))
        ignored = {alarm.bssid for alarm in self._ignored if seen.end in alarm.samples}
        found = {ap: what for ap, what in found.items() if self._catalog.bssids[ap] not in ignored}
        for ap, (kind, db, onset) in found.items():
            self._record(ap, kind, self._dated(ap, kind, onset), db)
        for ap in [ap for ap, (kind, _, _) in found.items() if kind == GONE]:
            self._take_untried_radios_along(ap)
        if found or is_long or self._looks % 4 == 0:
            self._review()

    def _is_late(self, step: Stretch) -> bool:
        """Old samples that are added after newer ones must not make a change seem undone."""
        stamp = step.samples["stamp"][-1]
        if is_date(stamp):
            self._newest = max(self._newest, stamp)
        return bool(is_date(stamp) and stamp < self._newest - LATE_S)

    def _onsets(self, all_of_them: bool) -> list[int]:
        """The samples at which to try cutting the survey in two, runs' starts first."""
        seen, clock = self._seen, self._seen.samples["clock"]
        runs = [start for start in self.log.run_starts if start < seen.end][::-1][:LOOK_BACK_RUNS]
        recent = (seen.first + np.searchsorted(clock, clock[-1] - LOOK_BACK_S)).tolist()
        is_timed = not np.isnan(seen.samples["stamp"][-1])  # or else a run's rows may be in any order
        onsets = [*runs, *(onset for onset in recent if onset > runs[0] and is_timed)]
        onsets = [onset for onset in dict.fromkeys(max(onset, seen.first) for onset in onsets) if onset]
        if all_of_them:
            return onsets
        # Live, the long stretches take turns: they cost most, and change least from look to look.
        long = [onset for onset in onsets if onset < recent[1]]
        turn = long[self._looks % len(long)] if long else None
        return [onset for onset in onsets if onset >= recent[1] or onset == turn]

    def _compare(self, onset: int, reviewed: dict[int, Sums] | None = None) -> tuple[np.ndarray, Verdicts]:
        """APs, and how each differs since `onset`. `reviewed` has the past of those that changed then."""
        totals, reviewed = self.totals, reviewed or {}
        stretch = self._seen.between(onset, self._seen.end)
        visits = np.bincount(stretch.samples["block"], minlength=len(totals.samples))
        blocks = np.flatnonzero((visits > 0) & (totals.samples > visits))
        aps = totals.aps_in(blocks)
        unfit = self.gone | self.travelling | {ap for ap, since in self.since.items() if since >= onset}
        aps = aps[~np.isin(aps, list(unfit - reviewed.keys()))]
        after = totals.sums_of(stretch, blocks, aps)
        before = totals.sums(blocks, aps).less(after)
        heard_after = np.bincount(stretch.readings["ap"], minlength=len(totals.readings))[aps]
        heard_before = (totals.readings[aps] > heard_after) | np.isin(aps, list(self.since))
        for column in np.flatnonzero(np.isin(aps, list(reviewed))):
            for table, former in zip(before, reviewed[aps[column]], strict=True):
                table[:, column] = np.append(former, 0)[np.minimum(blocks, len(former))]
        after.tries[:, self._channels.is_deaf(stretch, self._catalog.frequencies[aps])] = 0
        elsewhere = Elsewhere(heard_before, heard_after > 0, totals.loudest[aps])
        return aps, judge(before, after, elsewhere, self._channels.has_one_receiver)

    def _dated(self, ap: int, kind: str, about: int) -> int:
        readings = self._readings_of(ap)
        if kind == GONE:
            last = readings["sample"].max(initial=self._seen.first - 1)
            return about if about in self.log.run_starts else int(last) + 1
        if np.isnan(self._seen.samples["stamp"][-1]):
            return about
        if kind == NEW:
            return int(readings["sample"][0])
        run_start = max(start for start in self.log.run_starts if start <= about)
        first = max(self.since.get(ap, 0), self._seen.first, run_start)
        readings = readings[readings["sample"] >= first]
        starts = [start for start in self.log.run_starts if first <= start < self._seen.end]
        return likeliest_onset(readings, self.totals.everywhere(ap), np.array(starts, int))

    def _record(self, ap: int, kind: str, onset: int, db: float = math.nan, restart: bool = True) -> None:
        if ap in self._latest:
            self._earlier.append(self._latest[ap].change)
        since = self._seen.between(onset, self._seen.end)
        first, before = since.samples[0], None
        if kind not in (GONE, NEW):
            before = self.totals.everywhere(ap).less(self.totals.everywhere(ap, since))
        change = Change(
            self._catalog.bssids[ap], kind, float(first["stamp"]), self.log.run_names[first["run"]], float(db)
        )
        self._latest[ap] = _Latest(change, since.first, first["clock"], self.since.get(ap, 0), before)
        if restart and kind != GONE:
            self.since[ap] = since.first
            self.totals.restart(ap, since)

    def _take_untried_radios_along(self, ap: int) -> None:
        """A sampler stops listening on a channel that has emptied, so there a device's silence is missed."""
        onset = self._latest[ap].onset
        since = self._seen.between(onset, self._seen.end)
        radios = np.flatnonzero(~self._catalog.is_fallback(ap, np.arange(len(self.totals.readings))))
        is_deaf = self._channels.is_deaf(since, self._catalog.frequencies[radios])
        for radio in set(radios[~is_deaf].tolist()) - self.gone:
            sums = self.totals.everywhere(radio, since)
            if not (sums.readings.any() or sums.tries.any()):
                self._record(radio, GONE, onset)

    def _review(self) -> None:
        """A few metres may show an AP to be weaker, and the whole lap that it has moved, or nothing."""
        open_at: dict[int, dict[int, Sums]] = {}
        for ap, latest in self._latest.items():
            if latest.before and latest.onset >= self._seen.first and ap not in self.travelling:
                open_at.setdefault(latest.onset, {})[ap] = latest.before
        run_start = max(start for start in self.log.run_starts if start < self._seen.end)
        for onset, reviewed in open_at.items():
            aps, verdicts = self._compare(onset, reviewed)
            for column in np.flatnonzero(np.isin(aps, list(reviewed))):
                ap, kind = int(aps[column]), str(verdicts.kinds[column])
                latest = self._latest[ap]
                if latest.change.kind == CHANNEL:
                    kind = CHANNEL
                if kind not in ("", GONE, NEW):
                    change = latest.change._replace(kind=kind, db=float(verdicts.db[column]))
                    self._latest[ap] = latest._replace(change=change)
                elif verdicts.is_same[column]:
                    self._withdraw(ap)
        for ap, latest in self._latest.items():
            if latest.before and latest.onset < max(run_start, self._seen.first):
                self._latest[ap] = latest._replace(before=None)

    def _withdraw(self, ap: int) -> None:
        latest = self._latest.pop(ap)
        if (first := latest.counted_from) < self._seen.first:
            self.false_alarms.append(FalseAlarm(latest.change.bssid, range(latest.onset, self._seen.end + 1)))
        else:
            self.since[ap] = first
            self.totals.restart(ap, self._seen.between(first, self._seen.end))

    def _follow_returns(self, step: Stretch) -> None:
        for ap in self.gone.intersection(np.unique(step.readings["ap"]).tolist()):
            went, samples = self._latest[ap], self._readings_of(ap)["sample"]
            if len(samples := samples[samples >= went.onset]) >= RETURN_READINGS:
                self._come_back(ap, went, int(samples[0]))

    def _come_back(self, ap: int, went: _Latest, back: int) -> None:
        """Its old levels count again, unless they prove to differ. The silence in between does not."""
        is_kept = went.onset >= self._seen.first
        if self._was_brief(went, back):
            del self._latest[ap]
        else:
            self._record(ap, NEW, back, restart=not is_kept)
        if is_kept:
            self.absences.append((ap, went.onset, back))
            self.totals.excuse(ap, self._seen.between(went.onset, back))

    def _was_brief(self, went: _Latest, back: int) -> bool:
        sample = self._seen.samples[back - self._seen.first]
        return self.log.run_names[sample["run"]] == went.change.run and sample["clock"] - went.clock < BRIEF_S

    def _follow_channels(self, step: Stretch) -> None:
        for ap, readings in self._channels.retuned(step, self._readings_of):
            if self.totals.readings[ap] - len(readings) >= RETURN_READINGS:
                onset = int(readings["sample"][0])
                run = self.log.run_names[self._seen.samples["run"][onset - self._seen.first]]
                if ap in self.gone and self._latest[ap].change.run == run:
                    del self._latest[ap]  # it was only listened for on its old channel
                self._record(ap, CHANNEL, onset)

    def _readings_of(self, ap: int) -> np.ndarray:
        """Those that are kept, since it last changed."""
        readings = self._seen.between(self.since.get(ap, 0), self._seen.end).readings
        return readings[readings["ap"] == ap]


def history_of(survey: Survey) -> History:
    """For those who need the changes and no map."""
    catalog = Catalog({})
    history = History(catalog)
    if len(survey := PassersBy().without(survey)):
        history.add(survey, *catalog.add(survey))
    return history
