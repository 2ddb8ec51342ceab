"""A flag that says who left in a stretch of time after the row's day, such as `churn_next_60d`."""

import re

from survpipe.data.periods import months_in
from survpipe.data.units import days_in
from survpipe.ingest.problems import quoted
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.profile import Profile

_USUAL = ("1 month", "3 months", "6 months", "12 months")


def find_window(draft: Draft, flag: Profile) -> None:
    """Read as a whole history, such a flag would spread one period's churn over all the customers' years."""
    name, months = quoted(flag.name), months_in(re.sub(r"(?i)(\d) ?m(?![a-z])", r"\1 months", flag.name))
    if not (flag.hint("ahead") or (months and flag.hint("left"))):
        return
    if not flag.hint("ahead"):
        answers = {"those who left in that time after the tenure was taken": True, "all who ever left": False}
        if not draft.ask("window", f"{name} names a length of time. Whom does it mark?", answers):
            return
    if not months:
        months = draft.ask("window", f"How far ahead does {name} look?", {it: months_in(it) or 0 for it in _USUAL})
    if draft.keys["time_unit"] == "periods":
        units = {it: it for it in ("months", "days", "weeks", "years")}
        draft.set("time_unit", draft.ask("time_unit", "What is the unit of the tenure?", units), "As answered.")
    length = round(months * days_in("month") / days_in(draft.keys["time_unit"]), 2)
    draft.set("window", length, f"{name} covers only this long, from the tenure on.")
