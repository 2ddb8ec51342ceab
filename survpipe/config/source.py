"""The `data` section: where the customers come from, and what their columns mean."""

from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import Field

from survpipe.config.section import OneOrMore, Section, Share


class Sql(Section):
    url_env: str = Field(
        pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", description="The environment variable that holds the SQLAlchemy URL."
    )
    query: str = Field(description="The query. It runs read-only, on every run.")


class Simulate(Section):
    customers: int = Field(1000, ge=10, le=50_000_000, description="How many customers to simulate.")
    seed: int = Field(123, ge=0, description="The simulation's seed.")
    scenario: Literal["clean", "fading", "curved", "plan_changes"] = Field(
        "clean", description="`clean`, `fading` (an effect that fades), `curved` (a bent one) or `plan_changes`."
    )


class Data(Section):
    path: Path | None = Field(None, description="A CSV, TSV, Excel or Parquet file, relative to the config.")
    sql: Sql | None = Field(None, description="A database query, in place of `path`.")
    simulate: Simulate | None = Field(None, description="Simulated customers, in place of `path`.")
    id: str | None = Field(None, description="Customer id, kept as text. Default: the data row's number.")
    duration: str | None = Field(None, description="Tenure at churn or at last sight.")
    entry: str | None = Field(None, description="Tenure at first sight: delayed entry, or start-stop rows.")
    start_date: str | None = Field(None, description="The sign-up date, in place of `duration`.")
    end_date: str | None = Field(None, description="The cancellation date. Without `event`, it means churn.")
    as_of: date | Literal["today"] | None = Field(
        None, description="The day of the export, as YYYY-MM-DD or `today`. Required with dates."
    )
    backdated: bool = Field(False, description="`true` when `as_of` lies before the export on purpose.")
    observed_from: date | None = Field(
        None, description="The date from which cancellations are on record. Older customers enter late."
    )
    event: str | None = Field(None, description="Whether the customer churned. 0/1, true/false, yes/no need no lists.")
    churned: OneOrMore[str] = Field([], description="The values of `event` that mean churn.")
    active: OneOrMore[str] = Field([], description="The values of `event` that mean still a customer.")
    time_unit: Literal["days", "weeks", "months", "years"] = Field(
        "months", description="`days`, `weeks`, `months` or `years`. Dates are converted to it; else it is a label."
    )
    revenue: str | None = Field(None, description="Recurring revenue.")
    revenue_per: Literal["day", "week", "month", "year"] = Field(
        "month", description="The period that `revenue` covers: `day`, `week`, `month` or `year`."
    )
    currency: str = Field("", description="The sign or code that the report puts before sums of money.")
    missing: OneOrMore[str] = Field([], description="Texts that mean missing in text columns, besides an empty cell.")
    max_excluded: Share = Field(0.01, description="The share of unusable rows above which the run is refused.")
    date_format: str | None = Field(None, description='A pattern such as `"%d/%m/%Y"`, where dates are ambiguous.')
    sheet: str | None = Field(None, description="The workbook's sheet, where several hold the columns.")
    encoding: str | None = Field(None, description="The file's encoding, where it is ambiguous.")
    delimiter: str | None = Field(None, description="The character between cells, where it is ambiguous.")
    decimal: Literal[".", ","] | None = Field(None, description='The decimal mark, `"."` or `","`, where ambiguous.')
