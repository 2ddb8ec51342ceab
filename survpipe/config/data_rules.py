"""Rules between the keys of the `data` section."""

from collections.abc import Iterator
from datetime import date
from itertools import combinations

from survpipe.base.names import folded
from survpipe.config.source import Data

_NEED_DATES = ("grace_days", "paid_from", "notice_date", "cancel_at_period_end", "period_end")
_NOT_FOR = {
    "subscriptions": (),
    "payments": ("entry", "count"),
    "snapshots": ("end_date", "entry", "count", "grace_days", "gone_by"),
    "activity": ("end_date", "entry", "count", "event", "interval", "cancel_at_period_end"),
    "changes": ("start_date", "entry", "count", "paid_from", "cancel_at_period_end"),
}
_NEEDS = {
    "cancel_at_period_end": "period_end",
    "intervals": "interval",
    "interval_count": "interval",
    "quantity": "revenue",
    "currency_column": "revenue",
    "rates": "currency_column",
}


def data_conflicts(data: Data) -> list[str]:
    times = _durations(data) if data.duration else _dates(data)
    return [*_source(data), *times, *_shape(data), *_unit(data), *_events(data)]


def _source(data: Data) -> Iterator[str]:
    sources = [f"data.{key}" for key in ("path", "sql", "simulate") if getattr(data, key)]
    if len(sources) != 1:
        yield f"set exactly one of data.path, data.sql and data.simulate (found {' and '.join(sources) or 'none'})."
    if data.path and data.path.parts and data.path.parts[0].endswith(":") and len(data.path.parts[0]) > 2:
        yield "data.path must be a file, not a URL. For a database, use data.sql with url_env."


def _durations(data: Data) -> Iterator[str]:
    if data.start_date or data.end_date or data.date:
        yield "set data.duration, or data.start_date with data.end_date, but not both."
        return
    if not (data.event or data.gone_by):
        yield "data.event is required with data.duration: name the column that says who churned."
    if data.observed_from:
        yield "data.observed_from needs dates. With data.duration, give the tenure at first sight as data.entry."
    if data.backdated:
        yield "data.backdated needs dates: a duration cannot be wound back to an earlier day."
    if data.rows in ("payments", "activity", "changes"):
        yield f"data.rows: {data.rows} needs data.date, in place of data.duration."
    if data.gone_by and data.entry:
        yield "data.gone_by cannot be combined with data.entry. Keep only customers who were seen from the start."
    if data.window and (data.entry or data.gone_by or data.rows == "snapshots"):
        yield "data.window cannot be combined with data.entry, data.gone_by or snapshots. Remove one."
    if data.gone_by and data.cause:
        yield "data.cause needs exact times of churn, which data.gone_by lacks. Remove data.cause."
    for key in _NEED_DATES:
        if getattr(data, key) is not None:
            yield f"data.{key} needs dates. Remove it, or replace data.duration with the dates."


def _dates(data: Data) -> Iterator[str]:
    if data.rows == "subscriptions" and not (data.start_date and data.end_date):
        log = " For a log with one date in each row, set data.rows." * bool(data.date)
        yield f"set data.duration, or both data.start_date and data.end_date.{log}"
        return
    if data.rows != "subscriptions" and not data.date:
        yield f"data.rows: {data.rows} needs data.date, the column with each row's own day."
    if not data.as_of:
        yield "data.as_of is required with dates: the day of the export, as YYYY-MM-DD or `today`."
    if data.entry and data.observed_from:
        yield "set data.entry or data.observed_from, but not both: each says when a customer was first seen."
    if data.observed_from and isinstance(data.as_of, date) and data.observed_from >= data.as_of:
        yield f"data.observed_from ({data.observed_from}) must lie before data.as_of ({data.as_of})."
    for key in (key for key in ("gone_by", "window") if getattr(data, key)):
        yield f"data.{key} is a tenure, and needs data.duration in place of the dates."


def _shape(data: Data) -> Iterator[str]:
    if data.rows != "subscriptions" and not data.id:
        yield f"data.rows: {data.rows} needs data.id, to tell which rows belong to one customer."
    if data.rows == "activity" and data.grace_days is None:
        yield "data.rows: activity needs data.grace_days: how many days of silence still count as active."
    if data.rows == "changes" and not (data.churned or (data.revenue and not data.event)):
        yield "data.rows: changes needs data.event, with the kinds of row that end a subscription in data.churned."
    if data.rows != "changes" and (data.subscription or data.started or data.revenue_is != "level"):
        yield "data.subscription, data.started and data.revenue_is apply only to data.rows: changes."
    for key in _NOT_FOR[data.rows]:
        if getattr(data, key) is not None:
            instead = " Or, for reports of subscriptions, remove data.rows." * (key == "end_date")
            yield f"data.{key} does not apply to data.rows: {data.rows}. Remove it.{instead}"
    for key, other in _NEEDS.items():
        if getattr(data, key) and not getattr(data, other) and (other, data.rows) != ("period_end", "snapshots"):
            yield f"data.{key} needs data.{other}. Set both, or neither."


def _unit(data: Data) -> Iterator[str]:
    for key in ("start_date", "date", "revenue", "interval"):
        if data.time_unit == "periods" and getattr(data, key):
            yield f"data.{key} needs a unit of known length. Replace data.time_unit: periods with one, such as months."


def _events(data: Data) -> Iterator[str]:
    if bool(data.churned) != bool(data.active or data.started or data.censored):
        yield "set both data.churned and data.active, or neither, so that a new value is never taken for either."
    if (data.churned or data.active or data.censored) and not data.event:
        yield "data.churned and data.active list the values of data.event, which is not set."
    for one, other in [
        *combinations(("churned", "active", "censored"), 2),
        ("started", "churned"),
        ("started", "censored"),
    ]:
        taken = set(map(folded, getattr(data, other)))
        for value in getattr(data, one):
            if folded(value) in taken:
                yield f"'{value}' is in both data.{one} and data.{other}. Keep it in one."
