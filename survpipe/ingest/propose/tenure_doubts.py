"""Signs that a stated tenure does not end when the customer left."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats
from survpipe.data.units import days_in
from survpipe.ingest.problems import quoted
from survpipe.ingest.propose.draft import NO_END, DeadEnd, Draft
from survpipe.ingest.propose.profile import Profile, iso, share
from survpipe.ingest.propose.statuses import Status
from survpipe.ingest.propose.vocabulary import known, period_in, says

TERMS = (1, 2, 3, 6, 12, 18, 24, 36, 48, 60, 7, 14, 30, 90, 180, 360, 365, 720, 730)  # of contracts, in months or days
_FEWEST = 20
_NO_START = "Export each customer's sign-up date too, so that the dates give the tenure."
_NO_LOG = "Export the log of visits or orders itself, from which survpipe works out each silence."
_NO_IDS = "Export each row's customer id too, so that a cancellation can be tied to its sign-up."

# The question, the answer that goes on, the answer that does not, and what the export then lacks.
Sign = tuple[str, str, str, str]


def question_tenure(draft: Draft, duration: Profile, profiles: Sequence[Profile], status: Status) -> None:
    left, unit = status.rows("churned") & duration.filled, days_in(draft.keys["time_unit"])
    signs = chain(
        _are_events(status, profiles),
        _are_terms(duration, status.rows("active")),
        _run_from_starts(duration, unit, profiles, left),
        _run_past_ends(duration, unit, profiles, left),
        _hide_silences(duration, unit, profiles, left, status.rows("active")),
    )
    for text, sound, unsound, lacking in islice(signs, 1):
        if not draft.ask("duration", text, {sound: True, unsound: False}):
            raise DeadEnd("duration", lacking)


def is_year(profile: Profile) -> bool:
    return profile.kind == "number" and share((profile.values > 1900) & (profile.values < 2100), profile.filled) > 0.98


def _are_events(status: Status, profiles: Sequence[Profile]) -> Iterator[Sign]:
    """A row that says `new` may be followed by one that says `cancel`, for the same customer."""
    kinds, name = known("changes"), status.profile.name
    starts = [it for it in status.values("active") if says(it, kinds["kinds"]["starts"]) and not says(it, "activ*")]
    is_dated = any(it.kind == "date" and share(it.filled) > 0.98 for it in profiles)
    if is_dated and starts and starts == status.values("active") and not says(name, "stat*|churn*"):
        text = f"{quoted(name)} says {quoted(starts[0])} for all who have not left. What is a row?"
        yield text, "a customer", "a sign-up or a cancellation", _NO_IDS


def _are_terms(duration: Profile, active: Bools) -> Iterator[Sign]:
    """Customers join on all days, so the active do not stand at a few round tenures."""
    shares = pd.Series(duration.values[active]).value_counts(normalize=True)
    piled = shares[(shares > 0.1) & shares.index.isin(TERMS) & (shares.index > 3)].sort_index()
    if duration.distinct > 12 and len(piled) > 1 and piled.sum() > 0.5:
        listed = " or ".join(f"{it:g}" for it in piled.index)
        text = f"{quoted(duration.name)} is {listed} for {piled.sum():.0%} of the active customers. What is it?"
        yield text, "their time so far", "the length of their contract", NO_END


def _run_from_starts(duration: Profile, unit: float, profiles: Sequence[Profile], left: Bools) -> Iterator[Sign]:
    """From the starts of those who left, however far apart, the tenure leads to one day."""
    years = [replace(it, values=(it.values - 1970) * days_in("year")) for it in profiles if is_year(it)]
    for start in (*(it for it in profiles if it.kind == "date"), *(it for it in years if it.hint("start"))):
        if (rows := left & start.filled).sum() < _FEWEST:
            continue
        days, starts = duration.values[rows] * unit, start.values[rows]
        step = max(unit * (1 if duration.is_whole or start in years else 0.25), 1)
        ends, spread = starts + days, np.ptp(np.quantile(starts, [0.05, 0.95]))
        slack = step * (1 if start in years or step < 366 / 4 else 0.6) + 0.02 * days
        if spread > 4 * max(step, 14) and share(np.abs(ends - np.median(ends)) <= slack) > 0.9:
            text = (
                f"For those who left, too, {quoted(duration.name)} runs from {quoted(start.name)} to about "
                f"{iso(np.median(ends))}. When did they leave?"
            )
            yield text, "about then", "at any time before", NO_END


def _run_past_ends(duration: Profile, unit: float, profiles: Sequence[Profile], left: Bools) -> Iterator[Sign]:
    """Some who left long ago stayed only briefly. Their tenure is below the time since then, unless it includes it."""
    for end in (it for it in profiles if it.kind == "date" and it.hint("end") and (left & it.filled).sum() >= _FEWEST):
        rows = left & end.filled
        if _includes(
            (duration.values[rows] + duration.is_whole) * unit, np.nanmax(end.values[rows]) - end.values[rows]
        ):
            text = f"For those who left, {quoted(duration.name)} is never below the time since {quoted(end.name)}."
            yield f"{text} What is it?", "their time as customers", "the time since they signed up", _NO_START


def _includes(whole: Floats, part: Floats) -> bool:
    by_chance = np.mean(np.searchsorted(np.sort(whole), part)) / len(whole)
    return bool(share(whole < part) < by_chance / 10 and by_chance * len(whole) >= 10)


def _hide_silences(
    duration: Profile, unit: float, profiles: Sequence[Profile], left: Bools, active: Bools
) -> Iterator[Sign]:
    """Where churn is a silence that is long beside the tenures, it matters whether they count it."""
    for idle in (it for it in profiles if it.kind == "number" and it.hint("silence") and left.sum() >= _FEWEST):
        longest = np.nanmax(idle.values[active], initial=0)
        silent = np.nanmedian(idle.values[left]) * days_in(period_in(idle.name) or "day")
        if share(idle.values > longest, left) > 0.98 and silent > np.median(duration.values[left]) * unit / 4:
            text = f"Those who left are those with over {longest:g} in {quoted(idle.name)}. When does"
            unsound = "at the last visit for all, or at the export for all"
            yield f"{text} {quoted(duration.name)} end?", "on leaving, or else at the export", unsound, _NO_LOG
