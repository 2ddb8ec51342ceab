"""Levels that only those who stayed could have: a setting that is switched off on leaving, or a mailing's flag.

Such a level shows no churn at all, or none until the day or the tenure at which it was given out.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats
from survpipe.base.names import NULL_WORDS, folded
from survpipe.data.customers import Customers
from survpipe.data.periods import months_in
from survpipe.data.units import days_in
from survpipe.stats.core.risk_set import RiskSet

FEWEST_DUE = 20
_BEYOND_LUCK = 12.0  # churners due in the gap at the level's own later rate; none is then a chance of 6 in a million
_NEVER_BY_LUCK = 14.0  # churners due where a column is filled in; none is then a chance of 1 in a million
_LOWEST_RISK = 0.1  # of an honest level, against everyone's
_LONG_GAP = 0.2  # of the churn that was due
_FEW_VALUES = 8
_TERMS = (3, 6, 12, 18, 24, 36, 48, 60)  # in months
_NEAR = 0.5  # months


class Staying:
    def __init__(self, customers: Customers) -> None:
        self.customers = customers
        self.entry = np.full(len(customers), -1.0) if customers.entry is None else np.maximum(customers.entry, -1)
        self.month = days_in("month") / days_in(customers.facts.time_unit)

    def leak_in(self, values: Floats | pd.Categorical, by_tenure: bool) -> str | None:
        dues = ((level, self._whole_due.compress(level[1]).sum()) for level in _levels(values) if not level[1].all())
        levels = [(level, due) for level, due in dues if due >= FEWEST_DUE]
        # A level may honestly be as safe as the safest other one. The end of a scale, such as age, may be safer still.
        risks = [
            churned / due for (_, rows, _), due in levels if (churned := np.count_nonzero(self.customers.event & rows))
        ]
        risk = _LOWEST_RISK if _is_a_scale(values) else max(_LOWEST_RISK, min([1.0, *risks]))
        for (level, rows, months), _ in levels:
            term = self._term(rows, months)
            evidence = self._never(rows, term, FEWEST_DUE / risk) or self._not_before_a_day(rows)
            if evidence := evidence or (self._not_when_new(rows, term) if by_tenure else None):
                return f"looks given only to those who stayed: where it is {level}, {evidence}"
        return self._never_where_filled(values) if isinstance(values, pd.Categorical) else None

    def _never_where_filled(self, values: pd.Categorical) -> str | None:
        """Beside a word for nothing, such as NULL, the other levels count as one."""
        words = [level for level in values.categories if folded(level) not in NULL_WORDS]
        if len(words) == len(values.categories) or not (rows := values.isin(words)).any():
            return None
        term = self._term(rows, max(months_in(level) or 0 for level in words))
        evidence = self._never(rows, term, _NEVER_BY_LUCK)
        return evidence and f"looks given only to those who stayed: where it is filled in, {evidence}"

    def _never(self, rows: Bools, term: float, fewest: float) -> str | None:
        if (self.customers.event & rows).any():
            return None
        due = self._due(rows, since=term - _NEAR * self.month if term else -1.0).sum()
        return f"nobody churned, though about {due:,.0f} were due to" if due >= fewest else None

    def _not_before_a_day(self, rows: Bools) -> str | None:
        """Counted only at the tenures at which the level does churn, so that a contract's term is no gap."""
        customers, churned = self.customers, rows & self.customers.event
        if customers.start_date is None or not churned.any():
            return None
        day = self._ends[churned].min()
        since = float(np.quantile(customers.duration[churned], 0.1)) - 1e-6
        before, later = self._due(rows, since, customers.tenure_on(day - 1, rows)).sum(), self._due(rows, since).sum()
        if not _is_a_gap(before, later - before, churned.sum()):
            return None
        # Before cancellations were recorded, or in a quiet spell, the others had none either.
        others = np.count_nonzero(customers.event & (self._ends < day) & ~rows)
        pace = min(others / max(self._due(~rows, until=customers.tenure_on(day - 1, ~rows)).sum(), 1e-9), 1)
        if not _is_a_gap(pace * before, later - before, churned.sum()) or self._is_at_a_term(churned):
            return None
        return f"nobody churned before {day}, though about {pace * before:,.0f} were due to"

    def _not_when_new(self, rows: Bools, term: float) -> str | None:
        """A contract's level is held from the start, so some who hold it are still within its term."""
        customers, churned = self.customers, rows & self.customers.event
        if not churned.any() or term:
            return None
        first, tenures = customers.duration.compress(rows & self._is_latest).min(), self._active_tenures
        if np.searchsorted(tenures, first) * np.count_nonzero(rows & self._is_active) <= _BEYOND_LUCK * len(tenures):
            return None
        before, due = self._due(rows, until=first - 1e-6).sum(), self._due(rows).sum()
        # A short gap, as for a plan that takes an upgrade to reach, hardly moves the forecast.
        if (
            before < _LONG_GAP * due
            or not _is_a_gap(before, due - before, churned.sum())
            or self._is_at_a_term(churned)
        ):
            return None
        return (
            f"nobody churned or is active with a tenure under {first:.3g}, though about {before:,.0f} were due to churn"
        )

    def _term(self, rows: Bools, months: float | None) -> float:
        """By the level's name or its customers' billing interval; 0 for none above a month."""
        if not months and (billed := self.customers.term_months) is not None:
            months = float(np.median(np.nan_to_num(billed[rows])))
        return months * self.month if months and months > 1 else 0.0

    def _is_at_a_term(self, churned: Bools) -> bool:
        """Most leave at the ends of one usual term, and hardly anyone before its first."""
        months = self.customers.duration[churned] / self.month
        return any(
            np.mean(np.abs((months + term / 2) % term - term / 2) <= _NEAR) > 0.6
            and np.mean(months < term - _NEAR) < 0.2
            for term in _TERMS
        )

    def _due(self, rows: Bools, since: float = -1.0, until: Floats | float = np.inf) -> Floats:
        """The churn that everyone's hazard gives these rows between two tenures."""
        times, hazard = self._hazard
        start, stop = np.maximum(self.entry[rows], since), np.minimum(self.customers.duration[rows], until)
        return np.maximum(
            hazard[np.searchsorted(times, stop, "right")] - hazard[np.searchsorted(times, start, "right")], 0
        )

    @cached_property
    def _is_latest(self) -> Bools:
        return self.customers.is_latest()

    @cached_property
    def _is_active(self) -> Bools:
        return self.customers.is_active()

    @cached_property
    def _active_tenures(self) -> Floats:
        return np.sort(self.customers.duration[self._is_active])

    @cached_property
    def _whole_due(self) -> Floats:
        return self._due(np.ones(len(self.entry), bool))

    @cached_property
    def _hazard(self) -> tuple[Floats, Floats]:
        risk = RiskSet.build(self.customers.duration, self.customers.event, self.customers.entry)
        return risk.time, np.r_[0.0, np.cumsum(risk.n_event / risk.n_risk)]

    @cached_property
    def _ends(self) -> np.ndarray:
        return self.customers.date_at(self.customers.duration)


def _is_a_gap(due_before: float, due_after: float, churners: int) -> bool:
    """Whether so many churners would hardly all have fallen after it, however low the level's risk."""
    return due_before >= FEWEST_DUE and churners * np.log1p(due_before / max(due_after, 1e-9)) >= _BEYOND_LUCK


def _is_a_scale(values: Floats | pd.Categorical) -> bool:
    """A count from zero is none, since leaving may reset it."""
    distinct = np.empty(0) if isinstance(values, pd.Categorical) else np.unique(values[~np.isnan(values)])
    return len(distinct) > 3 and distinct[0] != 0


def _levels(values: Floats | pd.Categorical) -> Iterator[tuple[str, Bools, float | None]]:
    """Each level's words, its rows, and the months of the term that it names."""
    if isinstance(values, pd.Categorical):
        for code in np.flatnonzero(np.bincount(values.codes[values.codes >= 0]) >= FEWEST_DUE):
            yield f"'{values.categories[code]}'", values.codes == code, months_in(values.categories[code])
        return
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) > _FEW_VALUES:
        yield from [("above 0", values > 0, None)] if distinct[0] == 0 else []
        return
    are_terms = set(distinct) <= {0, 1, *_TERMS} and distinct.max(initial=0) > 1
    yield from ((f"{value:g}", values == value, value if are_terms else None) for value in distinct)
