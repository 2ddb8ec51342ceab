"""Each row's time at risk and how it ended, and the rows for which that cannot be told."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.base.errors import Refusal
from survpipe.config.source import Data
from survpipe.data.units import tenure_between
from survpipe.ingest.histories.times import merge_near_ties
from survpipe.ingest.parsing.cells import Column
from survpipe.ingest.parsing.dates import read_dates
from survpipe.ingest.parsing.events import read_events
from survpipe.ingest.parsing.numbers import Notation, read_numbers
from survpipe.ingest.problems import Problems, counted, data_rows


@dataclass(frozen=True)
class Exclusion:
    reason: str  # the same for every file, since it appears in the report
    rows: Bools
    column: str | None
    is_fault: bool = True  # counts against `max_excluded`
    remedy: str = ""


@dataclass
class Outcome:
    duration: Floats
    event: Bools
    entry: Floats | None = None
    start_date: np.ndarray | None = None
    exclusions: list[Exclusion] = field(default_factory=list)
    read_as: dict[str, str] = field(default_factory=dict)

    def first_exclusion(self) -> Ints:
        """For each row, its first reason's place in `exclusions`, or -1."""
        first = np.full(len(self.duration), -1, dtype=np.int8)
        for place, exclusion in reversed(list(enumerate(self.exclusions))):
            first[exclusion.rows] = place
        return first


def read_outcome(columns: Mapping[str, Column], data: Data, notation: Notation) -> Outcome:
    problems = Problems()
    flag, times, read_as = None, {}, {}
    if data.event:
        with problems.collected():
            flag, read_as[data.event] = read_events(columns[data.event], data)
    for name in filter(None, (data.duration, data.entry)):
        with problems.collected():
            times[name], read_as[name] = read_numbers(columns[name], notation), f"number of {data.time_unit}"
    if data.start_date and data.end_date:
        assert isinstance(data.as_of, date)
        with problems.collected():
            both = [columns[data.start_date], columns[data.end_date]]
            dates, how = read_dates(both, data.as_of, data.date_format, notation.day_zero)
            read_as |= dict.fromkeys((data.start_date, data.end_date), how)
    problems.refuse()
    if data.duration:
        assert flag is not None
        outcome = _from_durations(times[data.duration], flag, data)
    else:
        outcome = _from_dates(dates, flag, data)
    if data.entry:
        outcome.entry = np.where(times[data.entry] < 0, -np.inf, times[data.entry])
        remedy = "Write 0 for customers who were seen from the start."
        outcome.exclusions.append(Exclusion("missing entry", np.isnan(outcome.entry), data.entry, remedy=remedy))
        if data.backdated and data.start_date:
            unseen = ~outcome.event & (outcome.entry >= outcome.duration)
            outcome.exclusions.append(Exclusion("first seen after as_of", unseen, data.entry, is_fault=False))
    outcome.read_as = read_as
    _settle_times(outcome, data)
    return outcome


def _from_durations(duration: Floats, flag: Floats, data: Data) -> Outcome:
    exclusions = [
        Exclusion("missing duration", np.isnan(duration), data.duration),
        Exclusion("negative duration", duration < 0, data.duration),
        _missing_event(np.isnan(flag), data),
    ]
    return Outcome(duration + 0.0, flag == 1, exclusions=exclusions)  # adding zero turns -0.0 into 0.0


def _missing_event(rows: Bools, data: Data) -> Exclusion:
    remedy = 'If an empty cell means active, add "" to data.active and list data.churned.'
    return Exclusion("missing event", rows, data.event, remedy=remedy)


def _from_dates(dates: list[np.ndarray], flag: Floats | None, data: Data) -> Outcome:
    (start, end), as_of = dates, np.datetime64(str(data.as_of))
    unit, ended = data.time_unit, end <= as_of
    last_seen = np.where(ended, end, as_of)
    stale = f"If the export is newer than {as_of}, update data.as_of; if that day is meant, set data.backdated: true."
    placeholder = "If a date stands for no end, list it in data.missing; if dates are misread, set data.date_format."
    exclusions = [
        Exclusion("missing start date", np.isnat(start), data.start_date),
        Exclusion("start after as_of", start > as_of, data.start_date, is_fault=not data.backdated, remedy=stale),
        Exclusion("end before start", end < start, data.end_date, remedy=placeholder),
    ]
    if flag is not None:
        exclusions += [
            _missing_event(np.isnan(flag) & ~(end > as_of), data),
            Exclusion("churned, but no end date", (flag == 1) & np.isnat(end), data.event),
            Exclusion("active, but the end date has passed", (flag == 0) & ended, data.event),
        ]
    elif not np.isnat(end).any():
        _check_ends_are_churn(end, as_of, data)
    entry = None
    if data.observed_from:
        opening = np.datetime64(data.observed_from)
        older = start < opening
        entry = np.where(older, tenure_between(start, opening, unit), -np.inf)
        # First, because no fault in a row matters once it lies outside the period on record.
        gone = older & (end >= start) & (end <= opening)
        exclusions.insert(0, Exclusion("left before observed_from", gone, data.end_date, is_fault=False))
    return Outcome(tenure_between(start, last_seen, unit), ended, entry, start, exclusions)


def _check_ends_are_churn(end: np.ndarray, as_of: np.datetime64, data: Data) -> None:
    """Some exports give active customers the day of the export as their end, so that everyone seems to have left."""
    last = np.sort(end)[int(0.99 * len(end))]
    if last <= as_of and (rows := (end == last).sum()) >= max(20, 0.2 * len(end)):
        raise Refusal(
            f"every row has an end in column '{data.end_date}', and {rows:,} of {len(end):,} end on {last}. If those "
            "are still active, list that date in data.missing as it is written; otherwise set data.event."
        )


def _settle_times(outcome: Outcome, data: Data) -> None:
    """Merges near ties among the usable rows' entries and exits together, and only then compares the two."""
    usable = outcome.first_exclusion() < 0
    duration = np.where(usable, outcome.duration, np.nan)
    if outcome.entry is None:
        outcome.duration = merge_near_ties(duration)
        return
    merged = merge_near_ties(np.concatenate([np.where(usable, outcome.entry, np.nan), duration]))
    outcome.entry, outcome.duration = np.split(merged, 2)
    outcome.exclusions.append(Exclusion("entry not before the exit", outcome.entry >= outcome.duration, data.entry))


def check_usable(outcome: Outcome, reason: Ints, distinct: Bools, data: Data) -> None:
    """Refuses data with too many unusable rows, or no churn. `distinct` leaves out the duplicates."""
    lines, faults = [], 0
    for place, exclusion in enumerate(outcome.exclusions):
        rows = np.flatnonzero((reason == place) & distinct) + 1
        if exclusion.is_fault and len(rows):
            faults += len(rows)
            lines.append(
                f"\n  {exclusion.reason}: {counted(len(rows), 'row')} in column '{exclusion.column}' "
                f"({data_rows(rows[:6].tolist())}). {exclusion.remedy}".rstrip()
            )
    if faults == 1 and reason[-1] >= 0:
        lines.append("\n  If the last row holds totals or a note, delete it.")
    total, usable = distinct.sum(), distinct & (reason < 0)
    if faults / total > data.max_excluded:
        raise Refusal(
            f"{faults:,} of {total:,} rows ({faults / total:.1%}) are unusable, and data.max_excluded allows "
            f"{100 * data.max_excluded:g}%. Correct them, or raise it to leave them out.{''.join(lines)}"
        )
    if not usable.any():
        raise Refusal(f"no usable row is left. Check data.as_of and data.observed_from, if set.{''.join(lines)}")
    if not outcome.event[usable].any():
        where = f"'{data.event}' (data.event)" if data.duration else f"'{data.end_date}' up to data.as_of"
        raise Refusal(
            f"nobody churned according to column {where}, so there is nothing to estimate. "
            "Check its coding (data.churned, data.active), and that the export includes former customers."
        )
