"""The exports of billing systems, whose columns and statuses are known."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from survpipe.base.names import words_of
from survpipe.ingest.problems import counted, quoted
from survpipe.ingest.propose.as_of import latest_past, write_as_of
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.money import propose_revenue
from survpipe.ingest.propose.price_periods import one_period
from survpipe.ingest.propose.profile import Profile, share
from survpipe.ingest.propose.statuses import find_cause
from survpipe.ingest.propose.vocabulary import known

_REASONS = {
    "id": "All of a customer's rows are joined, so that an upgrade or an add-on is no churn.",
    "start_date": "",
    "date": "",
    "end_date": "When service ends.",
    "notice_date": "When the customer cancelled, which may be earlier.",
    "paid_from": "A customer counts from the end of the trial.",
}


def propose_system(draft: Draft, profiles: Sequence[Profile]) -> bool:
    """Whether the file is one of them."""
    by_name = {_key(profile.name): profile for profile in profiles}
    for system in known("systems"):
        present = {key: _first(names, by_name) for key, names in system["columns"].items()}
        columns = {key: profile for key, profile in present.items() if profile and profile.kind != "unusable"}
        if "amounts_need" in system and not _first(system["amounts_need"], by_name):
            columns.pop("revenue", None)
        if all(key in columns for key in system["needs"]) and columns["end_date"].kind == "date":
            _propose(draft, profiles, system, columns, by_name)
            return True
    return False


def _key(name: str) -> str:
    return words_of(name).replace(" ", "")


def _first(names: Sequence[str], by_name: dict[str, Profile]) -> Profile | None:
    return next((by_name[key] for name in names if (key := _key(name)) in by_name), None)


def _propose(
    draft: Draft,
    profiles: Sequence[Profile],
    system: dict[str, Any],
    columns: dict[str, Profile],
    by_name: dict[str, Profile],
) -> None:
    draft.set("rows", system["rows"], f"These are the columns of {system['name']}.")
    for key in (key for key in _REASONS if key in columns):
        draft.set(key, columns[key].name, _REASONS[key])
    if "cancel_at_period_end" in columns:
        draft.set("cancel_at_period_end", columns["cancel_at_period_end"].name, "Cancellations that are scheduled.")
        draft.set("period_end", columns["period_end"].name)
    unpaid = np.zeros(len(profiles[0]), bool)
    for rule in system["ignore"]:
        if status := _first(rule["columns"], by_name):
            draft.left_out[status.name] = "a status"
            # Values that this export lacks are listed too, since the next one may have them.
            values = {_key(value): value for value in (*rule["values"], *status.levels)}
            listed = [values[_key(value)] for value in rule["values"]]
            draft.ignore(status.name, listed, "Rows that were never paid for.")
            unpaid |= np.logical_or.reduce([status.levels.get(value, unpaid) for value in listed])
    if (rule := system.get("doubtful")) and (status := _first(rule["columns"], by_name)):
        _ask_about_status(draft, status, rule["value"])
    start, end = columns.get("start_date") or columns["date"], columns["end_date"]
    past = [np.where(unpaid, np.nan, start.values)] + [it.values for key, it in columns.items() if key == "notice_date"]
    past += [end.values] * system.get("ends_are_past", False)
    day = max(latest_past(days) for days in past if share(~np.isnan(days)))
    write_as_of(draft, day, float(np.nanmin(start.values)), "The last day on which something happened.")
    usual = None
    if "period_start" in columns and "period_end" in columns:
        usual = one_period((columns["period_end"].values - columns["period_start"].values)[~unpaid])
    propose_revenue(draft, profiles, usual=usual, stated=columns)
    if system["rows"] == "subscriptions":
        find_cause(draft, [it for it in profiles if it.hint("reason")], end.filled)


def _ask_about_status(draft: Draft, status: Profile, value: str) -> None:
    if value not in status.levels:
        return
    rows = counted(status.levels[value].sum(), "row")
    text = f"Those who are {quoted(value)} have stopped paying, but have no end ({rows}). How do they count?"
    if draft.ask("ignore", text, {"as active, until they are cancelled": False, "not at all": True}):
        draft.ignore(status.name, [*draft.keys["ignore"][status.name], value], "Rows that are not paid for.")
