"""The action list's words: what goes with each customer's risk, and why some have no score."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from survpipe.base.arrays import Ints
from survpipe.data.customers import Customers
from survpipe.forecast.cox.evidence import wald_p_value
from survpipe.forecast.cox.extended import ExtendedModel
from survpipe.forecast.reasons import Factor, as_categories, combinations, largest_factors
from survpipe.model.covariates import Covariate, Numeric, Values, values_of
from survpipe.model.design import Design, Term
from survpipe.model.fitted import Scores
from survpipe.model.repeats import repeated_facts
from survpipe.stats.core.distributions import SIGNIFICANCE
from survpipe.stats.core.risk_set import distinct


def risk_factors(extended: ExtendedModel, active: Customers, scores: Scores, horizon: float) -> pd.Categorical:
    """The few things that raise each customer's hazard most above that of the average active customer."""
    rows, place = np.flatnonzero(scores.usable), np.zeros(len(active), dtype=np.intp)
    scored = (active, scores) if scores.usable.all() else (active.take(rows), scores.take(rows))
    texts, combination = largest_factors(_factors(extended, *scored, horizon), len(rows))
    place[rows] = combination + 1
    return as_categories(["", *texts], place)


def why_unscored(design: Design, active: Customers, scores: Scores) -> pd.Categorical:
    rows, values = np.flatnonzero(~scores.usable), values_of(active)
    faults = {}
    for name, unknown in scores.unknown.items():
        missing = pd.isna(values[name][rows])
        faults[f"{name} is missing"] = missing
        faults[f"the model never saw this {name}"] = unknown[rows] & ~missing
    absent = {f"{name} is missing": active.labels[name].codes[rows] < 0 for name in design.strata_columns}
    unseen = (scores.stratum[rows] < 0) & ~np.logical_or.reduce([np.zeros(len(rows), dtype=bool), *absent.values()])
    faults |= absent | {f"the model never saw this {' and '.join(design.strata_columns)}": unseen}
    flags, words = np.array(list(faults.values())), np.array(list(faults), dtype=object)
    combination, first = combinations(flags)
    place = np.zeros(len(active), dtype=np.intp)
    place[rows] = combination + 1
    return as_categories(["", *(f"Not scored: {'; '.join(words[flags[:, row]])}" for row in first)], place)


def _factors(extended: ExtendedModel, active: Customers, scores: Scores, horizon: float) -> Iterator[Factor]:
    model, baseline = extended.model, extended.baseline_ahead(scores.stratum, active.duration, horizon)
    baseline = np.maximum(baseline, np.finfo(float).tiny)
    weights, values = baseline / baseline.sum(axis=1, keepdims=True), values_of(active)
    repeats = repeated_facts(active, [*model.design.strata_columns, *model.design.covariates])
    for term, span in model.design.spans():
        columns = np.arange(span.start, span.stop)
        if model.strength is None and not wald_p_value(model.coef, model.covariance, columns) < SIGNIFICANCE:
            continue
        effect = model.contribution(term, span, values)
        # A level that only repeats another column's fact is no reason, and no yardstick for the other levels.
        own, names = np.ones(len(active), dtype=bool), [covariate.name for covariate in term.covariates]
        for repeat in (repeat for repeat in repeats if repeat.variable in names):
            own &= values[repeat.variable] != repeat.level
        if own.any():
            yield own * ((effect - effect[own].mean(axis=0)) * weights).sum(axis=1), *_describe_term(term, values)

    total, stratum = np.log(baseline.sum(axis=1)), scores.stratum
    typical = (np.bincount(stratum, total) / np.maximum(np.bincount(stratum), 1))[stratum]
    if strata := model.design.strata_columns:
        words = [" with ".join(map("{} is {}".format, strata, levels)) for levels in model.design.strata]
        yield typical - total.mean(), stratum, words
    yield total - typical, np.zeros(len(total), dtype=np.intp), ["this stage of tenure"]


def _describe_term(term: Term, values: Values) -> tuple[Ints, list[str]]:
    (code, words), *others = (_describe(covariate, values) for covariate in term.covariates)
    for other, more in others:
        pairs, code = distinct(code.astype(np.int64) * len(more) + other)
        words = [f"{words[pair // len(more)]} with {more[pair % len(more)]}" for pair in pairs]
    return code, words


def _describe(covariate: Covariate, values: Values) -> tuple[Ints, list[str]]:
    name, cells = covariate.name, values[covariate.name]
    if not isinstance(covariate, Numeric):
        return cells.codes, [f"{name} is {level}" for level in cells.categories]
    if ((cells == 0) | (cells == 1)).all():
        return cells.astype(np.int8), [f"{name} is 0", f"{name} is 1"]
    if covariate.spline:
        third = np.digitize(cells, np.quantile(cells, [1 / 3, 2 / 3]), right=True)
        return third, [f"{word} {name}" for word in ("low", "middling", "high")]
    return (cells > cells.mean()).astype(np.int8), [f"low {name}", f"high {name}"]
