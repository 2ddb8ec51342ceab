"""Payments of different periods: which column foretells the wait for a customer's next row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from survpipe.base.arrays import Bools, Floats
from survpipe.ingest.histories.intervals import nearest_price
from survpipe.ingest.problems import quoted
from survpipe.ingest.propose.billing_days import BILLING_PERIODS, are_about, days_of
from survpipe.ingest.propose.customers import Successions
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.money import amounts
from survpipe.ingest.propose.profile import MOST_LEVELS, Profile, share
from survpipe.ingest.propose.vocabulary import meaning

_SLACK = 10  # days
_FEWEST = 5
_PRICE_BAND = 1.2


@dataclass(frozen=True)
class Waits:
    """The days from each paid row to the customer's next, or NaN, and to the end of the log."""

    gaps: Floats
    ages: Floats
    is_add_on: Bools  # its wait is the period that it pays for, whatever rows come between

    @classmethod
    def of(cls, day: Profile, paid: Successions, add_ons: Floats | float = 0) -> "Waits":
        gaps = np.zeros(len(day)) + add_ons
        is_add_on = gaps > 0
        gaps[paid.before] = paid.steps(day.values)
        return cls(np.where(gaps > 0, gaps, np.nan), np.nanmax(day.values) - day.values, is_add_on)

    def period_of(self, rows: Bools) -> str | None:
        followed = rows & (self.gaps > 0)
        shown = (it for it in BILLING_PERIODS if share(are_about(self.gaps, it), followed) > 0.6)
        return next(shown, None) if followed.sum() >= _FEWEST else None

    def bear_out(self, periods: Mapping[str, str], classes: Mapping[str, Bools]) -> bool:
        """Whether each period's waits follow its own rows. Monthly rows are many, and could hide the others."""
        for period in set(periods.values()):
            own = np.logical_or.reduce([classes[it] for it in periods if periods[it] == period])
            seen = are_about(self.gaps, period)
            if seen.any() and share(own, seen) < 0.75:
                return False
        return self.fit_add_ons(np.asarray(sum(classes[it] * days_of(period) for it, period in periods.items())))

    def fit_add_ons(self, due: Floats) -> bool:
        return not self.is_add_on.any() or share(np.abs(self.gaps - due) <= _SLACK, self.is_add_on) > 0.9


def days_named(profile: Profile) -> Floats:
    """The billing period that each row names, or 0."""
    return np.asarray(sum(rows * days_of(value) for value, rows in profile.levels.items()))


def named_interval(profiles: Sequence[Profile], waits: Waits) -> Profile | None:
    """A column that names several billing periods, which the waits follow. It may name a trial too."""
    for profile in (it for it in profiles if it.kind == "text" and it.levels):
        lengths = {days_of(value) for value in profile.levels if value and not meaning(value, "trial")}
        if all(lengths) and len(lengths) > 1:
            due, followed = days_named(profile), waits.gaps > 0
            fits = np.abs(waits.gaps - due) <= _SLACK
            # Before a period is over, only a change of plan can have followed it.
            longer = followed & (due > np.min(due[followed & (due > 0)], initial=np.inf)) & (waits.ages > due)
            if (
                share(fits, followed) > 0.6
                and (share(fits, longer) > 0.5 or not longer.any())
                and waits.fit_add_ons(due)
            ):
                return profile
    return None


def write_interval(draft: Draft, named: Profile) -> None:
    draft.set("interval", named.name, "It foretells the wait for the next row.")
    if trials := [value for value in named.levels if value and not days_of(value)]:
        draft.ignore(named.name, trials, "Rows that were never paid for.")


def propose_interval(draft: Draft, profiles: Sequence[Profile], waits: Waits, paid: Bools) -> bool:
    """By a column of periods, or else by plans or prices that each have a period of their own."""
    if named := named_interval(profiles, waits):
        write_interval(draft, named)
        return True
    plans = [it for it in profiles if it.levels and (it.hint("plan") or it.hint("interval"))]
    products = [it for it in profiles if it.kind == "text" and it.levels and waits.is_add_on.any()]
    prices = amounts(profiles)[:1]
    for profile in (*plans, *products, *prices):
        classes = _by_price(profile) if profile in prices else {it: rows for it, rows in profile.levels.items() if it}
        classes = {value: rows & paid for value, rows in classes.items() if (rows & paid).any()}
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
    days = {it: days_of(period) for it, period in periods.items()}
    due = {it: classes[it] & (waits.ages > days[it] + _SLACK) for it in classes if days[it] < days_of("year")}
    silent = [it for it, rows in due.items() if it not in shown and rows.any() and share(waits.gaps > 0, rows) < 0.2]
    if sum(due[it].sum() for it in silent) >= 2 * _FEWEST:
        prices = ", ".join(silent[:5]) + " or the like" * (len(silent) > 5)
        text = f"Hardly anyone pays again after {prices} in {quoted(amount.name)}. How long does that pay for?"
        longer = [it for it in BILLING_PERIODS[::-1] if days[silent[0]] <= days_of(it) <= days_of("year")]
        recent = [it for it in due if it not in shown and not due[it].any() and float(it) > float(silent[0])]
        periods |= dict.fromkeys(silent + recent, draft.ask("intervals", text, {it: it for it in longer}))
    return periods
