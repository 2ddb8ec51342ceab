"""The tables that describe a customer table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import filterfalse
from typing import Any

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats
from survpipe.config.rules import mentions
from survpipe.config.schema import Config
from survpipe.data.customers import Customers
from survpipe.data.units import date_at
from survpipe.data.wording import listing
from survpipe.ingest.checks.leaks import SAMPLE_SIZE
from survpipe.ingest.checks.privacy import are_few
from survpipe.ingest.histories.exclusions import Tally
from survpipe.ingest.histories.roles import AMOUNTS, DATES
from survpipe.ingest.reconciliation import reconciliation
from survpipe.model.lasting import is_lasting

_ROLES = {
    "model.covariates": "covariate",
    "groups": "group",
    "model.strata": "stratum",
    "logrank.strata": "stratum",
    "model.cluster": "cluster",
    "segments": "segment",
    "forecast.covariates": "forecast covariate",
    "forecast.keep": "kept",
    "experiment.arm": "arm",
}
_KINDS = (
    {"event": "flag", "cancel_at_period_end": "flag"} | dict.fromkeys(DATES, "date") | dict.fromkeys(AMOUNTS, "numeric")
)
_MOST_NAMED = 4
_FEWEST_PAYERS = 20
_LABELS = re.compile(r"(?i:(\b|_)(id|date|at|e-?mail|phone)$|name$|^row|^unnamed)|(I[Dd]|Date)$")


def summary_tables(
    customers: Customers,
    config: Config,
    tally: Tally | None = None,
    *,
    read_as: Mapping[str, str] | None = None,
    leaks: Mapping[str, str] | None = None,
    unread: Sequence[str] = (),
) -> dict[str, pd.DataFrame]:
    """The tables by name. The last arguments add what only reading the source can tell; a segment does without."""
    tally = tally or Tally.of_table(customers)
    counts = tally.excluded["reason"].astype(str).value_counts().sort_index()
    return {
        "data_summary": _overview(customers, config, tally).assign(
            unread_text=listing(filterfalse(_is_a_label, unread), _MOST_NAMED)
        ),
        "reconciliation": reconciliation(customers, tally, config.data),
        "exclusions": pd.DataFrame({"reason": counts.index, "rows": counts.to_numpy()}),
        "data_columns": _columns(customers, config, read_as or {}, leaks or {}),
        "data_levels": _levels(customers, config),
    }


def tables_by_month(customers: Customers, config: Config) -> dict[str, pd.DataFrame]:
    if customers.start_date is None:
        return {}
    from survpipe.ingest.histories.months import monthly_tables

    return monthly_tables(customers, with_movements=_has_revenue_over_time(customers, config))


def _is_a_label(name: str) -> bool:
    """Nobody would look for a driver in such a column, or in one that is named as the outcome."""
    from survpipe.ingest.propose.vocabulary import hint, is_made_of  # `propose` imports the reader

    outcomes = "left", "stayed", "status"
    is_outcome = any(hint(name, role) for role in outcomes) and is_made_of(name, *outcomes, "neutral")
    return is_outcome or not name.strip() or bool(_LABELS.search(name))


def _has_revenue_over_time(customers: Customers, config: Config) -> bool:
    """With one price for each spell, net retention would show no expansion only because the export holds none."""
    if customers.revenue is None or customers.lacks_lost_revenue:
        return False
    prices = pd.DataFrame({"spell": customers.spells(), "revenue": customers.revenue}).drop_duplicates()
    return config.data.is_log or bool(prices["spell"].duplicated().any())


def _overview(customers: Customers, config: Config, tally: Tally) -> pd.DataFrame:
    facts, latest = customers.facts, customers.is_latest()
    row = {
        "rows_read": tally.read,
        "rows_used": tally.used,
        "rows_excluded": len(tally.excluded),
        "duplicates": tally.duplicates,
        "customers": np.count_nonzero(np.bincount(customers.customer)),
        "subscriptions": latest.sum(),
        "events": customers.event.sum(),
        "active": customers.is_active().sum(),
        "late_entrants": len(np.unique(customers.spells()[customers.first_seen() > 0])),
        "max_time": customers.duration.max(initial=0),
        "repeats": facts.repeats,
        "as_of_text": facts.as_of or "",
        "time_unit": config.data.time_unit,
        "has_ids": facts.has_ids,
        "forecast_horizon": facts.forecast_horizon,
        "leak_check_sample": SAMPLE_SIZE if config.model and latest.sum() > SAMPLE_SIZE else np.nan,
        "missing_revenue": np.nan if customers.revenue is None else np.isnan(customers.revenue).sum(),
    }
    if customers.start_date is not None:
        row |= {"shape": config.data.rows, "observed_until_text": facts.observed_until or facts.as_of}
        row |= {"last_start_text": str(customers.start_date.max()) if len(customers) else "", **_lately(customers)}
    return pd.DataFrame([row])


def _lately(customers: Customers) -> dict[str, float]:
    """Those who left within the last forecast horizon on record, beside those who are still there."""
    facts, left = customers.facts, replace(customers, numbers={}, labels={}, kept={}).take(customers.event)
    until, end = str(facts.observed_until or facts.as_of), left.date_at(left.duration)
    since = date_at(until, -facts.forecast_horizon, facts.time_unit)
    recent = left.take((end > since) & (end <= np.datetime64(until)))
    paid = np.zeros(0) if recent.revenue is None else recent.revenue[recent.revenue > 0]
    return {
        "recent_events": len(recent),
        "recent_tenure": pd.Series(recent.duration).median(),
        "recent_revenue": paid.mean() if len(paid) >= _FEWEST_PAYERS else np.nan,
        "active_tenure": pd.Series(customers.duration[customers.is_active()]).median(),
    }


def _columns(
    customers: Customers, config: Config, read_as: Mapping[str, str], leaks: Mapping[str, str]
) -> pd.DataFrame:
    roles: dict[str, list[str]] = {}
    # The columns that define the outcome come first.
    for key, name in sorted(mentions(config), key=lambda mention: mention[0] in _ROLES):
        roles.setdefault(name, []).append(_ROLES.get(key, key.removeprefix("data.")))
    for name in customers.facts.groups:
        roles.setdefault(name, []).append("group")
    if config.data.window and customers.entry is not None:  # the column holds the tenure before the window
        customers = replace(customers, duration=customers.entry)
    trusted = config.model.trusted if config.model else []
    rows = [
        {
            "variable": name,
            "role": ", ".join(dict.fromkeys(its_roles)),
            "read_as_text": read_as.get(name, ""),
            "trusted": name in trusted,
            "leak_text": leaks.get(name, ""),
            **_profile(customers, name, "revenue" if "revenue" in its_roles else its_roles[0]),
        }
        for name, its_roles in roles.items()
    ]
    profile = ["missing", "levels", "mean", "sd", "min", "max"]
    order = ["variable", "role", "kind", "read_as_text", *profile, "trusted", "leak_text"]
    return pd.DataFrame(rows, columns=order).astype({"levels": "Int64", "missing": "Int64"})


def _profile(customers: Customers, name: str, role: str) -> dict[str, object]:
    by_role = {"duration": customers.duration, "entry": customers.entry, "revenue": customers.revenue}
    by_role["gone_by"] = customers.gone_by
    values = customers.numbers.get(name)
    if values is None and name in customers.labels and role != "id":
        codes = customers.labels[name].codes
        levels = np.count_nonzero(np.bincount(codes[codes >= 0]))
        return {"kind": "categorical", "missing": (codes < 0).sum(), "levels": levels}
    if values is None and (values := by_role.get(role)) is None:
        return {"kind": _KINDS.get(role, "text")}
    finite = np.isfinite(values)
    known = values if finite.all() else values[finite]
    profile: dict[str, Any] = {"kind": "numeric", "missing": len(values) - len(known)}
    if len(known):
        profile |= {"mean": known.mean(), "min": known.min(), "max": known.max()}
    if len(known) > 1:
        profile["sd"] = known.std(ddof=1)
    return _without_few(profile, values, customers) if role == "revenue" else profile


def _without_few(profile: dict[str, Any], revenue: Floats, customers: Customers) -> dict[str, Any]:
    """The smallest and the largest revenue are some customers' own."""
    is_known = np.isfinite(revenue)
    behind = {"mean": is_known, "sd": is_known} | {end: revenue == profile.get(end) for end in ("min", "max")}
    hidden = [key for key, rows in behind.items() if are_few(customers.customer[rows])]
    return {key: value for key, value in profile.items() if key not in hidden}


def _levels(customers: Customers, config: Config) -> pd.DataFrame:
    shown = [name for key, name in mentions(config) if _ROLES.get(key) in ("group", "stratum", "segment")]
    if config.model:
        shown += [name for name in config.model.covariates if name not in customers.numbers]
    parts = [pd.DataFrame({"variable": [], "level": [], "rows": [], "events": [], "lasting": []}, dtype=int)]
    for name in dict.fromkeys([*customers.facts.groups, *shown]):
        labels = customers.labels[name]
        slots, size = labels.codes.astype(np.intp) + 1, len(labels.categories) + 1
        rows, events = np.bincount(slots, minlength=size)[1:], np.bincount(slots[customers.event], minlength=size)[1:]
        part = pd.DataFrame({"variable": name, "level": labels.categories, "rows": rows, "events": events})
        parts.append(part[rows > 0].assign(lasting=name not in customers.facts.groups or is_lasting(customers, name)))
    return pd.concat(parts, ignore_index=True).astype({"variable": str, "level": str, "lasting": bool})
