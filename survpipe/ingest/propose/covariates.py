"""Chooses the covariates and groups of a first model, and says why each other column is left out."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from survpipe.data.customers import Customers
from survpipe.ingest.propose.draft import Draft, Setting
from survpipe.ingest.propose.profile import Profile
from survpipe.ingest.propose.roles import is_id_like

_MAX_LEVELS = 30
_MAX_MISSING = 0.2
_EVENTS_PER_TERM = 5
_MAX_TERMS = 100
_GROUPS, _MAX_GROUP_LEVELS = 3, 8


def is_code(profile: Profile) -> bool:
    return profile.kind == "number" and profile.named("code|zip|zipcode|postcode|plz|id")


def unfit_for_model(profile: Profile) -> str | None:
    if profile.kind == "unusable":
        return profile.problem
    if profile.kind == "date":
        return "a date"
    if profile.distinct < 2:
        return "the same wherever it is filled in"
    if profile.distinct > _MAX_LEVELS:
        if profile.kind == "text" and profile.column.distinct[:200].to_pandas().str.count(" ").mean() >= 3:
            return "free text"
        if is_id_like(profile):
            return "an id: it names rows and does not describe them"
        if profile.kind == "text" or is_code(profile):
            return f"{profile.distinct:,} different values, too many levels for a first model"
    if profile.kind == "text" and profile.distinct > max(4, len(profile.column) / 2):
        return "an id or free text: few of its values repeat"
    if profile.named("latitude|longitude|lat|lon|lng"):
        return "a map coordinate, which has no steady effect"
    return None


def add_model(draft: Draft, candidates: Sequence[Profile], customers: Customers) -> None:
    """`candidates` have passed the leak check. Those most related to churn come first when events are scarce."""
    strength = {profile.name: _association(customers, profile.name) for profile in candidates}
    room = min(_MAX_TERMS, max(3, customers.event.sum() // _EVENTS_PER_TERM))
    kept: list[str] = []
    for profile in sorted(candidates, key=lambda profile: -round(strength[profile.name], 6)):
        name = profile.name
        terms = len(customers.labels[name].categories) - 1 if name in customers.labels else 1
        if profile.missing_share > _MAX_MISSING:
            draft.left_out[name] = f"blank in {profile.missing_share:.0%} of rows, which the model would lose"
        elif terms > room:
            draft.left_out[name] = f"{customers.event.sum():,} events support no more terms in a first model"
        elif twin := _twin(customers, name, kept):
            draft.left_out[name] = f"says the same as {twin}"
        else:
            kept.append(name)
            room -= terms
    if groups := [name for name in kept if _is_group(customers, name)][:_GROUPS]:
        draft.top.append(Setting("groups", groups, "The columns of few levels whose churn differs most."))
    if profiles := [profile for profile in candidates if profile.name in kept]:
        draft.model += _model(profiles, customers)


def _model(profiles: Sequence[Profile], customers: Customers) -> list[Setting]:
    names = [profile.name for profile in profiles]
    settings = [Setting("covariates", names, "Keep only what was known before the customer left.")]
    if codes := [profile.name for profile in profiles if is_code(profile)]:
        settings.append(Setting("categorical", codes, "Numbers that are named like codes, not amounts."))
    spreads = {name: np.nanstd(customers.numbers[name]) for name in names if name in customers.numbers}
    if per := {name: 10.0 ** np.floor(np.log10(sd)) for name, sd in spreads.items() if sd >= 10 or 0 < sd < 0.01}:
        settings.append(Setting("per", per, "The step for which each hazard ratio is shown, to suit its spread."))
    return settings


def _is_group(customers: Customers, name: str) -> bool:
    if name in customers.labels:
        return 2 <= len(customers.labels[name].categories) <= _MAX_GROUP_LEVELS
    return pd.Series(customers.numbers[name]).nunique() == 2


def _association(customers: Customers, name: str) -> float:
    """Pearson's chi-square of events against time at risk, less its degrees of freedom. Amounts count as quartiles."""
    if name in customers.labels:
        level = customers.labels[name].codes.astype(np.intp) + 1
    else:
        values = np.nan_to_num(customers.numbers[name])
        edges = np.quantile(values, [0.25, 0.5, 0.75])
        level = np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
    exposure = customers.duration - (0 if customers.entry is None else np.maximum(customers.entry, 0))
    time, events = np.bincount(level, exposure), np.bincount(level, customers.event)
    expected = events.sum() * time[time > 0] / (time.sum() or 1)
    return float(((events[time > 0] - expected) ** 2 / expected).sum() - len(expected))


def _twin(customers: Customers, name: str, kept: list[str]) -> str | None:
    """An earlier column of which this one is a multiple or a renaming."""
    rows = slice(None, None, max(1, len(customers) // 20_000))
    for other in kept:
        if name in customers.numbers and other in customers.numbers:
            pair = pd.DataFrame({"a": customers.numbers[name][rows], "b": customers.numbers[other][rows]})
            if abs(pair.corr().iloc[0, 1]) > 0.999:
                return other
        elif name in customers.labels and other in customers.labels:
            own, others = (customers.labels[key].codes[rows].astype(np.intp) + 1 for key in (name, other))
            if len(np.unique(own * (others.max() + 1) + others)) == len(np.unique(own)) == len(np.unique(others)):
                return other
    return None
