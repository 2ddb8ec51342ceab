"""Covariates that tell how long a customer stayed: running totals, clocks, and bands of the tenure itself.

An honest predictor goes with tenure too, but through churn. What tells a leak apart is that it grows in step with
tenure among the active customers as well, whose tenure says only when they joined.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats, Ints

_MIN_ROWS = 20
_IN_STEP = 0.7  # elasticity: 1 for a total that is proportional to tenure, 0 for a column that ignores it
_SAME_ORDER = 0.9  # rank correlation


class Tenure:
    def __init__(self, duration: Floats, event: Bools, entry: Floats | None, rates: Mapping[str, Floats]) -> None:
        """`rates` are the columns that, multiplied by tenure, might give another."""
        self.duration, self.event = duration, event
        self.entry = None if entry is None or not (entry > 0).any() else np.maximum(entry, 0)
        self.log_duration, self.ranks = _log(duration), _ranks(duration)
        self.products = {
            name: (rate, rate * duration, _log(rate), _log(rate) + self.log_duration)
            for name, rate in rates.items()
            if (rate > 0).mean() > 0.5
        }

    def leak_in_numbers(self, values: Floats) -> str | None:
        known = ~np.isnan(values)
        x, t, event = values[known], self.duration[known], self.event[known]
        if len(x) < _MIN_ROWS or np.ptp(x) == 0 or np.ptp(t) == 0:
            return None
        rho = _correlation(_ranks(x), self.ranks if known.all() else _ranks(t))
        if self.entry is not None and abs(_rank_correlation(x, self.entry[known])) >= abs(rho):
            return None  # it describes the time before entry, which was known
        groups = _outcomes(t, event)
        if not _is_a_code(x):
            amount, rising = _as_amount(x), -rho if (x <= 0).all() else rho
            evidence = (
                self._as_rate_times_tenure(values)
                or _bounded(amount, t, rising)
                or _includes_tenure(amount, t, event, rising)
                or _accumulates(amount, t, event, rising, groups)
                or _is_proportional(amount, t, event)
                or _accumulates_above_zero(amount, t, event)
            )
            if evidence:
                return evidence
        if abs(rho) > _SAME_ORDER and all(abs(_rank_correlation(x[rows], t[rows])) > _SAME_ORDER for rows in groups):
            return f"is the tenure in another form (rank correlation {rho:.2f})"
        return _bands(np.unique(x, return_inverse=True)[1], t, event) if _is_a_code(x) else None

    def leak_in_levels(self, codes: Ints) -> str | None:
        known = codes >= 0
        return _bands(codes[known], self.duration[known], self.event[known])

    def _as_rate_times_tenure(self, values: Floats) -> str | None:
        """Judged on logarithms, which suit amounts of any size, and on a line, which allows for a one-off fee."""
        log_values = _log(values)
        for name, (rate, total, log_rate, log_total) in self.products.items():
            if _is_product(values, rate, self.duration, total) or _is_product(
                log_values, log_rate, self.log_duration, log_total
            ):
                return f"accumulates with tenure, being close to {name} times tenure"
        return None


def _outcomes(t: Floats, event: Bools) -> list[Bools]:
    """The churned and the active, where there are enough to judge."""
    return [rows for rows in (event, ~event) if rows.sum() >= _MIN_ROWS and np.ptp(t[rows]) > 0]


def _log(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))


def _as_amount(x: Floats) -> Floats:
    """Counted up from zero: a total may be a debit, hold some refunds, or be standardised or a count's logarithm."""
    if (
        x.min() >= 0
        and 1 < x.max() < 15
        and (x % 1).any()
        and np.allclose(counts := np.expm1(x), counts.round(), rtol=0, atol=0.02)
    ):
        return counts.round()
    x = -x if (x <= 0).all() else x
    return np.maximum(x, 0) if (x >= 0).mean() > 0.9 else x - x.min()


def _is_product(x: Floats, rate: Floats, t: Floats, product: Floats) -> bool:
    """The product explains nearly all of x, and far more than either factor alone."""
    rows = ~np.isnan(x + product)
    if rows.sum() < max(_MIN_ROWS, len(rows) / 2) or (fit := _correlation(x[rows], product[rows])) < 0.95:
        return False
    return all(1 - fit**2 < 0.25 * (1 - _correlation(x[rows], factor[rows]) ** 2) - 1e-9 for factor in (rate, t))


def _correlation(x: Floats, y: Floats) -> float:
    dx, dy = x - x.mean(), y - y.mean()
    scale = np.sqrt((dx**2).sum() * (dy**2).sum())
    return float((dx * dy).sum() / scale) if scale else 0.0


def _rank_correlation(x: Floats, y: Floats) -> float:
    return _correlation(_ranks(x), _ranks(y))


def _ranks(x: Floats) -> Floats:
    return pd.Series(x).rank().to_numpy()


def _is_a_code(x: Floats) -> bool:
    """Flags and tiers, such as a contract's length, have few values. A sparse count has too, but it trails off."""
    counts = np.unique(x, return_counts=True)[1]
    return len(counts) < 4 or (len(counts) < 8 and counts[-1] > 0.03 * len(x))


def _bounded(x: Floats, t: Floats, rho: float) -> str | None:
    """In any unit: many rows touch the line x = k t, and none crosses it, though by chance many would."""
    if rho < 0.2:
        return None
    ratio = np.divide(x, t, out=np.where(x > 0, np.inf, 0.0), where=t > 0)
    slope = np.quantile(ratio, 0.995, method="higher")
    if not 0 < slope < np.inf:
        return None
    touching = (ratio >= 0.9 * slope) & (ratio <= slope)
    by_chance = np.searchsorted(np.sort(t), x / slope * (1 - 1e-9)).mean() / len(t)
    enough = touching.sum() >= max(8, 0.03 * len(x)) and by_chance >= max(0.05, 10 / len(x))
    # A floor under the tenure, such as a minimum term, makes rows touch at one or two points only.
    if not enough or len(np.unique(t[touching])) < 4:
        return None
    bound = "the tenure" if np.isclose(slope, 1) else f"{slope:.3g} times the tenure"
    return (
        f"grows with tenure (rank correlation {rho:.2f}) and is bounded by it: {(ratio <= slope).mean():.1%} of rows "
        f"stay within {bound}, where chance would give {1 - by_chance:.0%}"
    )


def _includes_tenure(x: Floats, t: Floats, event: Bools, rho: float) -> str | None:
    """The tenure plus some time before it, which for many is none. By chance, many would fall short of the tenure."""
    if rho < 0.2 or (x < t).mean() > 0.005:
        return None
    equal, by_chance = (x == t) & (t > 0), np.searchsorted(np.sort(x), t).mean() / len(x)
    if equal.sum() < max(8, 0.05 * len(x)) or len(np.unique(t[equal])) < 4 or by_chance < max(0.05, 10 / len(x)):
        return None
    if (equal & ~event).sum() * event.sum() < 0.25 * (equal & event).sum() * (~event).sum():
        return None  # a fixed term, which customers reach only as they leave
    return f"includes the tenure: it equals it in {equal.mean():.0%} of rows, and is hardly ever less"


def _accumulates(x: Floats, t: Floats, event: Bools, rho: float, groups: list[Bools]) -> str | None:
    if rho < 0.15:
        return None
    x = np.minimum(x, np.quantile(x, 0.99, method="higher"))  # so that a few large accounts do not decide
    elasticity, error = _elasticity(x, t)
    if elasticity < _IN_STEP or elasticity - 2 * error < 0.5:
        return None
    by_group = [_elasticity(x[rows], t[rows]) for rows in groups]
    if any(value + 2 * error < _IN_STEP or value < 0.4 for value, error in by_group):
        return None
    confirmed = len(groups) == 2 and all(value - 2 * error > 0.6 for value, error in by_group)
    # A total builds up at much the same pace for everyone. What protects from churn is far higher in those who stay.
    protects = x[~event].sum() * t[event].sum() > 2 * x[event].sum() * t[~event].sum()
    if protects and not confirmed:
        return None
    # Without both groups to bear it out, only a plain case is refused.
    if len(groups) < 2 and not (groups and by_group[0][0] - 2 * by_group[0][1] > 0.55):
        return None
    if (~event).sum() < _MIN_ROWS and (elasticity < 0.9 or rho < 0.7):
        return None
    short, long = t <= np.quantile(t, 0.25), t >= np.quantile(t, 0.75)
    return (
        f"accumulates with tenure (rank correlation {rho:.2f}), averaging {x[short].mean():,.4g} at a tenure of "
        f"{t[short].mean():,.4g} and {x[long].mean():,.4g} at {t[long].mean():,.4g}"
    )


def _accumulates_above_zero(x: Floats, t: Floats, event: Bools) -> str | None:
    """A total of something that many never use, whose zeros hide the rest."""
    some = x > 0
    if some.mean() > 0.8 or some.sum() < _MIN_ROWS or (rho := _rank_correlation(x[some], t[some])) < 0.6:
        return None
    evidence = _accumulates(x[some], t[some], event[some], rho, _outcomes(t[some], event[some]))
    return evidence and f"{evidence}, among the {some.mean():.0%} who have any"


def _is_proportional(x: Floats, t: Floats, event: Bools) -> str | None:
    """On logarithms, for totals whose pace differs so widely, or is so often zero, that it hides a straight line."""
    lines = []
    for rows in ((x > 0) & (t > 0) & outcome for outcome in (event, ~event)):
        if rows.sum() < _MIN_ROWS or np.ptp(t[rows]) == 0:
            return None
        log_x, log_t = np.log(x[rows]), np.log(t[rows])
        slope, error = _slope(log_x, log_t)
        lines.append((slope, error, (log_x - log_t).mean(), (log_x - log_t).std()))
    slopes, errors, paces, spreads = np.array(lines).T
    slope = np.average(slopes, weights=1 / (errors**2 + 1e-12))
    error = 1 / np.sqrt((1 / (errors**2 + 1e-12)).sum())
    # What protects from churn is far higher in those who stay, even at the same tenure.
    if (
        slope < 0.8
        or slope - 3 * error < 0.5
        or (slopes + 2 * errors < 0.9).any()
        or np.ptp(paces) > 0.25 * spreads.mean()
    ):
        return None
    return f"accumulates with tenure: at twice the tenure it is {2**slope:.1f} times as large, churned or not"


def _slope(y: Floats, t: Floats) -> tuple[float, float]:
    """Of the least-squares line, with its robust error (White 1980)."""
    dy, dt = y - y.mean(), t - t.mean()
    spread = (dt**2).sum()
    slope = (dy * dt).sum() / spread
    return float(slope), float(np.sqrt(((dt * (dy - slope * dt)) ** 2).sum()) / spread)


def _elasticity(x: Floats, t: Floats) -> tuple[float, float]:
    """The share of the mean that a straight line puts down to tenure, with its error."""
    if x.mean() <= 0:
        return 0.0, 0.0
    slope, error = _slope(x, t)
    return float(slope * t.mean() / x.mean()), float(error * t.mean() / x.mean())


def _bands(codes: Ints, t: Floats, event: Bools) -> str | None:
    """Levels that each hold their own range of tenure, among all customers and among those who left."""
    for level, time in ((codes, t), (codes[event], t[event])):
        rows = np.bincount(level)
        if len(level) < _MIN_ROWS or rows.max() > 0.9 * len(level) or np.count_nonzero(rows) > len(level) / 5:
            return None
        order = np.argsort(np.bincount(level, time) / np.maximum(rows, 1), kind="stable")
        stop = np.empty_like(rows)
        stop[order] = np.cumsum(rows[order])
        ranked = np.sort(time)
        low, high = ranked[(stop - rows)[level]], ranked[stop[level] - 1]
        # Where most tenures are equal, any levels would fit their ranges.
        if ((time >= low) & (time <= high)).mean() < 0.99 or (low == high).mean() > 0.5:
            return None
    return "is the tenure in bands: its levels hold ranges of tenure that do not overlap"
