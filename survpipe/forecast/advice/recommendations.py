"""At most three things to try, which differ in whom, when and what, each with the experiment that would test it."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats
from survpipe.data.customers import Customers
from survpipe.data.tables import Tables
from survpipe.forecast.advice.audiences import Audience
from survpipe.forecast.advice.drivers import Drivers
from survpipe.forecast.advice.plays import Play, plays
from survpipe.forecast.forecast import Forecast
from survpipe.forecast.rounding import rounded
from survpipe.forecast.totals import hidden_if_few
from survpipe.stats.core.power import customers_per_arm, smallest_reduction
from survpipe.stats.curves.hazard import is_borne_out

MOST_RECOMMENDATIONS = 3
FEWEST_ACTIVE, FEWEST_LEAVING = 50, 10
LEAST_RATIO = 1.2
LEAST_RATIO_APART = 1.5  # where it shows only without those in another recommendation
LEAST_EXCESS = 1.0
LEAST_SHARE = 0.1  # of all expected churn
ABOUT_AS_MUCH = 0.2  # below the largest stake
REDUCTION = 0.2


@dataclass(frozen=True, eq=False)
class Recommendation:
    play: Play
    audience: Audience
    others: Bools  # the active customers who are not of the audience's kind, whichever play has taken them
    compared: Bools  # those of the others whom no earlier play took


def recommend(forecast: Forecast, drivers: Drivers, tables: Tables) -> list[Recommendation]:
    """The most revenue, or else churn, at stake first. There are none when nothing is both clear and large enough."""
    open_plays = list(plays(forecast, drivers, tables))
    while len(chosen := _share_out(forecast, open_plays)) > MOST_RECOMMENDATIONS:
        open_plays.remove(chosen[-1].play)
    return chosen


def recommendation_table(forecast: Forecast, chosen: list[Recommendation]) -> pd.DataFrame:
    table = pd.DataFrame({"rank": rank, **_row(forecast, each)} for rank, each in enumerate(chosen, 1))
    return hidden_if_few(table, [forecast.pays[each.audience.members].sum() for each in chosen], forecast.pays.sum())


def recommended_customers(forecast: Forecast, chosen: list[Recommendation]) -> pd.DataFrame:
    """For each recommendation, its customers from the highest risk down."""
    parts = []
    for rank, each in enumerate(chosen, 1):
        rows = forecast.ranking[each.audience.members[forecast.ranking]]
        parts.append(pd.DataFrame({"id": forecast.active.id.iloc[rows], "rank": rank, "action": each.play.action}))
    return pd.concat(parts)


def _share_out(forecast: Forecast, open_plays: list[Play]) -> list[Recommendation]:
    """Each play takes its best audience among the customers who are left."""
    worth = np.ones(len(forecast.active)) if forecast.revenue is None else forecast.revenue
    is_free, chosen = np.ones(len(worth), dtype=bool), list[Recommendation]()
    for play in open_plays:
        named = {(each.audience.variable, each.audience.level) for each in chosen if each.audience.variable}
        options = [
            Recommendation(play, replace(each, members=each.members & is_free), ~each.members, ~each.members & is_free)
            for each in play.audiences
            if (each.variable, each.level) not in named
        ]
        if not (options := [each for each in options if _matters(each, forecast.probability.sum())]):
            continue
        above_average = (play.risk - play.risk[is_free].mean()) * worth
        chosen.append(best := _best(options, above_average))
        # Failed payments are a risk apart, so mending them takes nobody from the other plays.
        if play.action != "fix_payments":
            is_free = is_free & best.others
    return sorted(chosen, key=lambda each: -(each.play.risk * worth)[each.audience.members].sum())


def _best(options: list[Recommendation], above_average: Floats) -> Recommendation:
    """A segment before everyone. Of those with about the most at stake, the one whose customers are at most risk."""
    options = [each for each in options if each.audience.variable] or options
    stakes = np.array([above_average[each.audience.members].sum() for each in options])
    close = compress(options, stakes >= stakes.max() - ABOUT_AS_MUCH * abs(stakes.max()))
    return max(close, key=lambda each: each.play.risk[each.audience.members].mean())


def _matters(option: Recommendation, all_churn: float) -> bool:
    """An audience must stand out among the customers who are left, since it has lost those whom other plays took."""
    play, audience = option.play, option.audience
    own, others = play.risk[audience.members], play.risk[option.compared]
    if len(own) < (FEWEST_LEAVING if play.action == "win_back" else FEWEST_ACTIVE) or own.sum() < LEAST_EXCESS:
        return False
    usual = others.mean() if len(others) else np.inf
    is_hidden = len(others) and own.mean() < LEAST_RATIO * play.risk[option.others].mean()
    stands_out = (
        own.mean() >= (LEAST_RATIO_APART if is_hidden else LEAST_RATIO) * usual and (own - usual).sum() >= LEAST_EXCESS
    )
    if play.action == "offer":
        return bool(stands_out)
    if audience.variable:
        return bool(
            stands_out and play.risk.sum() >= LEAST_SHARE * all_churn and own.sum() >= LEAST_SHARE * play.risk.sum()
        )
    is_for_all = play.window_basis in ("payment", "renewal") and not len(others)
    return bool(own.sum() >= LEAST_SHARE * all_churn and (stands_out or is_for_all))


def _row(forecast: Forecast, chosen: Recommendation) -> dict[str, Any]:
    play, audience, members, probability = chosen.play, chosen.audience, chosen.audience.members, forecast.probability
    own, compared = play.risk[members], chosen.others
    # All others are the plainer yardstick, unless those in another recommendation hide the difference.
    if chosen.compared.any() and own.mean() < LEAST_RATIO * play.risk[compared].mean():
        compared = chosen.compared
    others = play.risk[compared]
    excess = (probability - probability.mean() if audience.excess is None else audience.excess)[members]
    if members.all():
        excess = excess * np.nan  # everyone has no excess over the average
    start, end, share = *play.window, 1.0
    if play.window_basis == "tenure":
        start, end, share = _busiest_tenures(forecast, members, own)
    needed = customers_per_arm(own.mean(), REDUCTION)
    return {
        "variable": audience.variable,
        "level": audience.level,
        "basis": "curve" if audience.excess is None else "model",
        "active": len(own),
        "churn_probability": own.mean(),
        "others_probability": others.mean() if len(others) else np.nan,
        "expected_churners": own.sum(),
        "excess_churners": excess.sum(),
        "p_holm": audience.p_holm,
        **({} if forecast.revenue is None else {"excess_revenue": excess @ forecast.revenue[members]}),
        "window_basis": play.window_basis,
        "window_start": start,
        "window_end": end,
        "window_share": share,
        "reduction": REDUCTION,
        "per_arm": needed,
        "large_enough": 2 * needed <= len(own),
        "smallest_reduction": smallest_reduction(own.mean(), len(own) // 2),
        "action": play.action,
        "cause": max(play.causes, key=lambda cause: forecast.by_cause[cause][members].sum(), default=""),
        "taken": np.count_nonzero(~chosen.others & ~members),
        "others_taken": np.count_nonzero(chosen.others & ~compared),
    }


def _lose_more(customers: Customers, start: float, end: float) -> bool:
    is_within, stays = (customers.duration >= start) & (customers.duration <= end), customers.is_active()
    counts = (int((rows & kind).sum()) for rows in (is_within, ~is_within) for kind in (customers.event, stays))
    return is_borne_out(*counts)


def _busiest_tenures(forecast: Forecast, members: Bools, risk: Floats) -> tuple[float, float, float]:
    """The shortest range of today's tenures that holds half of the members' risk, rounded outwards, and its share.

    All tenures, if that range is only crowded, and no riskier than the rest.
    """
    tenure, before = forecast.active.duration[members], np.r_[0.0, np.cumsum(risk)]
    last = np.searchsorted(before, before[:-1] + before[-1] / 2) - 1
    first = int(np.argmin(np.append(tenure, np.inf)[last] - tenure))
    spread = min(float(forecast.customers.duration.max()) * 10, 99)  # whole units, unless all tenures are below 1
    start, end = float(rounded(tenure[first], spread, np.floor)), float(rounded(tenure[last[first]], spread, np.ceil))
    is_within = (tenure >= start) & (tenure <= end)
    is_riskier = not is_within.all() and risk[is_within].mean() >= LEAST_RATIO * risk[~is_within].mean()
    if not is_riskier or (forecast.customers.start_date is None and not _lose_more(forecast.customers, start, end)):
        return float(rounded(tenure.min(), spread, np.floor)), float(rounded(tenure.max(), spread, np.ceil)), 1.0
    return start, end, risk[is_within].sum() / before[-1]
