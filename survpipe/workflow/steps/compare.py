"""What changed since the previous run, and whether its forecast held. Nothing about that run can fail this one."""

import filecmp
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from survpipe.base.errors import NotEstimable
from survpipe.changes.alerts import fired_alerts
from survpipe.changes.covariates import covariate_changes, level_changes
from survpipe.changes.hazard_ratios import Fitted, hazard_ratio_changes
from survpipe.changes.last_forecast import LastForecast
from survpipe.changes.outcomes import FollowUp
from survpipe.changes.pairing import Pairing
from survpipe.changes.previous import PreviousRun
from survpipe.changes.retention import retention_changes
from survpipe.changes.settings import config_changes, method_changes
from survpipe.changes.summary import headline_changes
from survpipe.data.artefacts import COMPARED_WITH, COX_MODEL, CUSTOMER_TABLE, PREVIOUS
from survpipe.data.customers import Customers
from survpipe.data.rewind import observed
from survpipe.workflow.job import Job
from survpipe.workflow.stored_model import load_model

Part = dict[str, pd.DataFrame]

_MOST_DROPPED = 0.1  # as when a log is cut to its last months


def run(job: Job) -> None:
    pointer = job.read_json(PREVIOUS)
    runs = _Runs(job, PreviousRun(Path(pointer["path"])))
    if "before" in pointer and runs.are_of_one_day():
        pointer = (pointer["before"] or pointer) | {"supersedes": pointer["run_id"]}
        runs = _Runs(job, PreviousRun(Path(pointer["path"])))
    job.write_text(COMPARED_WITH, json.dumps(pointer))
    tables, skipped = {"summary": runs.summary().assign(previous_run_text=pointer["run_id"])}, []
    if runs.are_alike:
        skipped.append(("estimates", "The customers and the model are the same as in the previous run."))
    for name, part in runs.parts().items():
        try:
            tables |= part()
        except NotEstimable as reason:
            skipped.append((name, str(reason)))
    tables["alerts"] = fired_alerts(job.config, tables)
    tables["skipped"] = pd.DataFrame(skipped, columns=["part", "reason"])
    for name, table in tables.items():
        if len(table):
            job.write_table(name, table, folder="changes")


@dataclass
class _Runs:
    job: Job
    previous: PreviousRun

    @cached_property
    def are_alike(self) -> bool:
        """As after a new title, when there is nothing to compare but the config."""
        theirs = (self.previous.folder / name for name in (CUSTOMER_TABLE, COX_MODEL))
        ours = (self.job.path(name) if self.job.has(name) else None for name in (CUSTOMER_TABLE, COX_MODEL))
        return all(
            old.exists() and filecmp.cmp(old, new, shallow=False) if new else not old.exists()
            for old, new in zip(theirs, ours, strict=True)
        )

    @cached_property
    def pairing(self) -> Pairing:
        return Pairing.by_id(self.previous.customers, self.previous.config, self.job.customers, self.job.config)

    @cached_property
    def estimated_from(self) -> tuple[Customers, Customers, Pairing]:
        before, after = observed(self.previous.customers), observed(self.job.customers)
        pairing = Pairing.by_id(before, self.previous.config, after, self.job.config)
        if pairing.is_known and np.isin(pairing.previous, pairing.current, invert=True).mean() > _MOST_DROPPED:
            raise NotEstimable(
                "Over a tenth of the customers behind the last estimates are not behind today's, "
                "so a difference would say nothing about churn."
            )
        return before, after, pairing

    @cached_property
    def last_forecast(self) -> LastForecast:
        return LastForecast.of(self.previous, self.job.customers, self.job.config, self.pairing)

    def are_of_one_day(self) -> bool:
        """Without `as_of`, a corrected export shows only in that nobody's tenure has grown."""
        if self.are_alike:
            return True
        with suppress(NotEstimable):
            before, units = self.previous.customers, self.previous.units_in(self.job.config)
            seen = FollowUp.of(before, np.flatnonzero(before.is_active()), self.job.customers, self.pairing, units)
            return self.pairing.is_known and bool(seen.is_found.any()) and seen.growth() == 0
        return False

    def summary(self) -> pd.DataFrame:
        pairing = None
        with suppress(NotEstimable):
            pairing = None if self.are_alike else self.pairing
        return headline_changes(self.previous, self.job.tables(), pairing)

    def parts(self) -> dict[str, Callable[[], Part]]:
        """Each may be skipped without the others."""
        if self.are_alike:
            return {"config": self.config}
        with suppress(NotEstimable):
            facts = self.previous.customers.facts, self.job.customers.facts
            if len(method := method_changes(self.previous.config, facts[0], self.job.config, facts[1])):
                return {"config": self.config, "method": lambda: {"method": method}}
        if self.job.config.data.gone_by:
            return {"config": self.config, "covariates": self.covariates}
        parts = [self.config, self.forecast_check, self.retention, self.covariates]
        with suppress(NotEstimable):
            parts += [self.experiment] if self.previous.config.forecast.control_share else []
        parts += [self.hazard_ratios] if self.job.config.model else []
        return {part.__name__: part for part in parts}

    def config(self) -> Part:
        return {"config": config_changes(self.previous.config, self.job.config)}

    def retention(self) -> Part:
        units = self.previous.units_in(self.job.config)
        before, after, pairing = self.estimated_from
        return {"retention": retention_changes(before, after, pairing, units)}

    def covariates(self) -> Part:
        both = self.previous.customers, self.job.customers, self.job.config
        return {"covariates": covariate_changes(*both, self.pairing), "levels": level_changes(*both)}

    def forecast_check(self) -> Part:
        deciles, summary = self.last_forecast.check()
        return {
            "forecast_check": deciles,
            "forecast_check_summary": summary,
            "churn_groups": self.last_forecast.by_group(),
        }

    def experiment(self) -> Part:
        return {"experiment": self.last_forecast.experiment()}

    def hazard_ratios(self) -> Part:
        previous, config = self.previous, self.job.config
        if not (config.model and (model := load_model(self.job))):
            raise NotEstimable("Today's data could not support the model.")
        if not (previous.config.model and previous.model):
            raise NotEstimable("The previous run had no model.")
        has_periods = config.model.time_varying and previous.config.model.time_varying
        old, new, pairing = self.estimated_from
        before, after = Fitted(old, previous.config.model, previous.model), Fitted(new, config.model, model)
        units = previous.units_in(config) if has_periods else 1.0
        return {"hazard_ratios": hazard_ratio_changes(before, after, pairing, units, config.seed)}
