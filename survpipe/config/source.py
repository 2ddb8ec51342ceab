"""The `data` section: where the customers come from, and what their columns mean."""

import datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from survpipe.config.section import OneOrMore, Positive, Section, Share

Check = Literal[
    "nobody_active",
    "recent_ends",
    "crowded_last_day",
    "purged_history",
    "missing_rows",
    "placeholder_start",
    "contradicting_status",
    "active_past_end",
    "older_than_log",
    "unseen_customers",
    "mixed_periods",
    "mixed_currencies",
    "totals_row",
    "repeated_tenures",
    "repeated_reports",
]
_USUAL_GRACE = {"subscriptions": 1, "payments": 30, "changes": 1}


class Sql(Section):
    url_env: str = Field(
        pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", description="The environment variable that holds the SQLAlchemy URL."
    )
    query: str = Field(description="The query. It runs read-only, on every run.")


class Simulate(Section):
    customers: int = Field(1000, ge=10, le=50_000_000, description="How many customers to simulate.")
    seed: int = Field(123, ge=0, description="The simulation's seed.")
    scenario: Literal["clean", "fading", "curved", "plan_changes", "business"] = Field(
        "clean",
        description="`clean`, `fading` (an effect that fades), `curved` (a bent one), `plan_changes`, "
        "or `business` (the demo's billing export, with dates up to 2025-06-30).",
    )


class Data(Section):
    path: Path | None = Field(None, description="A CSV, TSV, Excel or Parquet file, relative to the config.")
    sql: Sql | None = Field(None, description="A database query, in place of `path`.")
    simulate: Simulate | None = Field(None, description="Simulated customers, in place of `path`.")
    rows: Literal["subscriptions", "payments", "snapshots", "activity", "changes"] = Field(
        "subscriptions", description="What a row is: `subscriptions`, `payments`, `snapshots`, `activity` or `changes`."
    )
    id: str | None = Field(None, description="Customer id, kept as text. Default: the data row's number.")
    subscription: str | None = Field(None, description="In a log of changes, which of a customer's subscriptions.")
    duration: str | None = Field(None, description="Tenure at churn or at last sight.")
    entry: str | None = Field(None, description="Tenure at first sight: delayed entry, or start-stop rows.")
    gone_by: str | None = Field(None, description="Tenure when first seen to be gone, in place of `event`.")
    window: Positive | None = Field(
        None, description="Where `event` covers only the time after `duration` was taken: how long, in `time_unit`."
    )
    count: str | None = Field(None, description="How many customers the row stands for.")
    start_date: str | None = Field(
        None, description="The sign-up date: in place of `duration`, or beside a log's `date`."
    )
    end_date: str | None = Field(None, description="The cancellation date. Without `event`, it means churn.")
    date: str | None = Field(
        None, description="The day of a payment, snapshot, visit or change, or on which a subscription was reported."
    )
    grace_days: Annotated[int, Field(ge=0, le=3660)] | None = Field(
        None, description="The longest gap that is no churn. Default: 30 for payments, 1 for subscriptions and changes."
    )
    paid_from: str | None = Field(None, description="The day from which a row is paid for, such as a trial's end.")
    notice_date: str | None = Field(None, description="The day on which the customer gave notice.")
    cancel_at_period_end: str | None = Field(None, description="A yes/no column: the row ends on `period_end`.")
    period_end: str | None = Field(None, description="The last day of the current billing period.")
    ignore: dict[str, OneOrMore[str]] = Field(
        {}, description="`{column: [values]}`: rows that were never paid for, such as trials and void invoices."
    )
    as_of: datetime.date | Literal["today"] | None = Field(
        None, description="The day of the export, as YYYY-MM-DD or `today`. Required with dates."
    )
    backdated: bool = Field(False, description="`true` when `as_of` lies before the export on purpose.")
    observed_from: datetime.date | None = Field(
        None, description="The date from which cancellations are on record. Older customers enter late."
    )
    event: str | None = Field(None, description="Whether the customer churned. 0/1, true/false, yes/no need no lists.")
    churned: OneOrMore[str] = Field([], description="The values of `event` that mean churn.")
    active: OneOrMore[str] = Field([], description="The values of `event` that mean still a customer.")
    started: OneOrMore[str] = Field(
        [],
        description="In a log of changes, the values of `event` that begin a subscription. Default: all of `active`.",
    )
    censored: OneOrMore[str] = Field([], description="The values of `event` that mean an end that is no churn.")
    cause: str | None = Field(None, description="Why each churner left. It may be the `event` column.")
    time_unit: Literal["days", "weeks", "months", "quarters", "years", "periods"] = Field(
        "months",
        description="`days`, `weeks`, `months`, `quarters` or `years`, to which dates are converted. "
        "`periods` is for a `duration` whose unit is not known, and allows no `revenue`.",
    )
    revenue: str | None = Field(None, description="Recurring revenue.")
    revenue_per: Literal["day", "week", "month", "quarter", "year"] = Field(
        "month", description="The period that `revenue` covers: `day`, `week`, `month`, `quarter` or `year`."
    )
    revenue_is: Literal["level", "change"] = Field(
        "level", description="In a log of changes: the new `level` of revenue, or its signed `change`."
    )
    interval: str | None = Field(None, description="Each row's billing period, such as `Annual`, `P3M` or `3 months`.")
    intervals: dict[str, str] = Field(
        {}, description="`{value: period}` for a column of plans or prices in `interval`, as in `{Pro: year}`."
    )
    interval_count: str | None = Field(None, description="A column that multiplies `interval`.")
    quantity: str | None = Field(None, description="A column that multiplies `revenue`.")
    currency: str = Field("", description="The sign or code that the report puts before sums of money.")
    currency_column: str | None = Field(None, description="Each row's currency code.")
    rates: dict[str, Positive] = Field({}, description="`{code: worth in data.currency}` for each other currency.")
    confirmed: OneOrMore[Check] = Field([], description="Checks that you looked into, and found the data true.")
    missing: OneOrMore[str] = Field([], description="Texts that mean missing in text columns, besides an empty cell.")
    max_excluded: Share = Field(0.01, description="The share of unusable rows above which the run is refused.")
    date_format: str | None = Field(None, description='A pattern such as `"%d/%m/%Y"`, where dates are ambiguous.')
    sheet: str | None = Field(None, description="The workbook's sheet, where several hold the columns.")
    encoding: str | None = Field(None, description="The file's encoding, where it is ambiguous.")
    delimiter: str | None = Field(None, description="The character between cells, where it is ambiguous.")
    decimal: Literal[".", ","] | None = Field(None, description='The decimal mark, `"."` or `","`, where ambiguous.')

    @property
    def is_dated(self) -> bool:
        return bool(self.start_date or self.date)

    @property
    def is_log(self) -> bool:
        return self.is_dated and self.rows != "subscriptions"

    @property
    def starts_by_paying(self) -> bool:
        """In a log of changes, no kind of row marks a sign-up. Older customers then show up with their next payment."""
        return bool(self.started) and set(self.started) <= set(self.active)

    @property
    def opens_with(self) -> Literal["start_date", "date"]:
        """The key of the day on which a row's own period starts."""
        return "start_date" if self.rows == "subscriptions" else "date"

    @property
    def grace(self) -> int:
        return _USUAL_GRACE.get(self.rows, 0) if self.grace_days is None else self.grace_days
