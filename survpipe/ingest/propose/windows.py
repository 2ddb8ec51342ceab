"""A flag that says who left in a stretch of time after the row's day, such as `churn_next_60d`."""

import re
from collections.abc import Sequence

import numpy as np

from survpipe.base.arrays import Floats
from survpipe.data.periods import months_in
from survpipe.data.units import days_in
from survpipe.ingest.problems import quoted
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.profile import Profile, share
from survpipe.ingest.propose.statuses import Status

_YEAR = 366  # days
_USUAL = ("1 month", "3 months", "6 months", "12 months")


def find_window(draft: Draft, status: Status, duration: Profile, profiles: Sequence[Profile]) -> None:
    """Read as a whole history, such a flag would spread one period's churn over all the customers' years."""
    flag = status.profile
    name, months = quoted(flag.name), months_in(re.sub(r"(?i)(\d) ?m(?![a-z])", r"\1 months", flag.name))
    if not flag.hint("ahead"):
        if months and flag.hint("left"):
            sign = f"{name} names a length of time."
        elif term := _running_term(status, duration.values * days_in(draft.keys["time_unit"]), profiles):
            sign = f"By {quoted(term.name)}, those who left by {name} were customers as lately as the others."
        else:
            return
        answers = {"those who left in one period after the tenure was taken": True, "all who ever left": False}
        if not draft.ask("window", f"{sign} Whom does it mark?", answers):
            return
    if not months:
        months = draft.ask("window", f"How far ahead does {name} look?", {it: months_in(it) or 0 for it in _USUAL})
    if draft.keys["time_unit"] == "periods":
        units = {it: it for it in ("months", "days", "weeks", "years")}
        draft.set("time_unit", draft.ask("time_unit", "What is the unit of the tenure?", units), "As answered.")
    length = round(months * days_in("month") / days_in(draft.keys["time_unit"]), 2)
    draft.set("window", length, f"{name} covers only this long, from the tenure on.")


def _running_term(status: Status, days: Floats, profiles: Sequence[Profile]) -> Profile | None:
    """In a history of years, the leavers' last contracts would not all end in the same year as the others'."""
    for term in (it for it in profiles if it.kind == "date" and (it.hint("end") or it.hint("period_end"))):
        left, there = (term.values[status.rows(side) & term.filled] for side in ("churned", "active"))
        if share(term.filled) > 0.9 and min(len(left), len(there)) >= 20 and np.nanquantile(days, 0.75) > 3 * _YEAR:
            first, last = np.quantile(left, [0.05, 0.95])
            if 0 < last - first < _YEAR and first > np.quantile(there, 0.05) - 31:
                return term
    return None
