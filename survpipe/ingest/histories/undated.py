"""Rows that state their own tenure."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.config.source import Data
from survpipe.data.customers import Customers, Facts
from survpipe.ingest.formats.source import Source
from survpipe.ingest.histories import money
from survpipe.ingest.histories.exclusions import (
    IGNORED,
    Exclusion,
    Tally,
    Tests,
    first_reason,
    missing_entry,
    missing_event,
)
from survpipe.ingest.histories.identity import (
    Identity,
    copies_among,
    kind_of_intervals,
    numbered,
    read_ids,
    row_numbers,
)
from survpipe.ingest.histories.lines import fold_lines
from survpipe.ingest.histories.money import Values
from survpipe.ingest.histories.result import Histories
from survpipe.ingest.histories.roles import ACTIVE, CENSORED, CHURNED, read_roles
from survpipe.ingest.histories.times import merge_near_ties
from survpipe.ingest.parsing.cells import Column
from survpipe.ingest.problems import Problems


def read_undated(
    source: Source, columns: Mapping[str, Column], places: Ints, ignored: Bools, data: Data, endings: list[str]
) -> Histories:
    problems = Problems()
    with problems.collected():
        identity = read_ids(columns[data.id]) if data.id else row_numbers(np.arange(1, len(places) + 1))
    with problems.collected():
        values, read_as = read_roles(columns, data, source.notation)
    problems.refuse()
    tests = _tests(values, ignored, data)
    duration, entry, gone_by = _settled_times(values, first_reason(tests) < 0)
    if entry is not None:
        tests.append((Exclusion("entry not before the exit", data.entry), entry >= duration))
    reason, duplicate = first_reason(tests), _duplicates(source, places, identity.customer, duration)
    flag, term = values.get("event", np.zeros(len(places))), money.term_months(values)
    revenue = money.revenue_per(data.time_unit, values, term, data)
    if data.rows == "snapshots":
        tests += _of_sightings(values, identity.customer, duration, (reason < 0) & ~duplicate, data)
        reason = first_reason(tests)
    elif data.id and not (data.entry or data.count or data.gone_by):
        further, both, revenue = fold_lines(identity.customer, duration, flag, revenue, (reason < 0) & ~duplicate)
        tests.append((Exclusion("one id and tenure, with two outcomes", data.event), both))
        reason, duplicate = first_reason(tests), duplicate | further
    if revenue is not None:
        revenue = np.where(revenue < 0, np.nan, revenue)  # a refund or a typing error, and no price
    tally = _tally(tests, reason, duplicate, identity, places)
    rows = np.flatnonzero((reason < 0) & ~duplicate)
    if not len(rows):
        tally.check(data)
    if data.rows == "snapshots":
        rows = rows[np.lexsort((duration[rows], identity.customer[rows]))]
    pick = slice(None) if len(rows) == len(places) and data.rows != "snapshots" else rows

    def picked(cells: np.ndarray | None) -> np.ndarray | None:
        return None if cells is None else cells[pick]

    customer = numbered(identity.customer[pick])
    customers = Customers(
        facts=Facts([], [], 0, repeats=kind_of_intervals(customer, picked(entry), duration[pick])),
        id=identity.id.iloc[pick].reset_index(drop=True),
        row=rows + 1,
        customer=customer,
        duration=duration[pick],
        event=(flag == CHURNED if gone_by is None else ~np.isnan(gone_by))[pick],
        entry=picked(entry),
        revenue=picked(revenue),
        censored=(flag == CENSORED)[pick] if data.censored else None,
        term_months=picked(term),
        gone_by=picked(gone_by),
    )
    return Histories(
        _as_histories(customers) if data.rows == "snapshots" else customers,
        tally,
        read_as,
        pick,
        {name: replace(columns[name], cells=columns[name].cells.take(rows), rows=rows + 1) for name in endings},
        places[pick],
        values["count"][pick].astype(np.int64) if data.count else None,
        is_split=data.rows == "snapshots",
    )


def _tests(values: Values, ignored: Bools, data: Data) -> Tests:
    duration = values["duration"]
    tests = [
        (Exclusion(IGNORED, None, False), ignored | (values.get("count", 1) == 0)),
        (Exclusion("missing duration", data.duration), np.isnan(duration)),
        (Exclusion("negative duration", data.duration), duration < 0),
    ]
    if data.event:
        tests.append((missing_event(data), np.isnan(values["event"])))
    if data.entry:
        tests.append((missing_entry(data), np.isnan(values["entry"])))
    if data.count:
        tests.append((Exclusion("missing count", data.count), np.isnan(values["count"])))
    if data.gone_by:
        tests.append((Exclusion("gone before last seen", data.gone_by), values["gone_by"] < duration))
    if data.gone_by and data.event:
        differs = (values["event"] == CHURNED) == np.isnan(values["gone_by"])
        tests.append((Exclusion("the event contradicts gone_by", data.event), differs))
    return tests


def _settled_times(values: Values, usable: Bools) -> tuple[Floats, Floats | None, Floats | None]:
    """Duration, entry and gone_by, with near ties merged among all of the usable rows' times together."""
    times = {"duration": values["duration"] + 0.0}  # adding zero turns -0.0 into 0.0
    if "entry" in values:
        times["entry"] = np.where(values["entry"] < 0, -np.inf, values["entry"])
    if "gone_by" in values:
        times["gone_by"] = values["gone_by"]
    merged = merge_near_ties(np.concatenate([np.where(usable, each, np.nan) for each in times.values()]))
    settled = dict(zip(times, np.split(merged, len(times)), strict=True))
    return settled["duration"], settled.get("entry"), settled.get("gone_by")


def _duplicates(source: Source, places: Ints, customer: Ints, duration: Floats) -> Bools:
    """Only the rows that share an id and a duration are read in full."""
    duplicate = np.zeros(len(customer), dtype=bool)
    repeats = np.flatnonzero(np.bincount(customer)[customer] > 1)
    times = pd.DataFrame({"customer": customer[repeats], "duration": duration[repeats]})
    suspects = repeats[times.duplicated(keep=False).to_numpy()]
    duplicate[suspects] = copies_among(source, places[suspects], customer[suspects])
    return duplicate


def _tally(tests: Tests, reason: Ints, duplicate: Bools, identity: Identity, places: Ints) -> Tally:
    reasons = [exclusion for exclusion, _ in tests]
    names = pd.Index([exclusion.reason for exclusion in reasons])
    ignored = np.isin(reason, np.flatnonzero(names == IGNORED))
    rows = np.flatnonzero((reason >= 0) & ~ignored & ~duplicate)
    excluded = pd.DataFrame(
        {"row": rows + 1, "id": identity.id.array[rows], "reason": names[reason[rows]], "place": places[rows]}
    )
    return Tally(len(reason), int(ignored.sum()), int((duplicate & ~ignored).sum()), excluded, reasons)


def _of_sightings(values: Values, customer: Ints, duration: Floats, usable: Bools, data: Data) -> Tests:
    """A status that changes for some customer says when each one left. One that never does says only whether."""
    seen = pd.DataFrame({"customer": customer, "duration": duration, "gone": values.get("event", 0.0) > ACTIVE})[usable]
    seen = seen.sort_values(["customer", "duration", "gone"], ascending=[True, True, False], kind="stable")
    status = seen.groupby("customer")["gone"]
    is_later = (status.cumsum() > seen["gone"]) & bool((status.max() > status.min()).any())
    marks = pd.DataFrame({"later": is_later, "again": seen.duplicated(["customer", "duration"])})
    marks = marks.reindex(range(len(usable)), fill_value=False)
    return [
        (Exclusion("a second row at the same tenure", data.duration), marks["again"].to_numpy()),
        (Exclusion(IGNORED, None, False), marks["later"].to_numpy()),
    ]


def _as_histories(sightings: Customers) -> Customers:
    """Each sighting covers the time since the one before, and the last says how the history ends."""
    duration, customer = sightings.duration, sightings.customer
    is_first = np.r_[True, np.diff(customer) != 0]
    is_last = np.roll(is_first, -1)
    steps = np.diff(duration)[~is_first[1:]]
    step = np.median(steps[steps > 0]) if (steps > 0).any() else np.inf
    # Someone first seen several steps in could not have been seen leaving before then.
    entry = np.where(is_first, np.where(duration > 1.5 * step, duration - step, -np.inf), np.roll(duration, 1))
    return replace(
        sightings,
        facts=replace(sightings.facts, repeats="history"),
        entry=entry,
        event=sightings.event & is_last,
        censored=None if sightings.censored is None else sightings.censored & is_last,
    )
