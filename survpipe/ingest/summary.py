"""The tables that describe a customer table. They hold aggregates only."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from survpipe.config.rules import mentions
from survpipe.config.schema import Config
from survpipe.data.customers import Customers
from survpipe.ingest.checks.leaks import SAMPLE_SIZE

_ROLES = {
    "model.covariates": "covariate",
    "groups": "group",
    "model.strata": "stratum",
    "logrank.strata": "stratum",
    "model.cluster": "cluster",
    "segments": "segment",
}


def summary_tables(
    customers: Customers,
    config: Config,
    *,
    excluded: pd.DataFrame | None = None,
    duplicates: int = 0,
    read_as: Mapping[str, str] | None = None,
    leaks: Mapping[str, str] | None = None,
) -> dict[str, pd.DataFrame]:
    """The tables by name. The keywords add what only reading the source can tell; a segment does without."""
    reasons = pd.Series([], dtype=str) if excluded is None else excluded["reason"].astype(str)
    counts = reasons.value_counts().sort_index()
    return {
        "data_summary": _overview(customers, config, len(reasons), duplicates),
        "exclusions": pd.DataFrame({"reason": counts.index, "rows": counts.to_numpy()}),
        "data_columns": _columns(customers, config, read_as or {}, leaks or {}),
        "data_levels": _levels(customers, config),
    }


def _overview(customers: Customers, config: Config, excluded: int, duplicates: int) -> pd.DataFrame:
    facts, latest = customers.facts, customers.is_latest()
    row = {
        "rows_read": len(customers) + excluded + duplicates,
        "rows_used": len(customers),
        "rows_excluded": excluded,
        "duplicates": duplicates,
        "customers": np.count_nonzero(np.bincount(customers.customer)),
        "subscriptions": latest.sum(),
        "events": customers.event.sum(),
        "active": (latest & ~customers.event).sum(),
        "late_entrants": _late_entrants(customers),
        "max_time": customers.duration.max(initial=0),
        "repeats": facts.repeats,
        "as_of_text": facts.as_of or "",
        "time_unit": config.data.time_unit,
        "has_ids": facts.has_ids,
        "forecast_horizon": facts.forecast_horizon,
        "leak_check_sample": SAMPLE_SIZE if config.model and latest.sum() > SAMPLE_SIZE else np.nan,
        "missing_revenue": np.nan if customers.revenue is None else np.isnan(customers.revenue).sum(),
    }
    return pd.DataFrame([row])


def _late_entrants(customers: Customers) -> int:
    """The later rows of a history are no late entries."""
    if customers.entry is None:
        return 0
    entry = pd.Series(customers.entry)
    if customers.facts.repeats == "history":
        entry = entry.groupby(customers.customer).min()
    return int((entry > 0).sum())


def _columns(
    customers: Customers, config: Config, read_as: Mapping[str, str], leaks: Mapping[str, str]
) -> pd.DataFrame:
    roles: dict[str, list[str]] = {}
    # The columns that define the outcome come first.
    for key, name in sorted(mentions(config), key=lambda mention: mention[0] in _ROLES):
        roles.setdefault(name, []).append(_ROLES.get(key, key.removeprefix("data.")))
    for name in customers.facts.groups:
        roles.setdefault(name, []).append("group")
    trusted = config.model.trusted if config.model else []
    rows = [
        {
            "variable": name,
            "role": ", ".join(dict.fromkeys(its_roles)),
            "read_as_text": read_as.get(name, ""),
            "trusted": name in trusted,
            "leak_text": leaks.get(name, ""),
            **_profile(customers, name, its_roles[0]),
        }
        for name, its_roles in roles.items()
    ]
    profile = ["missing", "levels", "mean", "sd", "min", "max"]
    order = ["variable", "role", "kind", "read_as_text", *profile, "trusted", "leak_text"]
    return pd.DataFrame(rows, columns=order).astype({"levels": "Int64", "missing": "Int64"})


def _profile(customers: Customers, name: str, role: str) -> dict[str, object]:
    by_role = {"duration": customers.duration, "entry": customers.entry, "revenue": customers.revenue}
    values = customers.numbers.get(name)
    if values is None and name in customers.labels and role != "id":
        codes = customers.labels[name].codes
        levels = np.count_nonzero(np.bincount(codes[codes >= 0]))
        return {"kind": "categorical", "missing": (codes < 0).sum(), "levels": levels}
    if values is None and (values := by_role.get(role)) is None:
        return {"kind": {"id": "text", "event": "flag"}.get(role, "date")}
    finite = np.isfinite(values)
    known = values if finite.all() else values[finite]
    profile = {"kind": "numeric", "missing": len(values) - len(known)}
    if len(known):
        profile |= {"mean": known.mean(), "min": known.min(), "max": known.max()}
    return profile | ({"sd": known.std(ddof=1)} if len(known) > 1 else {})


def _levels(customers: Customers, config: Config) -> pd.DataFrame:
    shown = [name for key, name in mentions(config) if _ROLES.get(key) in ("group", "stratum", "segment")]
    if config.model:
        shown += [name for name in config.model.covariates if name not in customers.numbers]
    parts = [pd.DataFrame({"variable": [], "level": [], "rows": [], "events": []}, dtype=int)]
    for name in dict.fromkeys([*customers.facts.groups, *shown]):
        labels = customers.labels[name]
        slots, size = labels.codes.astype(np.intp) + 1, len(labels.categories) + 1
        rows, events = np.bincount(slots, minlength=size)[1:], np.bincount(slots[customers.event], minlength=size)[1:]
        part = pd.DataFrame({"variable": name, "level": labels.categories, "rows": rows, "events": events})
        parts.append(part[rows > 0])
    return pd.concat(parts, ignore_index=True).astype({"variable": str, "level": str})
