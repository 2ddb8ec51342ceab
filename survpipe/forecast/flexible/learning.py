"""Fits the flexible forecaster, one part after another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from survpipe.base.arrays import Floats
from survpipe.data.customers import Customers
from survpipe.data.rewind import observed
from survpipe.data.side_tables import SideTable
from survpipe.forecast.flexible.boosting import Booster
from survpipe.forecast.flexible.calendar import LEADS, Calendar
from survpipe.forecast.flexible.forecaster import FlexibleForecaster
from survpipe.forecast.flexible.inputs import columns_of
from survpipe.forecast.flexible.known_ends import KnownEnds, ends_in
from survpipe.forecast.flexible.layout import Layout, term_bins
from survpipe.forecast.flexible.leaving_day import LeavingDay
from survpipe.forecast.flexible.pieces import CALENDAR_PERIODS
from survpipe.forecast.flexible.regression import Regression, regress
from survpipe.forecast.flexible.shapes import tail_slope
from survpipe.forecast.flexible.side_effects import SideEffects
from survpipe.forecast.flexible.side_features import with_side_features
from survpipe.forecast.flexible.terms import STAGES, Terms, is_renewal
from survpipe.forecast.flexible.training import Training

_RECENT = 12  # periods whose customers stand for those behind today's level
_UNSEEN_RENEWAL_SD = 0.6
_MOST_FOR_ENDS = 50_000
_TRAILING_MONTHS = 3


def learn(
    training: Training, customers: Customers, tables: Sequence[SideTable], *, interactions: bool = True
) -> FlexibleForecaster:
    """`customers` are all of them, as on the day of the export."""
    outcomes, layout = training.outcomes, training.layout
    typical = float(np.log((outcomes.weight @ outcomes.event + 0.5) / (outcomes.weight @ outcomes.exposure + 1)))
    fit = regress(training.blocks, outcomes, typical)
    fit, trees = Booster(training, typical).improved(fit) if interactions else (fit, None)
    parts = fit.coef[: 1 + len(layout.designs)]
    parts[0][0] += typical
    parts[1][0] = tail_slope(layout.designs[0] @ parts[1], training.known_bins)
    size = sum(map(len, parts))
    covariance = fit.covariance[:size, :size].copy()
    _guess_unseen_renewals(training, parts, covariance)
    coef, period = np.concatenate(parts), training.period
    forecaster = FlexibleForecaster(
        "flexible",
        period,
        float(customers.duration.max()),
        layout,
        coef,
        covariance,
        training.phases,
        is_rounded=not (period.count(customers, customers.duration) % 1).any(),
        trees=trees,
    )
    if not training.as_of:
        return forecaster
    forecaster = replace(
        forecaster, calendar=_calendar(training, fit), covariance=_given_level(training, fit, covariance)
    )
    if tables:
        risk = layout.risk(columns_of(training.customers), len(training.customers), coef)
        forecaster = replace(forecaster, side=SideEffects.learn(tables, training, fit.log_hazard, risk))
    return _with_known_ends(forecaster, customers, tables, training.seed)


def trailing(flexible: FlexibleForecaster, customers: Customers, seed: int) -> FlexibleForecaster:
    """One rate for everyone: that of the last three months. Its errors borrow the flexible calendar."""
    assert flexible.calendar
    seen, period = observed(customers), flexible.period
    since = seen.tenure_on(replace(period, name="month").days_from(str(seen.facts.as_of), -_TRAILING_MONTHS))
    time = seen.duration - np.maximum(since, 0 if seen.entry is None else np.maximum(seen.entry, 0))
    churners = np.count_nonzero(seen.event & (time > 0)) + 0.5
    rate = churners / (time[time > 0].sum() / period.length + 1)
    nothing = Layout((), Terms.none(), (), 1, (np.zeros((STAGES, 0)),))
    calendar = replace(flexible.calendar, level=np.zeros(LEADS))
    parts = nothing, np.log([rate]), np.array([[1 / churners]]), flexible.phases.evened()
    plain = FlexibleForecaster("trailing", period, np.inf, *parts, calendar=calendar)
    return _with_known_ends(plain, customers, (), seed)


def _guess_unseen_renewals(training: Training, parts: list[Floats], covariance: Floats) -> None:
    """Where nobody has reached the end of a term, it is taken to lose as many as other terms' ends do.

    Failing those, it loses half of what customers without a term lose in that time.
    """
    layout, outcomes, rows = training.layout, training.outcomes, len(training.customers)
    columns, length = columns_of(training.customers), layout.terms.length
    kinds, renews = layout.kinds(columns, rows), is_renewal(training.stage)
    kind, exposure = kinds[-1][training.pieces.row], outcomes.weight * outcomes.exposure
    exposure = exposure / (1 + layout.terms.notices[kind])  # a renewal counts once, with all its months of notice
    coef = np.concatenate(parts)
    for place, own in enumerate(np.flatnonzero(length)):
        if exposure[renews & (kind == own)].sum() >= 5 or not (members := kinds[-1] == own).any():
            continue
        like, scale = (renews, 1.0) if exposure[renews].sum() >= 20 else (length[kind] == 0, length[own] / 2)
        hazard = scale * (outcomes.event[like].sum() + 0.5) / (exposure[like].sum() + 10)
        at_renewal, _ = layout.rows_at([each[members] for each in kinds], np.full(members.sum(), length[own]))
        timed = layout.timed(at_renewal, coef)
        parts[-1][place] += np.log(min(hazard, 0.5) / np.exp(layout.risk(columns, rows, coef)[members] + timed).mean())
        column = len(coef) - len(parts[-1]) + place
        covariance[column], covariance[:, column] = 0, 0
        covariance[column, column] = _UNSEEN_RENEWAL_SD**2


def _calendar(training: Training, fit: Regression) -> Calendar:
    assert training.as_of
    outcomes, block = training.outcomes, training.blocks[-1]
    effect = block.design @ fit.coef[-1]
    sums = outcomes.weight * outcomes.event, outcomes.expected(fit.log_hazard)
    churners, expected = (np.bincount(block.index, each, len(effect)).astype(float) for each in sums)
    level = effect + (churners - expected) / np.maximum(expected, 1e-9)
    return Calendar.learn(training.as_of, training.period, level[:CALENDAR_PERIODS], expected[:CALENDAR_PERIODS])


def _given_level(training: Training, fit: Regression, covariance: Floats) -> Floats:
    """The errors of the coefficients, once the constant moves to keep recent churn as it was."""
    due = training.outcomes.expected(fit.log_hazard) * (training.pieces.ago < _RECENT)
    designs = [(block.index, block.design) for block in training.blocks[:-1]]
    mean = np.concatenate([np.bincount(index, due, len(design)) @ design for index, design in designs])
    contrast = np.eye(len(mean))
    contrast[0] -= mean / max(due.sum(), 1e-12)
    return contrast @ covariance @ contrast.T


def _with_known_ends(
    forecaster: FlexibleForecaster, customers: Customers, tables: Sequence[SideTable], seed: int
) -> FlexibleForecaster:
    active = forecaster.prepared(customers).take(customers.is_active())
    scheduled, lapsing = _scheduled(forecaster, active), 0 if active.lapsing is None else int(active.lapsing.sum())
    if not scheduled.any() and not lapsing:
        return forecaster
    some, weight = _some(active, seed)
    last = np.flatnonzero(scheduled.any(axis=1)).max(initial=0)
    ahead = forecaster.ahead(with_side_features(some, tables, forecaster.period), last, forecaster.phases)
    hazard, due = ahead.hazard(np.inf), np.zeros((LEADS, 2))
    leaving = weight * np.exp(hazard - np.cumsum(hazard, axis=0)) * -np.expm1(-hazard)
    np.add.at(due, (np.arange(len(hazard))[:, None] // 2, is_renewal(ahead.stage).astype(np.intp)), leaving)
    overdue = _overdue(forecaster, customers, seed) if lapsing else 0.0
    return replace(forecaster, known_ends=KnownEnds.of(due, scheduled, overdue, active))


def _scheduled(forecaster: FlexibleForecaster, active: Customers) -> Floats:
    """The count of scheduled ends, by period ahead and by whether they fall on a renewal."""
    period, layout, counts = forecaster.period, forecaster.layout, np.zeros((LEADS, 2))
    leaving = active.take(forecaster.periods_in(active, ends_in(active)) <= LEADS)
    wait = ends_in(leaving)
    lead = np.maximum(np.ceil(forecaster.periods_in(leaving, wait)).astype(np.intp) - 1, 0)
    bins = np.ceil(period.count(leaving, leaving.duration + wait)).astype(np.intp)
    _, stage = layout.rows_at(layout.kinds(columns_of(leaving), len(leaving)), bins, term_bins(leaving, period))
    np.add.at(counts, (lead, is_renewal(stage).astype(np.intp)), 1)
    return counts


def _overdue(forecaster: FlexibleForecaster, customers: Customers, seed: int) -> float:
    """The churn that was due since estimates stopped, also among those who joined since, and has not been seen."""
    everyone, until = forecaster.prepared(customers), np.datetime64(str(customers.facts.observed_until))
    since = everyone.take(everyone.is_latest() & (everyone.date_at(everyone.duration) > until))
    then = replace(since, duration=np.maximum(since.tenure_on(until), 0), scheduled_end=None, lapsing=None)
    some, weight = _some(then, seed)
    due = forecaster.chances(some, some.tenure_on(str(customers.facts.as_of)) - some.duration).probability
    if leaving_day := LeavingDay.find(observed(customers)):
        weight *= leaving_day.weight(np.array([until]), np.array([np.datetime64(str(customers.facts.as_of))]))[0]
    return float(weight * due.sum() - since.event.sum())


def _some(customers: Customers, seed: int) -> tuple[Customers, float]:
    """A sample if they are many, and how many each stands for."""
    rows = np.sort(np.random.default_rng([seed, 4]).permutation(len(customers))[:_MOST_FOR_ENDS])
    return customers.take(rows), len(customers) / max(len(rows), 1)
