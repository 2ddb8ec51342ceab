"""What changed since the previous run, and whether its forecast held. Nothing about that run can fail this one."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from survpipe.base.errors import NotEstimable
from survpipe.changes.alerts import fired_alerts
from survpipe.changes.covariates import covariate_changes, level_changes
from survpipe.changes.hazard_ratios import Fitted, hazard_ratio_changes
from survpipe.changes.last_forecast import check_last_forecast
from survpipe.changes.pairing import Pairing
from survpipe.changes.previous import PreviousRun
from survpipe.changes.retention import retention_changes
from survpipe.changes.settings import config_changes
from survpipe.changes.summary import headline_changes
from survpipe.data.artefacts import PREVIOUS
from survpipe.workflow.job import Job
from survpipe.workflow.stored_model import load_model

Part = dict[str, pd.DataFrame]


def run(job: Job) -> None:
    if not job.has(PREVIOUS):
        return
    pointer = job.read_json(PREVIOUS)
    runs = _Runs(job, PreviousRun(Path(pointer["path"])))
    tables, skipped = {"summary": runs.summary().assign(previous_run_text=pointer["run_id"])}, []
    for name, part in runs.parts().items():
        try:
            tables |= part()
        except NotEstimable as reason:
            skipped.append((name, str(reason)))
    tables["alerts"] = fired_alerts(job.config, tables["summary"], tables.get("retention"))
    tables["skipped"] = pd.DataFrame(skipped, columns=["part", "reason"])
    for name, table in tables.items():
        if len(table):
            job.write_table(name, table, folder="changes")


@dataclass
class _Runs:
    job: Job
    previous: PreviousRun

    @cached_property
    def pairing(self) -> Pairing:
        return Pairing.by_id(self.previous.customers, self.previous.config, self.job.customers, self.job.config)

    def summary(self) -> pd.DataFrame:
        pairing = None
        with suppress(NotEstimable):
            pairing = self.pairing
        return headline_changes(self.previous, self.job.tables(), pairing)

    def parts(self) -> dict[str, Callable[[], Part]]:
        """Each may be skipped without the others."""
        parts = [self.config, self.forecast_check, self.retention, self.covariates]
        parts += [self.hazard_ratios] if self.job.config.model else []
        return {part.__name__: part for part in parts}

    def config(self) -> Part:
        return {"config": config_changes(self.previous.config, self.job.config)}

    def retention(self) -> Part:
        units = self.previous.units_in(self.job.config)
        return {"retention": retention_changes(self.previous.customers, self.job.customers, self.pairing, units)}

    def covariates(self) -> Part:
        both = self.previous.customers, self.job.customers, self.job.config
        return {"covariates": covariate_changes(*both, self.pairing), "levels": level_changes(*both)}

    def forecast_check(self) -> Part:
        deciles, summary = check_last_forecast(self.previous, self.job.customers, self.job.config, self.pairing)
        return {"forecast_check": deciles, "forecast_check_summary": summary}

    def hazard_ratios(self) -> Part:
        previous, config = self.previous, self.job.config
        if not (config.model and (model := load_model(self.job))):
            raise NotEstimable("Today's data could not support the model.")
        if not (previous.config.model and previous.model):
            raise NotEstimable("The previous run had no model.")
        has_periods = config.model.time_varying and previous.config.model.time_varying
        before = Fitted(previous.customers, previous.config.model, previous.model)
        after = Fitted(self.job.customers, config.model, model)
        units = previous.units_in(config) if has_periods else 1.0
        return {"hazard_ratios": hazard_ratio_changes(before, after, self.pairing, units, config.seed)}
