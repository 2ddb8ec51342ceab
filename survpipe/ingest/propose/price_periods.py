"""The period that a price covers, by its name, a column of billing periods, or the dates."""

from collections.abc import Mapping, Sequence

import numpy as np

from survpipe.base.arrays import Floats
from survpipe.data.periods import months_in
from survpipe.data.units import days_in
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.profile import Profile, best_named, share
from survpipe.ingest.propose.vocabulary import PERIODS, known, period_in, says


def period_keys(
    draft: Draft, amount: Profile, profiles: Sequence[Profile], usual: str | None, stated: Mapping[str, Profile]
) -> dict[str, str] | None:
    """The keys that say what one amount covers."""
    keys, named = draft.keys, period_in(amount.name)
    if keys.get("rows") == "payments":
        covered: dict[str, str] = {key: keys[key] for key in ("interval", "revenue_per") if key in keys}
        if (interval := stated.get("interval")) and _months(interval) is not None:
            covered["interval"] = interval.name
        is_for_its_period = "revenue_per" in keys and named in (None, keys["revenue_per"])
        return covered if not named or is_for_its_period else None
    if "interval" in keys:
        return {"interval": keys["interval"]}
    periods = [(it, months) for it in profiles if (months := _months(it)) is not None]
    if named:
        is_misnamed = (it for it, months in periods if named == "month" and _is_twelvefold(amount, months))
        return {"interval": column.name} if (column := next(is_misnamed, None)) else {"revenue_per": named}
    for column, months in sorted(
        periods, key=lambda it: (it[0] is not stated.get("interval"), -it[0].hint("interval"))
    ):
        counts = [stated["interval_count"]] if "interval_count" in stated else best_named(profiles, "interval_count")
        counts = [it for it in counts if it.is_whole and (it.values > 1).any()]
        by_interval = {"interval": column.name} | ({"interval_count": counts[0].name} if counts else {})
        shortest, longest = np.nanmin(months), np.nanmax(months)
        if column is stated.get("interval") or (shortest == longest and column.hint("interval")):
            return by_interval
        if longest >= 2 * shortest:
            # 1 if the amounts grow in step with the period, and 0 if they do not depend on it.
            growth = _log_mean(amount.values[months == longest]) - _log_mean(amount.values[months == shortest])
            growth /= np.log(longest / shortest)
            if growth > 0.6:
                return by_interval
            if column.hint("interval") or says(column.name, known("timing")["agreed"]):
                is_monthly = growth < 0.3 and shortest == 1 and not amount.hint("annualised")
                return {"revenue_per": "month"} if is_monthly else None
    return {"revenue_per": usual} if usual else None


def _is_twelvefold(amount: Profile, months: Floats) -> bool:
    """Yearly payers pay twelve months' worth less a discount, on cheap and dear plans alike. Big accounts do not."""
    yearly, monthly = (amount.values[(months == it) & (amount.values > 0)] for it in (12, 1))
    if not (len(yearly) and len(monthly)):
        return False
    ratios = np.quantile(yearly, [0.05, 0.95]) / np.quantile(monthly, [0.05, 0.95])
    return bool(((ratios > 9) & (ratios < 12.5)).all())


def one_period(days: Floats) -> str | None:
    """The period that nearly all of these lengths have. Trials make some shorter."""
    days = days[days > 0]
    for period in PERIODS:
        error = days / days_in(period) - 1
        if share(np.abs(error) < 0.11) > 0.7 and share(error >= 0.11) < 0.002:
            return period
    return None


def period_by_ends(lengths: Floats) -> str | None:
    """Customers who pay by the month leave after whole months."""
    lengths = lengths[lengths > 0]
    whole = {it: share(np.abs(lengths - days_in(it) * np.round(lengths / days_in(it))) <= 2.5) for it in PERIODS[2:]}
    period = next((it for it in reversed(whole) if whole[it] > 0.8), None)
    is_mixed = period == "month" and whole["year"] > 0.12
    return period if len(lengths) >= 20 and not is_mixed else None


def _months(profile: Profile) -> Floats | None:
    """Each row's billing period, if the column holds nothing else."""
    months = {value: months_in(value) for value in profile.levels if value}
    if profile.kind != "text" or not months or not all(months.values()):
        return None
    return np.select([profile.levels[value] for value in months], [it or 0 for it in months.values()], np.nan)


def _log_mean(values: Floats) -> float:
    return float(np.log(values[values > 0]).mean()) if (values > 0).any() else np.nan
