"""The forecast's leavers, shared out among the comparisons that the Cox model finds clear."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats
from survpipe.forecast.advice.population import Population
from survpipe.forecast.forecast import Forecast
from survpipe.model.absurdity import MOST_RATIO
from survpipe.model.fitted import FittedModel
from survpipe.model.repeats import Repeat
from survpipe.stats.core.distributions import Z_95

_SHARING = ("clear", "untested")
_COLUMNS = [
    *("variable", "level", "other_level", "value", "other_value", "comparison_text", "hazard_ratio", "customers"),
    *("excess_churners", "excess_lower", "excess_upper", "time_lost", "time_lost_lower", "time_lost_upper"),
    *("time_horizon", "standardised_over", "p_value", "p_holm", "strong", "verdict", "entangled_with", "share"),
]


@dataclass(frozen=True, eq=False)
class Drivers:
    """`excess` holds, by variable, the part of each active customer's chance of leaving that goes with it."""

    table: pd.DataFrame
    excess: dict[str, Floats]

    @classmethod
    def none(cls) -> Self:
        return cls(pd.DataFrame(columns=_COLUMNS), {})

    @classmethod
    def of(
        cls,
        forecast: Forecast,
        model: FittedModel,
        comparisons: pd.DataFrame,
        repeats: list[Repeat],
        limits: tuple[float, float],
    ) -> Self:
        """With every safer value at once, a customer's hazard would fall by the product of the ratios.

        What that would take off their chance of leaving is shared in proportion to the ratios' logs. `limits` are those
        of the forecast's total.
        """
        active = Population.of(model, forecast.active, repeats)
        logs, sizes = {}, []
        for row in comparisons.itertuples():
            log_ratio = _log_ratio(active, forecast, row)
            sizes.append(int(np.count_nonzero(active.values[row.variable] == row.level if row.level else log_ratio)))
            if row.verdict in _SHARING:
                logs[row.variable] = log_ratio
        probability, together = forecast.probability, sum(logs.values(), np.zeros(len(active)))
        per_log, total = _saved_per_log(probability, together), probability.sum() or np.inf

        table = comparisons.assign(customers=sizes, strong=comparisons["verdict"] == "clear").reindex(columns=_COLUMNS)
        for row in table[table["verdict"].isin(_SHARING)].itertuples():
            concerned = np.flatnonzero(logs[row.variable])
            own, reach = logs[row.variable][concerned], Z_95 * comparisons["relative_error"][row.Index]
            excess, low, high = (
                (1 + change) * own @ _saved_per_log(probability[concerned], together[concerned] + change * own)
                for change in (0, -reach, reach)
            )
            # The ratio's error and the total's are taken to be independent.
            below, above = np.hypot([excess - low, high - excess], excess * (np.array(limits) / total - 1))
            table.loc[row.Index, ["excess_churners", "excess_lower", "excess_upper"]] = (
                excess,
                excess - below,
                excess + above,
            )
        table["share"] = table["excess_churners"] / total
        is_plain = table["verdict"] != "entangled"
        order = table.assign(is_plain=is_plain).sort_values(
            ["strong", "is_plain", "excess_churners", "time_lost"], ascending=False, kind="stable"
        )
        table = table.loc[order.index]
        table.insert(0, "rank", np.arange(1, len(table) + 1))
        return cls(table, {name: log_ratio * per_log for name, log_ratio in logs.items()})


def _saved_per_log(probability: Floats, log_ratio: Floats) -> Floats:
    """How far each chance would fall were the hazard divided by the ratio, over the ratio's log."""
    saved = (1 - probability) ** np.exp(-log_ratio) - (1 - probability)
    return saved / np.where(log_ratio > 0, log_ratio, np.inf)


def _log_ratio(active: Population, forecast: Forecast, row: Any) -> Floats:
    """By customer, against the safer value, midway through the horizon. It is 0 for those who are not concerned."""
    model, tenure, now = active.model, forecast.active.duration, active.scores
    then = active.having(row.variable, row.other_level or row.other_value).scores
    concerned = active.can_differ_in(row.variable) & (then.stratum >= 0)
    if row.level:
        concerned = concerned & (active.values[row.variable] == row.level)
    period = np.searchsorted(model.design.period_starts[1:], tenure + forecast.horizon / 2)
    log_ratio = np.take_along_axis(now.linear_predictor - then.linear_predictor, period[:, None], axis=1)[:, 0]
    if row.variable in model.design.strata_columns:
        # Two baselines' steps over one horizon are too few for a ratio each, so these customers share one.
        reach = np.minimum(model.follow_up[now.stratum], model.follow_up[then.stratum])
        stop = np.minimum(tenure + forecast.horizon, reach)
        own, safer = (
            model.cumulative_hazard(each, stop, stop - forecast.horizon)[concerned].sum() for each in (now, then)
        )
        log_ratio = np.full(len(tenure), math.log(own / max(safer, own / MOST_RATIO)) if own else 0.0)
    return np.where(concerned, log_ratio.clip(0, math.log(MOST_RATIO)), 0.0)
