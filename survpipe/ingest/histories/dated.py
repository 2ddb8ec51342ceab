"""Dated rows of any shape: rows -> paid periods -> spells -> the customer table."""

from dataclasses import replace

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.config.source import Data
from survpipe.data.customers import Customers, Facts, Repeats
from survpipe.data.rewind import kind_of_repeats
from survpipe.ingest.checks.giveaways_of_logs import doubts_about_log
from survpipe.ingest.formats.source import Source
from survpipe.ingest.histories import money
from survpipe.ingest.histories.changes import carried_terms
from survpipe.ingest.histories.exclusions import Exclusion
from survpipe.ingest.histories.identity import Identity, kind_of_intervals, numbered, read_ids, row_numbers
from survpipe.ingest.histories.joining import Joined, join
from survpipe.ingest.histories.log import Log
from survpipe.ingest.histories.records import NO_DAY
from survpipe.ingest.histories.result import Histories
from survpipe.ingest.histories.roles import read_roles
from survpipe.ingest.histories.spells import Beginnings, Endings
from survpipe.ingest.histories.spool import Spool
from survpipe.ingest.histories.times import merge_near_ties
from survpipe.ingest.parsing.cells import Column
from survpipe.ingest.problems import counted


def read_dated(source: Source, spool: Spool, data: Data, covariates: list[str], endings: list[str]) -> Histories:
    """`pick` refers to the distinct `places`, in ascending order."""
    meanings, read_as = read_roles(spool.distinct(), data, source.notation)
    log = Log.of(spool, meanings, data)
    joined = join(source, log, covariates)
    if not joined.tally.used:
        joined.tally.check(data)
    spell, place, last_rows = joined.pieces["spell"], joined.pieces["row"], joined.spells["last_row"]
    first_rows = place[np.r_[True, np.diff(spell) > 0]]
    who = _identity(spool, first_rows, joined.spells["periods"], data)
    ends = Endings.of(joined, log.at(last_rows), data)
    begins = Beginnings.of(joined, log.at(first_rows), who.customer, ends)
    customers, kept = _table(joined, log, who, begins, ends)
    spell, place = spell[kept], place[kept]
    histories = Histories(
        customers,
        replace(joined.tally, older_than_log=begins.older),
        read_as,
        pick=np.unique(place, return_inverse=True)[1],
        endings=_columns_at(spool, last_rows[spell], endings),
        places=place,
        counts=log.at(place).values["count"].astype(np.int64) if data.count else None,
        is_split=not data.entry,
        sequence=joined.sequence,
        doubts=doubts_about_log(joined, who.customer, data) | _confirmed(joined, begins),
    )
    return _with_entries(histories, log.at(place).values["entry"], data) if data.entry else histories


def _confirmed(joined: Joined, begins: Beginnings) -> dict[str, str]:
    """What `data.confirmed` changed in the reading."""
    found = {}
    if joined.overruled:
        found["active_past_end"] = f"the status says active in {counted(joined.overruled, 'row')} whose end has passed."
    if begins.launched:
        found["older_than_log"] = f"the {begins.launched:,} customers with whom the log opens count as new on that day."
    return found


def _columns_at(spool: Spool, places: Ints, names: list[str]) -> dict[str, Column]:
    distinct, inverse = np.unique(places, return_inverse=True)
    return {
        name: replace(column, cells=column.cells.take(inverse), rows=spool.data_rows(places))
        for name, column in spool.columns(distinct, names).items()
    }


def _identity(spool: Spool, first_rows: Ints, periods: Ints, data: Data) -> Identity:
    if not data.id:
        return row_numbers(spool.data_rows(first_rows))
    return read_ids(replace(_columns_at(spool, first_rows, [data.id])[data.id], weights=periods))


def _table(joined: Joined, log: Log, who: Identity, begins: Beginnings, ends: Endings) -> tuple[Customers, Bools]:
    """A row for each piece that is seen, and which pieces those are."""
    data, spell, day = log.data, joined.pieces["spell"], joined.pieces["day"]
    opens = np.r_[True, np.diff(spell) > 0]
    last_seen, seen_from = ends.last_seen[spell], begins.seen_from[spell]
    until = np.where(np.roll(opens, -1), last_seen, np.roll(day, -1))
    kept = opens | (day < last_seen) | ~(ends.event | ends.censored)[spell]
    kept &= ~(until <= seen_from)
    since = np.fmax(np.where(opens, NO_DAY, day), seen_from)[kept]
    spell, until, place = spell[kept], until[kept], joined.pieces["row"][kept]
    revenue = joined.pieces["revenue"][kept]
    revenue = np.where(revenue < 0, np.nan, revenue)  # a discount lowers a price, but a negative sum is none
    is_last, is_payments = np.r_[np.diff(spell) > 0, True], data.rows == "payments"

    def on_last_row(by_spell: np.ndarray) -> np.ndarray:
        return np.where(is_last, by_spell[spell], False if by_spell.dtype == bool else NO_DAY)

    customers = Customers(
        facts=_facts(joined, begins, kind_of_repeats(who.customer[spell], spell), data),
        id=who.id.iloc[spell].reset_index(drop=True),
        row=log.spool.data_rows(place).astype(np.int64),
        customer=numbered(who.customer[spell]),
        duration=np.zeros(len(spell)),
        event=on_last_row(ends.event),
        revenue=revenue * money.months_of(data.time_unit) if data.revenue else None,
        start_date=begins.start[spell],
        spell=spell,
        censored=on_last_row(ends.censored) if data.censored else None,
        lapsing=on_last_row(ends.lapsing) if is_payments else None,
        overdue_since=on_last_row(np.where(ends.lapsing, joined.spells["ends"], NO_DAY)) if is_payments else None,
        older_than_log=None if begins.older_than_log is None else begins.older_than_log[spell],
        scheduled_end=on_last_row(ends.scheduled_end),
        notice_date=on_last_row(ends.notice_date) if data.notice_date else None,
        term_months=_terms(joined, log, place),
        visits=joined.visits,
    )
    entry = np.where(np.isnat(since), -np.inf, customers.tenure_on(np.fmax(since, begins.start[spell])))
    has_entries = data.observed_from or not np.isnat(since).all()
    return replace(customers, duration=customers.tenure_on(until), entry=entry if has_entries else None), kept


def _terms(joined: Joined, log: Log, places: Ints) -> Floats | None:
    if joined.sequence and (terms := log.at(np.sort(joined.sequence["row"])).term) is not None:
        return carried_terms(terms, places, joined.sequence)
    return log.at(places).term


def _facts(joined: Joined, begins: Beginnings, repeats: Repeats, data: Data) -> Facts:
    days, as_of = joined.days, np.datetime64(str(data.as_of))
    is_month_end = (days + 1).astype("datetime64[M]") == days + 1  # the last may be the export's own day
    until = {"payments": as_of - data.grace, "snapshots": days[-1]}.get(data.rows)
    return Facts(
        [],
        [],
        0,
        repeats=repeats,
        as_of=str(as_of),
        observed_until=None if until is None else str(until),
        recorded_from=None if begins.recorded_from is None else str(begins.recorded_from),
        time_unit=data.time_unit,
        month_ends=data.rows == "snapshots" and bool(is_month_end[: max(1, len(days) - 1)].all()),
        even_months=data.rows == "activity",
        grace_days=data.grace if data.rows == "payments" else 0,
        delays=joined.delays,
    )


def _with_entries(histories: Histories, entry: np.ndarray, data: Data) -> Histories:
    """Rows that state their own entry were not joined: they are late entries, or start-stop rows already."""
    customers = histories.customers
    times = merge_near_ties(np.concatenate([np.where(entry < 0, -np.inf, entry), customers.duration]))
    entry, duration = np.split(times, 2)
    late = entry >= duration
    unseen = late & ~customers.event & data.backdated
    tally = histories.tally.without(
        customers, histories.places, unseen, Exclusion("first seen after as_of", data.entry, False)
    )
    tally = tally.without(
        customers, histories.places, late & ~unseen, Exclusion("entry not before the exit", data.entry)
    )
    if late.all():
        tally.check(data)
    customers = replace(customers, entry=entry, duration=duration).take(~late)
    assert customers.start_date is not None and customers.entry is not None
    # A history's rows share an id and a start, and do not overlap.
    spell = pd.MultiIndex.from_arrays([customers.customer, customers.start_date]).factorize()[0]
    if kind_of_intervals(spell, customers.entry, customers.duration) == "subscriptions":
        spell = np.arange(len(customers))
    facts = replace(customers.facts, repeats=kind_of_repeats(customers.customer, spell))
    rows = np.flatnonzero(~late)
    return replace(
        histories,
        customers=replace(customers, facts=facts, spell=spell, customer=numbered(customers.customer)),
        tally=tally,
        pick=np.unique(histories.places[rows], return_inverse=True)[1],
        endings={
            name: replace(column, cells=column.cells.take(rows), rows=customers.row)
            for name, column in histories.endings.items()
        },
        places=histories.places[rows],
        counts=None if histories.counts is None else histories.counts[rows],
    )
