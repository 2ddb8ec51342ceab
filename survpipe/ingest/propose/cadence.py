"""Payments of different periods: which column foretells the wait for a customer's next row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from survpipe.base.arrays import Bools, Floats
from survpipe.data.units import days_in
from survpipe.ingest.histories.intervals import months_in, nearest_price
from survpipe.ingest.problems import quoted
from survpipe.ingest.propose.customers import Successions
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.money import amounts
from survpipe.ingest.propose.profile import MOST_LEVELS, Profile, share

_PERIODS = ("week", "month", "2 months", "quarter", "6 months", "year")
_SLACK = 10  # days
_FEWEST = 5
_PRICE_BAND = 1.2


@dataclass(frozen=True)
class Waits:
    """The days from each paid row to the customer's next, or NaN, and to the end of the log."""

    gaps: Floats
    ages: Floats

    @classmethod
    def of(cls, day: Profile, paid: Successions) -> "Waits":
        gaps = np.full(len(day), np.nan)
        gaps[paid.before] = paid.steps(day.values)
        return cls(np.where(gaps > 0, gaps, np.nan), np.nanmax(day.values) - day.values)

    def are(self, period: str) -> Bools:
        return np.abs(self.gaps - _days(period)) <= min(_SLACK, 0.35 * _days(period))

    def period_of(self, rows: Bools) -> str | None:
        followed = rows & (self.gaps > 0)
        shown = (it for it in _PERIODS if share(self.are(it), followed) > 0.6)
        return next(shown, None) if followed.sum() >= _FEWEST else None

    def bear_out(self, periods: Mapping[str, str], classes: Mapping[str, Bools]) -> bool:
        """Whether each period's waits follow its own rows. Monthly rows are many, and could hide the others."""
        for period in set(periods.values()):
            own, seen = np.logical_or.reduce([classes[it] for it in periods if periods[it] == period]), self.are(period)
            if seen.any() and share(own, seen) < 0.75:
                return False
        return True


def named_interval(profiles: Sequence[Profile], waits: Waits) -> Profile | None:
    """A column that names several billing periods, which the waits follow."""
    for profile in (it for it in profiles if it.kind == "text" and it.levels):
        months = {value: months_in(value) for value in profile.levels if value}
        if all(months.values()) and len(set(months.values())) > 1:
            due = np.asarray(sum(profile.levels[value] * (it or 0) * days_in("month") for value, it in months.items()))
            fits, followed = np.abs(waits.gaps - due) <= _SLACK, waits.gaps > 0
            longer = followed & (due > np.min(due[followed & (due > 0)], initial=np.inf))
            if share(fits, followed) > 0.6 and (share(fits, longer) > 0.5 or not longer.any()):
                return profile
    return None


def propose_interval(draft: Draft, profiles: Sequence[Profile], waits: Waits) -> bool:
    """By a column of periods, or else by plans or prices that each have a period of their own."""
    if named := named_interval(profiles, waits):
        draft.set("interval", named.name, "It foretells the wait for the next row.")
        return True
    plans = [it for it in profiles if it.levels and (it.hint("plan") or it.hint("interval"))]
    prices = amounts(profiles)[:1]
    for profile in (*plans, *prices):
        classes = _by_price(profile) if profile in prices else {it: rows for it, rows in profile.levels.items() if it}
        periods = {value: period for value, rows in classes.items() if (period := waits.period_of(rows))}
        if not periods or not waits.bear_out(periods, classes):
            continue
        if profile in prices:
            periods = _with_other_prices(draft, profile, classes, periods, waits)
        if len(periods) == len(classes) and len(set(periods.values())) > 1:
            draft.set("interval", profile.name, "It foretells the wait for the next row.")
            draft.set("intervals", periods, "The period that each value pays for.")
            return True
    return False


def _by_price(amount: Profile) -> dict[str, Bools]:
    """A short price list as it is, and a long one in bands."""
    values, counts = np.unique(amount.values[amount.values > 0], return_counts=True)
    prices, first = [], 0
    while first < len(values):
        last = first + 1 if len(values) <= MOST_LEVELS else np.searchsorted(values, _PRICE_BAND * values[first])
        prices.append(values[first + np.argmax(counts[first:last])])
        first = int(last)
    nearest = nearest_price(amount.values, np.array(prices))
    return {np.format_float_positional(price, trim="-"): nearest == place for place, price in enumerate(prices)}


def _with_other_prices(
    draft: Draft, amount: Profile, classes: Mapping[str, Bools], shown: Mapping[str, str], waits: Waits
) -> dict[str, str]:
    """A rare price has the period of the nearest. A log may be too short for those who paid it to pay again."""
    periods = {it: shown[min(shown, key=lambda other: abs(np.log(float(other) / float(it))))] for it in classes}
    due = {it: classes[it] & (waits.ages > _days(periods[it]) + _SLACK) for it in classes if periods[it] != "year"}
    silent = [it for it, rows in due.items() if it not in shown and rows.any() and share(waits.gaps > 0, rows) < 0.2]
    if sum(due[it].sum() for it in silent) >= 2 * _FEWEST:
        prices = ", ".join(silent[:5]) + " or the like" * (len(silent) > 5)
        text = f"Hardly anyone pays again after {prices} in {quoted(amount.name)}. How long does that pay for?"
        longer = _PERIODS[_PERIODS.index(periods[silent[0]]) :][::-1]
        recent = [it for it in due if it not in shown and not due[it].any() and float(it) > float(silent[0])]
        periods |= dict.fromkeys(silent + recent, draft.ask("intervals", text, {it: it for it in longer}))
    return periods


def _days(period: str) -> float:
    return (months_in(period) or 0) * days_in("month")
