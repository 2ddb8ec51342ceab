"""The config's schema. `config/README.md` lists the same keys, and a test keeps the two in step."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

T = TypeVar("T")
OneOrMore = Annotated[list[T], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, keys: Any) -> Any:
        return {key: value for key, value in keys.items() if value != ""} if isinstance(keys, dict) else keys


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


class Penalty(Section):
    l1_ratio: Share = Field(1.0, description="1 is the lasso, 0 is ridge, and anything between is an elastic net.")
    strength: Positive | Literal["cv"] = Field("cv", description="A number, or `cv` to choose by cross-validation.")


class Model(Section):
    covariates: OneOrMore[str] = Field(min_length=1, description="The columns that may explain churn.")
    categorical: OneOrMore[str] = Field([], description="Columns of numbers to treat as levels.")
    reference: dict[str, str] = Field({}, description="`{column: level}`. Default: the most frequent level.")
    per: dict[str, Positive] = Field({}, description="`{column: step}` for which a hazard ratio is shown. Default: 1.")
    ties: Literal["efron", "breslow"] = Field("efron", description="`efron` or `breslow`.")
    strata: OneOrMore[str] = Field([], description="Columns whose levels each get their own baseline hazard.")
    cluster: str | None = Field(None, description="A column that links rows, for sandwich errors.")
    splines: dict[str, Annotated[int, Field(ge=2, le=12)]] = Field(
        {}, description="`{column: degrees of freedom}` for a natural spline, from 2 to 12."
    )
    time_varying: dict[str, Annotated[OneOrMore[Positive], Field(min_length=1, max_length=20)]] = Field(
        {}, description="`{column: [cut times]}`: one effect for each period, with up to 20 cuts."
    )
    interactions: list[tuple[str, str]] = Field([], description="Pairs of covariates whose effects may interact.")
    penalty: Penalty | None = Field(None, description="Shrinks the coefficients.")
    trusted: OneOrMore[str] = Field([], description="Covariates known before the outcome: the leak check passes them.")

    @field_validator("time_varying")
    @classmethod
    def _sort_cuts(cls, cuts: dict[str, list[float]]) -> dict[str, list[float]]:
        return {name: sorted(set(times)) for name, times in cuts.items()}


class Logrank(Section):
    strata: OneOrMore[str] | None = Field(
        None, description="Columns within which groups are compared too. Default: `model.strata`."
    )


class Bootstrap(Section):
    replicates: int = Field(0, ge=0, le=100_000, description="Resamples for bootstrap limits on curves and medians.")


class Validation(Section):
    enabled: bool = Field(True, description="`false` skips cross-validation.")
    folds: int = Field(5, ge=2, le=50, description="Folds, split by customer. Also used to choose a penalty.")


class Forecast(Section):
    horizon: Positive | None = Field(None, description="How far ahead to score customers. Default: the first horizon.")
    control_share: Annotated[float, Field(ge=0, lt=1)] = Field(
        0.0, description="The share of the action list to flag at random as a campaign's control group."
    )
    value_horizon: Positive | None = Field(
        None, description="How far ahead remaining time and customer value are counted. Default: the last horizon."
    )
    discount_rate: Share = Field(0.1, description="The yearly rate at which future revenue is discounted.")


class Backtest(Section):
    as_of: date = Field(description="With dates: forecast from this earlier day, and compare with what followed.")


class Gates(Section):
    max_customer_loss: Share = Field(
        0.5, description="Refuse an export that lost this share of the last run's customers or more. 1 turns it off."
    )


class Alerts(Section):
    retention_drop: Share | None = Field(None, description="Alert when retention at a horizon falls by more than this.")
    concordance_drop: Share | None = Field(None, description="Alert when concordance falls by more than this.")


class Config(Section):
    title: str = Field("Customer churn report", description="The report's title.")
    data: Data = Field(description="Where the customers come from, and what their columns mean.")
    groups: OneOrMore[str] | None = Field(None, description="Columns to compare. Default: the categorical covariates.")
    horizons: Annotated[OneOrMore[Positive], Field(min_length=1, max_length=24)] | None = Field(
        None, description="Up to 24 times at which retention is reported. Default: round times inside follow-up."
    )
    model: Model | None = Field(None, description="The Cox model. Without it the report has curves and tests alone.")
    profiles: dict[str, dict[str, str]] = Field(
        {}, description="`{name: {column: value}}`: customers whose predicted curves the report draws."
    )
    logrank: Logrank = Field(default_factory=Logrank, description="The stratified log-rank test.")
    bootstrap: Bootstrap = Field(default_factory=Bootstrap, description="Bootstrap limits, on request.")
    validation: Validation = Field(default_factory=Validation, description="Cross-validation of the model.")
    forecast: Forecast = Field(default_factory=Forecast, description="The action list and customer value.")
    backtest: Backtest | None = Field(None, description="A backtest from a single export.")
    gates: Gates = Field(default_factory=Gates, description="Refusals that protect a scheduled report.")
    alerts: Alerts = Field(default_factory=Alerts, description="Alerts for `summary.json`.")
    segments: str | None = Field(None, description="A column: one more report for each of its levels.")
    seed: int = Field(1, ge=0, description="The seed of every fold, sample, resample and control flag.")

    @field_validator("horizons")
    @classmethod
    def _sort_horizons(cls, horizons: list[float] | None) -> list[float] | None:
        return horizons and sorted(set(horizons))

    def with_data(self, **changes: Any) -> Self:
        return self.model_copy(update={"data": self.data.model_copy(update=changes)})
