"""The segments worth acting on, when to act, and the experiment that would test it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from survpipe.base.arrays import Bools, Floats
from survpipe.data.wording import number
from survpipe.forecast.advice.comparison import FEWEST_CHURNERS
from survpipe.forecast.advice.cox_forecast import CoxForecast
from survpipe.forecast.cox.extended import ExtendedModel
from survpipe.forecast.rounding import rounded
from survpipe.stats.core.power import customers_per_arm, smallest_reduction
from survpipe.stats.curves.logrank import holm

EVIDENCE_BELOW = 0.01
LEAST_RATIO = 1.1
LEAST_EXCESS = 1.0
FEWEST_ACTIVE = 50
MOST_SEGMENTS = 5
REDUCTION = 0.2
_LEAST_SPIKE_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Segment:
    """`members` and `probability` follow the active customers."""

    variable: str
    level: str
    p_holm: float
    members: Bools
    forecaster: ExtendedModel
    probability: Floats


def recommendation_table(
    forecast: CoxForecast, drivers: pd.DataFrame, logrank: pd.DataFrame | None, bins: pd.DataFrame
) -> pd.DataFrame:
    """From `drivers`, `logrank_groups` and `hazard_by_tenure`. Empty when nothing is both clear and large enough."""
    segments = [*_level_segments(forecast, drivers, logrank), *_driver_segments(forecast, drivers)]
    found = [(row, segment) for segment in segments if (row := _size_up(forecast, segment))]
    found.sort(key=lambda each: (-each[0].get("excess_revenue", 0), -each[0]["excess_churners"]))
    return pd.DataFrame(
        {"rank": rank, **row, **_window(forecast, segment, bins[bins["spike"]]), **_experiment(row)}
        for rank, (row, segment) in enumerate(found[:MOST_SEGMENTS], 1)
    )


def _level_segments(forecast: CoxForecast, drivers: pd.DataFrame, logrank: pd.DataFrame | None) -> Iterator[Segment]:
    if logrank is None:
        return
    design, active = forecast.cox.model.design, forecast.active
    strong = set() if drivers.empty else set(drivers["variable"][drivers["strong"]])
    for variable, levels in _clear_levels(logrank).groupby("variable", sort=False):
        name, forecaster, probability = str(variable), forecast.cox, forecast.probability
        if name not in design.covariates and name not in design.strata_columns:
            # The action list knows nothing of this column, so each level's own curve speaks for it.
            forecaster = ExtendedModel.from_curves(forecast.customers, name)
            own, _ = forecaster.churn_probability(forecaster.model.score(active), active.duration, forecast.horizon)
            probability = np.where(np.isnan(own), probability, own)
        elif name not in strong:
            continue
        labels = active.labels[name]
        codes = labels.categories.get_indexer(levels["level"])
        excess = np.bincount(
            labels.codes.astype(np.intp) + 1, _excess(forecast, probability), len(labels.categories) + 1
        )
        for place in np.argsort(-excess[codes + 1], kind="stable")[: 2 * MOST_SEGMENTS]:
            level, p_holm = levels["level"].iloc[place], levels["p_holm"].iloc[place]
            yield Segment(name, level, p_holm, labels.codes == codes[place], forecaster, probability)


def _excess(forecast: CoxForecast, probability: Floats) -> Floats:
    """What segments are ranked by: revenue if there is any, else customers."""
    return (probability - probability.mean()) * (1.0 if forecast.revenue is None else forecast.revenue)


def _clear_levels(logrank: pd.DataFrame) -> pd.DataFrame:
    """Levels that lost more than their share, by a binomial tail, which unlike the normal holds for small levels."""
    observed, expected = logrank["observed"].to_numpy(dtype=float), logrank["expected"].to_numpy(dtype=float)
    total = np.maximum(logrank.groupby("variable")["observed"].transform("sum").to_numpy(dtype=float), 1)
    tail = special.betainc(np.maximum(observed, 1), total - observed + 1, np.clip(expected / total, 0, 1))
    p_holm = holm(np.where(observed > expected, np.minimum(2 * tail, 1), 1.0))
    return logrank.assign(p_holm=p_holm)[(p_holm < EVIDENCE_BELOW) & (observed >= FEWEST_CHURNERS)]


def _driver_segments(forecast: CoxForecast, drivers: pd.DataFrame) -> Iterator[Segment]:
    """For drivers that are not groups: the customers at the riskier level, or at or beyond the riskier number."""
    for driver in drivers.itertuples():
        if not driver.strong or driver.p_holm >= EVIDENCE_BELOW or driver.variable in forecast.customers.facts.groups:
            continue
        if level := driver.level:
            members = np.asarray(forecast.active.labels[driver.variable] == level)
        else:
            cells, is_high = forecast.active.numbers[driver.variable], driver.value > driver.other_value
            members = cells >= driver.value if is_high else cells <= driver.value
            side = "" if (cells[members] == driver.value).all() else " or more" if is_high else " or less"
            level = number(driver.value, 6) + side
        yield Segment(driver.variable, level, driver.p_holm, members, forecast.cox, forecast.probability)


def _size_up(forecast: CoxForecast, segment: Segment) -> dict[str, Any] | None:
    own, others = segment.probability[segment.members], segment.probability[~segment.members]
    if len(own) < FEWEST_ACTIVE or not len(others):
        return None
    excess = own - segment.probability.mean()
    if excess.sum() < LEAST_EXCESS or own.mean() < LEAST_RATIO * others.mean():
        return None
    row = {
        "variable": segment.variable,
        "level": segment.level,
        "basis": "model" if segment.forecaster is forecast.cox else "curve",
        "active": len(own),
        "churn_probability": own.mean(),
        "others_probability": others.mean(),
        "expected_churners": own.sum(),
        "excess_churners": excess.sum(),
        "p_holm": segment.p_holm,
    }
    if forecast.revenue is not None:
        row["excess_revenue"] = (excess * forecast.revenue[segment.members]).sum()
    return row


def _window(forecast: CoxForecast, segment: Segment, spikes: pd.DataFrame) -> dict[str, Any]:
    """The spike that holds much of the segment's expected churn, or else the tenures that hold half of it."""
    tenure, probability = forecast.active.duration[segment.members], segment.probability[segment.members]
    if len(spikes):
        shares = _spike_shares(forecast, segment, spikes)
        if shares.max() >= _LEAST_SPIKE_SHARE:
            spike = spikes.iloc[shares.argmax()]
            return _window_row("spike", spike["start"], spike["end"], shares.max())
    before = np.r_[0.0, np.cumsum(probability)]
    last = np.searchsorted(before, before[:-1] + before[-1] / 2) - 1
    first = int(np.argmin(np.append(tenure, np.inf)[last] - tenure))
    spread = min(float(forecast.customers.duration.max()) * 10, 99)  # whole units, unless all tenures are below 1
    start, end = float(rounded(tenure[first], spread, np.floor)), float(rounded(tenure[last[first]], spread, np.ceil))
    return _window_row("tenure", start, end, probability[(tenure >= start) & (tenure <= end)].sum() / before[-1])


def _spike_shares(forecast: CoxForecast, segment: Segment, spikes: pd.DataFrame) -> Floats:
    is_main = segment.forecaster is forecast.cox
    scores = (forecast.scores if is_main else segment.forecaster.model.score(forecast.active)).take(segment.members)
    tenure = forecast.active.duration[segment.members]

    def churners_by(time: float) -> float:
        ahead = np.clip(time - tenure, 0, forecast.horizon)
        return float(np.nansum(segment.forecaster.churn_probability(scores, tenure, ahead)[0]))

    inside = [churners_by(end) - churners_by(start) for start, end in zip(spikes["start"], spikes["end"], strict=True)]
    return np.array(inside) / segment.probability[segment.members].sum()


def _window_row(basis: str, start: float, end: float, share: float) -> dict[str, Any]:
    return {"window_basis": basis, "window_start": start, "window_end": end, "window_share": share}


def _experiment(row: dict[str, Any]) -> dict[str, Any]:
    needed = customers_per_arm(row["churn_probability"], REDUCTION)
    return {
        "reduction": REDUCTION,
        "per_arm": needed,
        "large_enough": 2 * needed <= row["active"],
        "smallest_reduction": smallest_reduction(row["churn_probability"], row["active"] // 2),
    }
