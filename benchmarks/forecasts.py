"""The forecast beside LightGBM, Cox and the trailing churn rate. Prints Markdown tables."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

from survpipe.config.reader import load_config
from survpipe.data.rewind import observed, rewound
from survpipe.forecast.fitting import Entrants, fit_forecaster
from survpipe.forecast.flexible.known_ends import ends_in
from survpipe.forecast.flexible.pieces import Period
from survpipe.forecast.flexible.side_features import with_side_features
from survpipe.forecast.followed import what_followed
from survpipe.forecast.totals import churner_limits
from survpipe.ingest import read_customers
from survpipe.model.estimation import fit_model
from survpipe.stats.core.threads import one_blas_thread
from tests.forecast.businesses import BUSINESSES
from tests.forecast.trial import case_of

MONTH = Period("month", 1.0)
METHODS = ("survpipe", "LightGBM", "Cox", "Trailing rate")


def lightgbm_chances(customers, tables, names, horizon):
    """Default settings, on a row for each customer and calendar month. It is told of scheduled ends too."""

    def features(then, day, ahead=0):
        then = with_side_features(then, tables, MONTH)
        active, month = then.take(then.is_active()), int(MONTH.days_from(day, ahead + 1).astype("M8[M]").astype(int))
        columns = {**active.labels, **active.numbers}
        columns = [
            columns[name] for name in columns if name in names or name not in (*customers.labels, *customers.numbers)
        ]
        columns += [active.duration + ahead, np.full(len(active), month), np.full(len(active), month % 12)]
        return active, pd.DataFrame({f"x{place}": cells for place, cells in enumerate(columns)})

    past, left = [], []
    for day in MONTH.days_from(customers.facts.as_of, -np.arange(1, customers.duration.max() + 1, dtype=int)):
        active, table = features(rewound(customers, day), day)
        time, churned = what_followed(active, customers)
        past.append(table)
        left.append(churned & (time <= 1 + 1e-9))
    model = LGBMClassifier(n_jobs=1, verbose=-1).fit(pd.concat(past), np.concatenate(left))
    months = [features(customers, customers.facts.as_of, ahead) for ahead in range(horizon)]
    chance = 1 - np.prod([model.predict_proba(table)[:, 0] for _, table in months], axis=0)
    ends = ends_in(months[0][0])
    return np.where(np.isinf(ends), chance, ends <= horizon)


def all_chances(customers, config, tables, horizon):
    """Each method's chances for the active customers, in the table's order; and survpipe's limits."""
    customers = replace(customers, facts=replace(customers.facts, forecast_horizon=float(horizon)))
    model = fit_model(observed(customers), config) if config.model else None
    entrants, (chosen, _) = Entrants(customers, config, model, tables), fit_forecaster(customers, config, model, tables)
    active, rivals = chosen.prepared(customers, tables).take(customers.is_active()), entrants.refitted(customers)
    ours, cox, trailing = (
        each.chances(active, horizon).probability for each in (chosen, rivals["cox"], rivals["trailing"])
    )
    boosted = lightgbm_chances(customers, tables, entrants.columns, horizon)
    return (
        active,
        dict(zip(METHODS, (ours, boosted, cox, trailing), strict=True)),
        churner_limits(chosen, active, horizon),
    )


def businesses(options):
    """Skill, and the error of the total: the means over the seeds."""
    print("| Business | " + " | ".join(METHODS) + " |\n" + "|---" * (len(METHODS) + 1) + "|")
    for name in options.names or BUSINESSES:
        scores = []
        for seed in range(1, options.seeds + 1):
            case = case_of(name, seed)
            active, chances, _ = all_chances(case.customers, case.config, case.tables, BUSINESSES[name].horizon)
            scores.append(pd.DataFrame({method: case.scores(active.id, chances[method]) for method in METHODS}))
        mean = sum(scores) / len(scores)
        cells = (f"{mean[method]['skill']:.3f} ({mean[method]['total_error']:+.0%})" for method in METHODS)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def coverage(options):
    """How often the 95% limits hold what then happens."""
    print("| Business | Seeds | Limits held | Mean half-width |\n|---|---|---|---|")
    for name in options.names or ("steady", "shocks"):
        held, widths = [], []
        for seed in range(1, options.seeds + 1):
            case = case_of(name, seed)
            forecast = case.forecast(
                None if options.no_backtests else fit_forecaster(case.customers, case.config, None, case.tables)[0]
            )
            expected, lower, upper = churner_limits(forecast.forecaster, forecast.active, forecast.horizon)
            held.append(lower <= case.truth["left"].sum() <= upper)
            widths.append((upper - lower) / 2 / expected)
        print(f"| {name} | {len(held)} | {np.mean(held):.1%} | {np.mean(widths):.1%} |", flush=True)


def export(options):
    """A real export, cut at each earlier month with 100 churners behind it, and forecast 1, 2 and 3 months ahead."""
    config = load_config(Path(options.names[0]))
    customers, rows = read_customers(config).customers, []
    for back in range(1, 25):
        then = rewound(customers, MONTH.days_from(customers.facts.as_of, -back))
        for horizon in range(1, min(back, 3) + 1) if then.event.sum() >= 100 else ():
            active, chances, (_, lower, upper) = all_chances(then, config, [], horizon)
            time, churned = what_followed(active, customers)
            left = churned & (time <= horizon + 1e-9)
            for method, chance in chances.items():
                held = float(lower <= left.sum() <= upper) if method == METHODS[0] else np.nan
                rows.append((method, abs(chance.sum() / left.sum() - 1), np.mean((chance - left) ** 2), held))
    print("| Method | Forecasts | Mean error of the total | Brier score | Limits held |\n|---|---|---|---|---|")
    for method, own in pd.DataFrame(rows, columns=["method", "error", "brier", "held"]).groupby("method", sort=False):
        held = f"{own['held'].sum():.0f}" if method == METHODS[0] else ""
        print(f"| {method} | {len(own)} | {own['error'].mean():.1%} | {own['brier'].mean():.4f} | {held} |")


if __name__ == "__main__":
    sections = {section.__name__: section for section in (businesses, coverage, export)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.forecasts", description=__doc__)
    parser.add_argument("section", choices=sections)
    parser.add_argument("names", nargs="*", help="businesses; for `export`, a config with dates, in months")
    parser.add_argument("--seeds", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--no-backtests", action="store_true", help="for `coverage`: never widen; six times as fast")
    options = parser.parse_args()
    with one_blas_thread():
        sections[options.section](options)
