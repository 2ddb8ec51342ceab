"""What could be tried, on whom and when: from the causes of churn, notices, renewals and the stage of tenure."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats
from survpipe.data.tables import Tables
from survpipe.data.units import days_in
from survpipe.forecast.advice.audiences import Audience, audiences_for_cause, risky_audiences
from survpipe.forecast.advice.drivers import Drivers
from survpipe.forecast.flexible.known_ends import days_overdue
from survpipe.forecast.forecast import Forecast
from survpipe.forecast.silences import days_silent
from survpipe.model.causes import is_failed_payment, pooled_causes

_ONBOARDING_DAYS = 183  # at most
_SHORTEST_TERM_DAYS = 60  # a monthly bill is no occasion


@dataclass(frozen=True, eq=False)
class Play:
    """`risk` is each active customer's chance of leaving in a way that the action could prevent."""

    action: str
    window_basis: str
    audiences: list[Audience]
    risk: Floats
    causes: list[str]
    window: tuple[float, float] = (np.nan, np.nan)


def plays(forecast: Forecast, drivers: Drivers, tables: Tables) -> Iterator[Play]:
    """The most specific first, since a customer belongs to the first that takes them."""
    active, risk, bins = forecast.active, forecast.probability, tables["hazard_by_tenure"]
    others = [cause for cause in forecast.by_cause if not is_failed_payment(cause)]
    if failures := [cause for cause in forecast.by_cause if cause not in others]:
        failing = np.sum([forecast.by_cause[cause] for cause in failures], axis=0)
        is_failure = pooled_causes(forecast.customers).isin(failures)
        audiences = audiences_for_cause(forecast.customers, is_failure, active, drivers)
        yield Play(
            "fix_payments", "payment", [*audiences, Audience(np.ones(len(active), dtype=bool))], failing, failures
        )
        risk = np.maximum(risk - failing, 0)  # no offer prevents a failed payment

    sign = "notice" if active.visits is None else "silence"
    yield Play("win_back", sign, [Audience(_is_leaving(forecast))], forecast.probability, list(forecast.by_cause))
    tenure, reach, unit = active.duration, active.duration + forecast.horizon, forecast.config.data.time_unit
    notice = forecast.forecaster.notice(active)
    is_due = forecast.next_renewal - notice <= reach
    if (renews := is_due & (forecast.terms * days_in(unit) >= _SHORTEST_TERM_DAYS)).any():
        lead = notice[renews].max() + days_in("month") / days_in(unit) if notice[renews].any() else np.nan
        yield Play("renewal", "renewal", [Audience(renews)], risk, others, (-lead, 0.0 if lead > 0 else np.nan))
    elif spikes := list(bins.loc[bins["spike"], ["start", "end"]].itertuples(index=False, name=None)):
        start, end = max(spikes, key=lambda spike: risk[(tenure < spike[1]) & (spike[1] <= reach)].sum())
        yield Play("renewal", "spike", [Audience((tenure < end) & (end <= reach))], risk, others, (start, end))
    if end := _end_of_early_risk(bins, unit):
        yield Play("onboarding", "start", [Audience(tenure < end)], risk, others, (0.0, end))
    yield Play("offer", "tenure", risky_audiences(active, drivers, tables), risk, others)


def _is_leaving(forecast: Forecast) -> Bools:
    """Has given notice to end within the horizon, has let a payment lapse, or is over halfway to a final silence."""
    active = forecast.active
    if active.visits is not None:
        return days_silent(active) > active.visits.grace // 2
    leaving = days_overdue(active) > 0
    if active.scheduled_end is None:
        return leaving
    return leaving | (active.scheduled_end <= active.date_at(active.duration + forecast.horizon))


def _end_of_early_risk(bins: pd.DataFrame, unit: str) -> float:
    """How long after sign-up the hazard stays clearly above its overall level; 0 if it does not start so."""
    if not bins["exposure"].sum():
        return 0.0
    is_early = (bins["end"] * days_in(unit) <= _ONBOARDING_DAYS) | (bins.index == 0)
    is_high = is_early & (bins["lower"] > bins["events"].sum() / bins["exposure"].sum())
    return float(max(bins["end"][is_high.cummin()], default=0.0))
