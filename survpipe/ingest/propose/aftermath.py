"""Signs in a column's values that it followed from the tenure or the outcome.

What was known at the start may decide who leaves, but not whom the export finds still active at some tenure: that is
set by the day on which they joined. A column that foretells both is a clock.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats
from survpipe.data.customers import Customers
from survpipe.ingest.problems import counted, quoted
from survpipe.model.covariates import values_of
from survpipe.stats.core.risk_set import RiskSet

_FEWEST = 10
_LUCK = 0.001
_NOTABLE = 2  # standard errors
_SURE = 3.5
_MOST_ROWS = 5000
_FEW_VALUES = 12
_WEAK, _PLAIN, _STRONG, _RESTATED = 0.08, 0.25, 0.5, 0.75  # links with tenure, as correlations
_EXPLAINED = 0.4  # of the link with churn
_SORTS, _SORTS_ALL = 0.8, 0.9  # the chance that a churner and an active customer are in the right order
_STARK = 6  # a hazard ratio
_SOONER = 0.75
_USUAL, _FAR = 0.98, 1.5
_BORNE_OUT = 0.2  # the link with having left, as a share of that with the rate of leaving


class Aftermath:
    def __init__(self, opening: Customers, closing: Customers) -> None:
        """The first and the last row of each spell."""
        self.opening, self.closing, self.start = values_of(opening), values_of(closing), opening.start_date
        self.event = closing.event
        # A total up to a late entry was known by then.
        self.time = closing.duration - (0 if opening.entry is None else np.maximum(opening.entry, 0))

    def sign_in(self, name: str, is_agreed: bool, changes: bool) -> str | None:
        """What is agreed, such as a plan, may drift over the years and be all but decisive."""
        first, last = self.opening[name], self.closing[name]
        if min(self.event.sum(), (~self.event).sum()) < _FEWEST:
            return None
        return (
            self._tells_tenure(first, is_agreed)
            or self._rests_on_tenure(first)
            or self._rests_on_outliers(first)
            or self._is_blank_by_outcome(last)
            or self._is_certain(last, is_agreed)
            or (None if is_agreed or changes else self._sorts_outcomes(last))
        )

    def _tells_tenure(self, values: Floats | pd.Categorical, is_agreed: bool) -> str | None:
        scales = list(_scales(values))
        beyond_luck = np.sqrt(2 * np.log(max(len(scales), 1) / _LUCK)) - 0.5
        (churn, cut_off), distinct = self._surprises, pd.Series(values).nunique()
        for part, x in scales:
            among_active = _correlation(x[~self.event], self._order[~self.event])
            at_export, on_leaving = -x @ cut_off / (~self.event).sum(), -x @ churn / self.event.sum()
            # A real risk bends the first of these, and a file whose tenures ignore the risk bends the second.
            link = min(abs(among_active), abs(at_export)) * (among_active * at_export > 0)
            # A mix of many levels drifts, and so may an amount. What a customer earns with time only rises.
            may_be_earned = distinct <= 2 or (part == "it" and at_export > 0)
            explains = may_be_earned and abs(at_export) > _EXPLAINED * abs(on_leaving)
            # Where the report would call it a driver, less doubt is too much.
            is_driver = explains and not is_agreed and abs(on_leaving) * np.sqrt(self.event.sum()) > _NOTABLE
            if link * np.sqrt((~self.event).sum()) < (_NOTABLE if is_driver else beyond_luck):
                continue
            least = _WEAK if explains else _PLAIN
            if is_agreed:
                least = _STRONG if distinct > _FEW_VALUES else _RESTATED
            if link > least and not (is_agreed and self._follows_the_calendar(x)):
                return f"{part} goes with tenure even among the active customers (rank correlation {among_active:.2f})"
        return None

    def _rests_on_tenure(self, values: Floats | pd.Categorical) -> str | None:
        """A term may cap the tenure, and add-ons come with time. Only dates could show that a level is just newer."""
        if self.start is not None:
            return None
        size, churned, share = len(self.event), self.event.sum(), self.event.mean()
        for part, x in _scales(values):
            by_rate = x @ self._surprises[0] / np.sqrt(churned)
            by_share = x @ self.event / np.sqrt(size * share * (1 - share))
            newer = -_correlation(x[~self.event], self._order[~self.event]) * np.sqrt(size - churned)
            if min(abs(by_rate), newer * np.sign(by_rate)) > _SURE and by_share / by_rate < _BORNE_OUT:
                side = "more" if by_rate > 0 else "less"
                return f"{part} seems {side} at risk only through the tenures of the active, and not by who has left"
        return None

    def _rests_on_outliers(self, values: Floats | pd.Categorical) -> str | None:
        """A line through a few mistyped rows would pass for a driver of all the others."""
        if isinstance(values, pd.Categorical) or pd.Series(values).nunique() <= _FEW_VALUES:
            return None
        # A few huge accounts are honest, and their tenures lie among the others'.
        is_far = (values > np.nanquantile(values, _USUAL)) & (self.time > _FAR * np.quantile(self.time, _USUAL))
        if not is_far.any():
            return None
        of_all, of_rest = (abs(self._score(values, ~np.isnan(values) & rows)) for rows in (True, ~is_far))
        if of_all < _NOTABLE or of_rest > min(_NOTABLE, of_all / 2):
            return None
        return f"its link with churn comes from {counted(is_far.sum(), 'row')} with extreme values and tenures"

    def _score(self, values: Floats, rows: Bools) -> float:
        """Of a straight line in these rows, in standard errors."""
        surprise = self._surprises[0][rows]
        due = self.event[rows] - surprise
        x = values[rows] - values[rows] @ due / (due.sum() or 1)
        return float(x @ surprise / (np.sqrt(x**2 @ due) or 1))

    def grows_beside(self, name: str, others: Sequence[str]) -> str | None:
        """Grade and department may hide that a salary rises with each year. A model would find it, and blame it."""
        values = self.opening[name]
        if isinstance(values, pd.Categorical) or pd.Series(values).nunique() <= _FEW_VALUES:
            return None
        rows = np.flatnonzero(~self.event & ~np.isnan(values))[:_MOST_ROWS]
        table = pd.DataFrame({other: self.opening[other][rows] for other in others}, index=rows).assign(**{"": 1.0})
        design = np.nan_to_num(pd.get_dummies(table).to_numpy(float))
        if len(rows) < _FEWEST * design.shape[1]:
            return None
        pair = np.column_stack([values[rows], self.time[rows]])
        link = _correlation(*(pair - design @ np.linalg.lstsq(design, pair)[0]).T)
        if link < _PLAIN or link * np.sqrt(len(rows)) < _SURE:
            return None
        return f"given the other columns, it rises with tenure among the active customers (correlation {link:.2f})"

    def _follows_the_calendar(self, x: Floats) -> bool:
        """As a price that rose over the years: those who left have that of their start, however long they stayed."""
        if self.start is None:
            return False
        starts, left = _ranks(self.start.astype(float)), self.event
        return abs(_correlation(x[left], starts[left])) > abs(_correlation(x[left], self._order[left]))

    def _is_blank_by_outcome(self, values: Floats | pd.Categorical) -> str | None:
        blank = np.asarray(pd.isna(values))
        left, active = blank[self.event].mean(), blank[~self.event].mean()
        if max(left, active) - min(left, active) < 0.1 or _correlation(blank, self.event) ** 2 * len(blank) < 16:
            return None
        return f"blank for {left:.0%} of those who left and {active:.0%} of the others"

    def _is_certain(self, values: Floats | pd.Categorical, is_agreed: bool) -> str | None:
        levels = list(_levels(values))
        surprise = np.log(len(levels) / _LUCK) if levels else 0
        for level, rows in levels:
            churned, size = self.event[rows].sum(), rows.sum()
            is_all = churned >= (size if is_agreed else 0.98 * size) and not self._left_sooner(rows)
            if is_all and -size * np.log(self.event.mean()) > surprise:
                return f"{churned:,} of the {size:,} customers with {level} churned"
            if not is_agreed and self._stands_apart(rows, surprise):
                others = f"{self.event[~rows].sum():,} of {len(rows) - size:,} others"
                return f"too stark for a cause: {churned:,} of {size:,} with {level} churned, against {others}"
        return None

    def _stands_apart(self, rows: Bools, surprise: float) -> bool:
        """No churn where much was due, or a hazard that is surely many times that of the others, or a fraction."""
        churned = np.array([self.event[it].sum() for it in (rows, ~rows)])
        due = churned - np.array([self._surprises[0][it].sum() for it in (rows, ~rows)])
        if not churned.all():
            return bool(due[churned == 0].sum() > surprise)
        log_ratio = np.diff(np.log(churned / due))[0]
        return bool(abs(log_ratio) - 2 * np.sqrt((1 / churned).sum()) > np.log(_STARK))

    def _sorts_outcomes(self, values: Floats | pd.Categorical) -> str | None:
        """Better than a cause does, which would also make its customers leave sooner."""
        if isinstance(values, pd.Categorical):
            values = pd.Series(self.event).groupby(values.codes).transform("mean").to_numpy()
            if len(self.event) < _FEWEST * len(np.unique(values)):
                return None
        x = _ranks(values)
        lead = x[self.event].mean() - x[~self.event].mean()
        risk, right = x * np.sign(lead), 0.5 + abs(lead)
        usual = np.median(risk[self.event])
        sooner = self._left_sooner(risk >= usual) or self._left_sooner(risk > usual)
        error = np.sqrt((1 / self.event.sum() + 1 / (~self.event).sum()) / 12)
        if right - error < (_SORTS_ALL if sooner else _SORTS):
            return None
        return f"it alone tells who left from who stayed in {right:.0%} of pairs, which is too good to be a cause"

    def _left_sooner(self, rows: Bools) -> bool:
        these, others = self.time[self.event & rows], self.time[self.event & ~rows]
        return bool(len(these) and len(others) and these.mean() < _SOONER * others.mean())

    @cached_property
    def _order(self) -> Floats:
        return _ranks(self.time)

    @cached_property
    def _surprises(self) -> tuple[Floats, Floats]:
        """Martingale residuals, of churn and of being cut off by the export. At equal times, churn comes first."""
        risk = RiskSet.build(self.time, self.event)
        churn = np.cumsum(risk.n_event / risk.n_risk)
        steps = (risk.n_exit - risk.n_event) / np.maximum(risk.n_risk - risk.n_event, 1)
        cut_off = np.cumsum(steps)[risk.slot] - self.event * steps[risk.slot]
        return self.event - churn[risk.slot], ~self.event - cut_off


def _scales(values: Floats | pd.Categorical) -> Iterator[tuple[str, Floats]]:
    """The ways in which the column sets rows apart, each with a mean of 0 and a deviation of 1."""
    scales = dict(_levels(values)) if isinstance(values, pd.Categorical) else {"it": _ranks(values)}
    for part, x in (*scales.items(), ("being blank", np.asarray(pd.isna(values)))):
        if x.std():
            yield part, (x - x.mean()) / x.std()


def _levels(values: Floats | pd.Categorical) -> Iterator[tuple[str, Bools]]:
    """Of amounts, only the values that very many share, such as 0."""
    counts = pd.Series(values).value_counts()
    fewest = _FEWEST if isinstance(values, pd.Categorical) or len(counts) < 4 else max(_FEWEST, len(values) / 20)
    for level in counts.index[counts >= fewest]:
        yield quoted(level) if isinstance(level, str) else f"{level:g}", np.asarray(values == level)


def _ranks(values: Floats) -> Floats:
    """From 0 to 1, with blanks in the middle."""
    return pd.Series(values).rank(pct=True).fillna(0.5).to_numpy()


def _correlation(x: np.ndarray, y: np.ndarray) -> float:
    return float(np.corrcoef(x, y)[0, 1]) if (x != x[0]).any() and (y != y[0]).any() else 0.0
