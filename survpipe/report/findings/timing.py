"""At what tenure do customers leave?"""

from typing import Any

import numpy as np
import pandas as pd

from survpipe.data.tables import Tables
from survpipe.data.wording import is_missing, listing, number, stretch
from survpipe.report.measures import Measures
from survpipe.stats.curves.hazard import clearest_step, is_borne_out, poisson_rates

_FEWEST_MISSED = 10  # churners due at the overall rate, in a stretch that had none
_STEEP = 1.5
_STRAYS = 0.02  # of all tenures


def tenure(tables: Tables, measures: Measures) -> str:
    bins = tables["hazard_by_tenure"]
    if measures.silence and not bins["spike"].any():
        return _past_the_first_exits(bins[bins["start"] >= measures.first_exit], measures)
    overall = _hazard(bins)
    spikes, quiet = tables.records("hazard_by_tenure", spike=True), bins[bins["events"][::-1].cumsum()[::-1] == 0]
    usual = _without_strays(bins)
    if len(spikes) < 2 and quiet["exposure"].sum() * overall >= _FEWEST_MISSED and quiet.index[0] in usual.index:
        stop = measures.span(quiet["start"].iloc[0])
        if spikes:
            return f"Churn spikes as tenure reaches {measures.span(spikes[0].end)}, and nobody has left after {stop}."
        return f"Nobody has left after a tenure of {stop}."
    if spikes:
        *others, last = (row.end for row in spikes)
        if len(others) < 4:
            return f"Churn spikes as tenure reaches {listing([*map(number, others), measures.span(last)])}."
        return f"Churn spikes at {len(spikes)} tenures, the first at {measures.span(others[0])}."
    if bins["early_peak"].any():
        return _early_peak(bins, measures)
    bins = bins[~bins["heap"]]
    if slope := _slope(bins, measures):
        return slope
    # The last bin and a broad hump have no lower neighbours on both sides, so they are never spikes.
    for top in _tall(bins).head(1).itertuples():
        where, times = f"{number(top.start)} to {measures.span(top.end)}", number(top.hazard / overall, 2)
        if _is_real(bins, bins.index == top.Index) and not (top.end > usual["end"].max() / 2 and runs_out(tables)):
            return f"Churn is highest at a tenure of {where}, at {times} times its average rate."
    return f"Churn averages {measures.rate(overall)} a {measures.period}, with no clear spike at any tenure."


def _past_the_first_exits(bins: pd.DataFrame, measures: Measures) -> str:
    if not bins["exposure"].sum():
        return "Too few customers have lasted long enough to show how churn changes with tenure."
    start = measures.span(bins["start"].iloc[0])
    if not bins["events"].any():
        return f"Nobody has left after a tenure of {start}."
    rate = _rate(bins, measures)
    return _slope(bins, measures) or f"From a tenure of {start} on, churn averages {rate} a {measures.period}."


def _tall(bins: pd.DataFrame) -> pd.DataFrame:
    """The bins that are clearly over twice the average, the tallest first."""
    return bins[bins["lower"] > 2 * _hazard(bins)].sort_values("lower", ascending=False)


def _is_real(bins: pd.DataFrame, chosen: Any) -> bool:
    """Without dates, a high rate in these bins counts only if the share who churned bears it out."""
    counts = bins[["events", "stayers"]]
    return bool(counts["stayers"].isna().all()) or is_borne_out(*counts[chosen].sum(), *counts[~chosen].sum())


def _early_peak(bins: pd.DataFrame, measures: Measures) -> str:
    later, end = bins.iloc[1:], measures.span(bins["end"].iloc[0])
    first = f"{_rate(bins.iloc[:1], measures)} a {measures.period} up to a tenure of {end}"
    if (step := _step(later)) and _hazard(step[0]) > _hazard(step[1]):
        then, last = (_rate(side, measures) for side in step)
        turn = measures.span(step[0]["end"].iloc[-1])
        return f"Churn peaks at the very start: {first}, then {then} up to {turn}, and {last} after that."
    return f"Churn peaks at the very start: {first}, and {_rate(later, measures)} after that."


def _hazard(bins: pd.DataFrame) -> float:
    return float(bins["events"].sum() / bins["exposure"].sum())


def _rate(bins: pd.DataFrame, measures: Measures) -> str:
    return measures.rate(_hazard(bins))


def _step(bins: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """The bins before and after the clearest fall or rise. None unless it is steep and beyond chance."""
    events, exposure = bins["events"].to_numpy(), bins["exposure"].to_numpy()
    steps = []
    for falls in (True, False):
        if not (cut := clearest_step(events, exposure, falls=falls)):
            continue
        rates, lower, upper = poisson_rates(*(np.add.reduceat(each, [0, cut]) for each in (events, exposure)))
        is_steep = rates.max() >= _STEEP * rates.min()
        if is_steep and (falls or not rates[0] or _is_real(bins, np.arange(len(bins)) >= cut)):
            steps.append((lower.max() / upper.min(), cut))
    return (bins.iloc[: max(steps)[1]], bins.iloc[max(steps)[1] :]) if steps else None


def _slope(bins: pd.DataFrame, measures: Measures) -> str:
    if not (step := _step(bins)):
        return ""
    early, late = step
    first, then, turn = _rate(early, measures), _rate(late, measures), early["end"].iloc[-1]
    if not early["events"].any() and not measures.silence:
        return f"Nobody has left before a tenure of {measures.span(bins['start'][bins['events'] > 0].min())}."
    when = f"in the first {stretch(turn, measures.unit)}"
    if measures.silence:
        when = f"between {number(bins['start'].iloc[0])} and {measures.span(turn)}"
    if _hazard(late) > _hazard(early):
        return f"Churn rises with tenure, from {first} a {measures.period} {when} to {then} after that."
    return f"Churn falls with tenure, from {first} a {measures.period} {when} to {then} after that."


def is_doubtful_median(tables: Tables, summary: Any) -> bool:
    """Whether the curve reaches one half only where the data run out. `summary` is a row of `survival_summary`."""
    if is_missing(summary.median) or "hazard_by_tenure" not in tables:
        return False
    bins = tables["hazard_by_tenure"]
    is_tall = bins.index.isin(_tall(bins).index)
    if runs_out(tables):
        return bool(summary.median > _without_strays(bins).drop(_tall(bins).index, errors="ignore")["end"].max())
    is_last = summary.median >= summary.follow_up and is_missing(summary.median_upper)
    return is_last and summary.events < summary.n / 2 and not is_tall[-1]


def runs_out(tables: Tables) -> bool:
    """Whether the last tenures have a high rate of churn, but no higher share of churners."""
    bins = tables["hazard_by_tenure"]
    return any(_ends_tall(it) for it in (bins, _without_strays(bins)))


def _ends_tall(bins: pd.DataFrame) -> bool:
    is_late = bins.index.isin(_tall(bins).index) & (bins["end"] > bins["end"].max() / 2)
    return bool(is_late.iloc[-1]) and not _is_real(bins, is_late)


def _without_strays(bins: pd.DataFrame) -> pd.DataFrame:
    """A few mistyped tenures, far beyond the others, would hide where the data really end. Dates have none."""
    later = (bins["events"] + bins["stayers"])[::-1].cumsum()[::-1]
    return bins[~(later < _STRAYS * later.iloc[0])]


def tenure_caption(tables: Tables, measures: Measures) -> str:
    sentences = []
    if measures.silence:
        sentences.append(
            f"Nobody can leave before {measures.silence} have passed, and all who came only once leave just then. "
            "So the first bars show that rule, and no moment at which customers decide."
        )
    if tables.first("hazard_by_tenure", spike=True):
        sentences.append("Orange bars stand clearly above their neighbours.")
    if heaps := tables.records("hazard_by_tenure", heap=True):
        where = listing((f"{number(row.start)} to {measures.span(row.end)}" for row in heaps), 3)
        sentences.append(
            f"Stayers and leavers alike pile up at {where}, as when tenures were filled in or rounded. "
            "That makes a tall bar, and is no sign of a renewal."
        )
    if runs_out(tables):
        sentences.append(
            "The last bars may be tall only because the data run out there. Of those with such a tenure, "
            "the share who left is not clearly higher than among the rest."
        )
    return " ".join(sentences)
