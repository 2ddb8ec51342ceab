"""What the other columns give away, whether or not the config names them. Each check returns its evidence, or None."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools
from survpipe.base.errors import Refusal
from survpipe.base.names import NULL_WORDS, folded, words_of
from survpipe.config.source import Data
from survpipe.data.customers import Customers
from survpipe.data.periods import months_in
from survpipe.data.units import days_in
from survpipe.ingest.checks.privacy import holds_identifiers
from survpipe.ingest.formats.source import Source
from survpipe.ingest.histories.result import Histories
from survpipe.ingest.parsing.cells import Column
from survpipe.ingest.parsing.labels import read_labels
from survpipe.ingest.parsing.locales import is_currency_code
from survpipe.ingest.problems import Doubt, printable, quoted

_SAMPLE_CELLS, _SAMPLE_ROWS = 5_000_000, 20_000
_MOST_LEVELS, _MOST_STATUSES = 200, 12
_FEWEST = 5
_SAYS_GONE = re.compile(r"\b(?:cancel+ed|churned|terminated|closed|expired|inactive|ended|left|lost|deactivated)\b")


@dataclass(frozen=True)
class Sample:
    """The last rows of some spells, with every column of the source that has few levels."""

    customers: Customers
    labels: dict[str, pd.Categorical]

    @classmethod
    def of(cls, source: Source, histories: Histories, data: Data) -> Self:
        customers = histories.customers
        rows = np.flatnonzero(customers.is_latest())
        rows = rows[np.unique(histories.places[rows], return_index=True)[1]]
        size = min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(source.names))
        if len(rows) > size:
            rows = rows[np.sort(np.random.default_rng(0).choice(len(rows), size, replace=False))]
        numbers = {folded(name) for name in (*customers.numbers, data.id, data.duration, data.revenue) if name}
        numbers |= {folded(name) for name in (data.start_date, data.end_date, data.date, data.event) if name}
        positions = [place for place, name in enumerate(source.names) if folded(name) not in numbers]
        is_needed = data.revenue or data.rows == "payments" or (data.end_date and not data.event)
        labels = {}
        if positions and is_needed:
            for place, cells in zip(positions, source.read(positions, rows=histories.places[rows]), strict=True):
                with suppress(Refusal):  # a column that the config does not name may hold anything
                    column = Column(source.names[place].strip(), cells, tuple(data.missing))
                    if 0 < len(column.distinct) <= _MOST_LEVELS:
                        labels[column.name] = read_labels(column)
        # The evidence quotes levels, and a confirmed check's goes on the page.
        ids = customers.id if data.id else None
        safe = {name: each for name, each in labels.items() if not holds_identifiers(list(each.categories), ids)}
        return cls(customers.take(rows), safe)


def contradicting_status(sample: Sample, data: Data) -> str | None:
    """A column that all but equals the outcome, or says in words that customers without an end have gone."""
    customers = sample.customers
    if data.event or data.rows != "subscriptions" or data.backdated or customers.scheduled_end is None:
        return None
    ended, running = customers.event, ~customers.event & np.isnat(customers.scheduled_end)
    if min(ended.sum(), running.sum()) < 4 * _FEWEST:
        return None
    if any(_bears_out(name, labels, ended, running, data) for name, labels in sample.labels.items()):
        return None
    for name, labels in sample.labels.items():
        if not 1 < len(levels := labels.categories) <= _MOST_STATUSES or _is_named(name, data.cancel_at_period_end):
            continue
        gone, there = (np.bincount(labels.codes[rows] + 1, minlength=len(levels) + 1)[1:] for rows in (ended, running))
        means_gone = gone / ended.sum() > there / running.sum()
        undated, dated = there[means_gone].sum(), gone[~means_gone].sum()
        is_said = any(_SAYS_GONE.search(words_of(level)) for level in levels[means_gone]) or _says_gone(name)
        matches = gone[means_gone].sum() >= 0.95 * ended.sum() and (is_said or undated <= 0.05 * running.sum())
        if matches and undated + dated > data.max_excluded * len(customers):
            churned, active = (", ".join(map(quoted, levels[side])) for side in (means_gone, ~means_gone))
            share = (undated + dated) / len(customers)
            allowance = min(1, share + 0.03 + np.mean(labels.codes < 0))
            status = {"event": name, "churned": list(levels[means_gone]), "active": list(levels[~means_gone])}
            return Doubt(
                f"column '{printable(name)}' matches the ends in column '{data.end_date}' but for {share:.1%} of the "
                f"customers: {undated:,} with {churned} have no end, and {dated:,} with another value have one. If it "
                f"is their status, correct those dates, or leave the rows out with data.event: {quoted(name)}, "
                f"data.churned: [{churned}], data.active: [{active}] and data.max_excluded: {allowance:.2f}.",
                event=status | {"max_excluded": round(float(allowance), 2)},
            )
    return None


def _bears_out(name: str, labels: pd.Categorical, ended: Bools, running: Bools, data: Data) -> bool:
    """The status itself agrees with the dates, so another column that nearly does is no status."""
    if "status" not in words_of(name).split():
        return False
    gone = np.array([*(bool(_SAYS_GONE.search(words_of(level))) for level in labels.categories), False])[labels.codes]
    return bool(np.mean((gone & running) | (~gone & ended)) <= data.max_excluded)


def _says_gone(name: str) -> bool:
    return bool(re.fullmatch(r"(?:is |has )?(?:churn(?:ed)?|cancel+ed|exited|left|active)(?: flag)?", words_of(name)))


def _is_named(name: str, configured: str | None) -> bool:
    return folded(name) == folded(configured or "")


def mixed_periods(sample: Sample, data: Data) -> str | None:
    """Monthly revenue should not be several times as high, or as low, where a column says yearly."""
    revenue = sample.customers.revenue
    covers_a_guess = data.rows == "payments" and not data.interval and not data.end_date
    for name, labels in sample.labels.items():
        lengths = np.array([months_in(level) or np.nan for level in labels.categories])
        months = np.append(lengths, np.nan)[labels.codes]
        long, short = months >= 12, months <= 1
        if min(long.sum(), short.sum()) < _FEWEST:
            continue
        level = quoted(labels.categories[np.argmax(lengths >= 12)])
        keys: dict[str, Any] = {"interval": name}
        remedy = f"set data.interval: {quoted(name)}"
        if np.isnan(lengths).any():
            remedy, keys = "add a column with each row's period, and name it in data.interval", {}
        ratio = np.nan if revenue is None else _typical(revenue[long]) / _typical(revenue[short])
        if ratio >= 6 and not data.interval:
            return Doubt(
                f"column '{data.revenue}' is {ratio:.1f} times as high where column '{printable(name)}' says {level}. "
                f"If it is the price of each row's own period, {remedy}.",
                **keys,
            )
        if ratio <= 1 / 6 and _is_named(name, data.interval):
            # Without the interval, a yearly payer would seem to leave after a month.
            is_needed = data.rows == "payments" and not data.end_date
            remedy = "name the amount paid in data.revenue, or remove that key" if is_needed else "remove data.interval"
            return (
                f"monthly revenue comes out {1 / ratio:.1f} times as low where column '{printable(name)}' says "
                f"{level}. If column '{data.revenue}' is monthly already, {remedy}."
            )
        if covers_a_guess and revenue is None:
            return Doubt(
                f"each payment is taken to cover one {data.revenue_per}, but column '{printable(name)}' says {level} "
                f"for some. If that is their billing period, {remedy}.",
                **keys,
            )
    return _pays_much_once(sample.customers, data) if covers_a_guess else None


def _pays_much_once(customers: Customers, data: Data) -> str | None:
    """A log may be too short for yearly payers to return, but they pay more than anyone who pays again."""
    if customers.revenue is None or customers.lapsing is None:
        return None
    again = ~customers.lapsing & (customers.duration * days_in(data.time_unit) > 1.2 * days_in(data.revenue_per))
    usual = customers.revenue[again & (customers.revenue > 0)]
    if len(usual) < 4 * _FEWEST:
        return None
    high = customers.revenue > 2 * np.quantile(usual, 0.99)
    gone, renewed = int(np.sum(high & customers.event & ~again)), int(np.sum(high & again))
    if gone < max(2 * _FEWEST, 4 * renewed):
        return None
    return (
        f"{gone:,} customers leave after one payment that is over twice as high in column '{data.revenue}' as that of "
        f"those who pay again. If it covers more than a {data.revenue_per}, add a column with each row's period, and "
        "name it in data.interval."
    )


def _typical(revenue: np.ndarray) -> float:
    paid = revenue[revenue > 0]
    return float(np.median(paid)) if len(paid) else np.nan


def mixed_currencies(sample: Sample, data: Data) -> str | None:
    if not data.revenue or data.currency_column:
        return None
    if any(map(is_currency_code, words_of(data.revenue).upper().split())):  # converted already, as in mrr_usd
        return None
    for name, labels in sample.labels.items():
        codes = [level.upper() for level in labels.categories if level.lower() not in NULL_WORDS]
        if len(codes) < 2 or not all(map(is_currency_code, codes)):
            continue
        own = labels.value_counts().idxmax().upper()
        rates = ", ".join(f"{code}: ..." for code in codes if code != own)
        return (
            f"column '{printable(name)}' holds the currencies {', '.join(codes)}, whose amounts in column "
            f"'{data.revenue}' cannot be added. Set data.currency_column: {quoted(name)} and data.currency: {own}, and "
            f"give each other one's worth in {own}: data.rates: {{{rates}}}."
        )
    return None
