"""A made-up business as the forecaster sees it, without the cost of files."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from survpipe.config.schema import Config
from survpipe.data.customers import METHOD, Customers, Facts
from survpipe.data.side_tables import SideTable
from survpipe.data.units import tenure_between
from survpipe.forecast.fitting import Entrants
from survpipe.forecast.flexible.learning import learn
from survpipe.forecast.forecast import Forecast
from survpipe.ingest.checks.leaks import find_leaks
from tests.forecast.businesses import AS_OF, BUSINESSES, simulate

_ROLES = ("customer_id", "signup_date", "cancel_date")


@dataclass(frozen=True, eq=False)
class Case:
    customers: Customers
    tables: list[SideTable]
    truth: pd.DataFrame

    @cached_property
    def config(self):
        """Every column that passes the leak check, as `init` has it. The Cox model takes those without blanks."""
        columns = {**self.customers.numbers, **self.customers.labels}
        leaks = find_leaks(self.customers, list(columns), seed=1)
        names = [name for name in columns if name not in leaks]
        patchy = [name for name in names if pd.isna(columns[name]).any()]
        model = {"covariates": [name for name in names if name not in patchy]}
        data = {"time_unit": self.customers.facts.time_unit}
        return Config.model_validate({"data": data, "model": model, "forecast": {"covariates": patchy}})

    def forecast(self, forecaster=None):
        """By default that of the flexible forecaster, without its trials."""
        if forecaster is None:
            training = Entrants(self.customers, self.config, None, self.tables).training
            forecaster = learn(training, self.customers, self.tables)
        return Forecast(forecaster.prepared(self.customers, self.tables), self.config, forecaster)

    def scores(self, ids, probability):
        """`caught` is the churn in the list's top tenth, over a perfect list's. `skill` is 0 for the true mean."""
        truth, tenth = self.truth["chance"], len(self.truth) // 10
        chances = pd.Series(probability, index=ids)[truth.index]
        return {
            "total_error": chances.sum() / truth.sum() - 1,
            "caught": truth[chances.nlargest(tenth).index].sum() / truth.nlargest(tenth).sum(),
            "skill": 1 - ((chances - truth) ** 2).mean() / truth.var(),
        }


def case_of(business, seed=1, **changes):
    business = replace(BUSINESSES.get(business, business), **changes)
    files, truth = simulate(business, seed)
    usage, tables = files.get("usage.csv"), []
    if usage is not None:
        logins = {"logins": usage["logins"].to_numpy(dtype=float)}
        tables.append(SideTable("usage", pd.Categorical(usage["customer_id"]), _days(usage["date"]), logins))
    return Case(customers_of(files["customers.csv"], business.horizon), tables, truth)


def customers_of(export, horizon):
    start, end, rows = _days(export["signup_date"]), _days(export["cancel_date"]), np.arange(len(export))
    numbers = list(export.select_dtypes("number"))
    labels = [name for name in export if name not in (*_ROLES, *numbers)]
    return Customers(
        facts=Facts(labels, [12.0], float(horizon), as_of=str(AS_OF), method=METHOD),
        id=export["customer_id"],
        row=rows + 1,
        customer=rows,
        spell=rows,
        start_date=start,
        duration=tenure_between(start, np.where(end <= AS_OF, end, AS_OF), "months"),
        event=end <= AS_OF,
        scheduled_end=np.where(end > AS_OF, end, np.datetime64("NaT")),
        revenue=export["mrr"].to_numpy(dtype=float),
        numbers={name: export[name].to_numpy(dtype=float, na_value=np.nan) for name in numbers},
        labels={name: pd.Categorical(export[name]) for name in labels},
    )


def _days(column):
    return column.to_numpy().astype("datetime64[D]")
