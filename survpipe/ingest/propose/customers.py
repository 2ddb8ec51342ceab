"""Which column says whose each row is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.base.names import words_of
from survpipe.ingest.problems import quoted
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.profile import MOST_LEVELS, Profile, best_named, share

_FEWEST_IDS = 30
_CODE_LIKE = r"^\S*[\d@]\S*$"


@dataclass(frozen=True)
class Successions:
    """Each pair of rows that follow one another under one id."""

    before: Ints
    after: Ints

    @classmethod
    def of(cls, ids: Profile, times: Floats | None = None, among: Bools | None = None) -> Self:
        times = np.zeros(len(ids)) if times is None else times
        rows = np.flatnonzero(ids.filled & ~np.isnan(times) & (True if among is None else among))
        codes = ids.column.codes
        rows = rows[np.lexsort((times[rows], codes[rows]))]
        same = np.diff(codes[rows]) == 0
        return cls(rows[:-1][same], rows[1:][same])

    def __len__(self) -> int:
        return len(self.before)

    def where(self, chosen: Bools) -> "Successions":
        return Successions(self.before[chosen], self.after[chosen])

    def steps(self, values: Floats) -> Floats:
        return values[self.after] - values[self.before]

    def changes(self, profile: Profile) -> float:
        """The share of the pairs in which the value differs."""
        values = np.nan_to_num(profile.values, nan=-1e9) if profile.kind == "date" else profile.column.codes
        return share(values[self.after] != values[self.before])


def is_id_like(profile: Profile) -> bool:
    if profile.is_whole:
        counts_rows = profile.distinct == len(profile) == np.ptp(profile.values) + 1
        is_named = profile.hint("customer") or (profile.hint("key") and not profile.hint("not_a_customer"))
        return bool(counts_rows or is_named)
    return profile.kind == "text" and profile.distinct > max(20, 0.9 * len(profile))


def find_id(draft: Draft, profiles: Sequence[Profile]) -> Profile | None:
    """An id that repeats is better than one for each row, which would make a customer of each invoice."""
    possible = [it for it in profiles if (it.kind == "text" or it.is_whole) and share(it.filled) > 0.5]
    many = [it for it in possible if it.distinct >= min(_FEWEST_IDS, max(3, len(it) / 20)) or _is_a_panel(it, profiles)]
    keys = (it for it in many if _looks_like_keys(it, profiles))
    unnamed = [it for it in keys if not it.hint("not_a_customer") or _renews(it, profiles)]
    is_single = {it: it.distinct > 0.8 * it.filled.sum() for it in unnamed}
    named = best_named((it for it in many if it.hint("customer") > 1 or it.distinct > _FEWEST_IDS), "customer")
    own_rows = [it for it in unnamed if is_single[it] and it.distinct < len(it) and not it.is_whole]
    if named and (named[0].hint("customer") > 1 or not any(is_single.values())):
        found, why = max(named, key=lambda it: it.distinct), "Named like a customer"
    elif grouping := [it for it in (*unnamed, *named) if it.distinct < len(it) and _groups_rows(it, profiles)]:
        found, why = max(grouping, key=lambda it: it.distinct), "The rows of each value belong together"
    elif holders := _holders(unnamed):
        found, why = max(holders, key=lambda it: it.distinct), "An id that some rows share"
    elif single := [it for it in unnamed if is_single[it] and (it.kind == "text" or is_id_like(it))]:
        found, why = (best_named(single, "key") or own_rows or single)[0], "Codes that seldom repeat"
    else:
        draft.offer("id", "COLUMN", "No column looks like a customer id, so rows are numbered.")
        return None
    if _is_shared_by_strangers(draft, found, profiles):
        draft.left_out[found.name] = "an id"
        return None
    draft.set("id", found.name, f"{why}: {found.distinct:,} values in {len(found):,} rows.")
    return found


def _is_a_panel(ids: Profile, profiles: Sequence[Profile]) -> bool:
    """However few its values, it is named like a customer, and the rows of each come at even steps."""
    dates = (it for it in profiles if it.kind == "date" and ids.hint("customer") > 1 and ids.distinct > 1)
    steps = (Successions.of(ids, it.values).steps(it.values) for it in dates)
    return any(len(it) and _share_even(it) > 0.9 for it in steps)


def _share_even(steps: Floats) -> float:
    """Steps of zero are even too, but any column of few values has those."""
    return share(np.abs(steps - np.median(steps)) < 0.15 * np.median(steps))


def _is_shared_by_strangers(draft: Draft, ids: Profile, profiles: Sequence[Profile]) -> bool:
    """The people under one id may be one account's users, or have nothing to do with each other. A log needs its id."""
    if not 0 < len(pairs := Successions.of(ids)) < 0.5 * len(ids):
        return False
    traits = (it for it in profiles if it.hint("person") and it is not ids and it.distinct > MOST_LEVELS)
    for trait in sorted(traits, key=lambda it: -it.distinct):
        values = trait.values if trait.kind != "text" else trait.column.spread(_as_said(trait), "")
        known = pairs.where(trait.filled[pairs.before] & trait.filled[pairs.after])
        differing = known.after[values[known.before] != values[known.after]]
        if len(differing) > max(0.01 * len(ids), 0.2 * len(pairs)):
            shared, name = len(np.unique(ids.column.codes[differing])), quoted(ids.name)
            text = f"{shared:,} values of {name} have rows that differ in {quoted(trait.name)}. Who is the customer?"
            return draft.ask("id", text, {"each row": True, f"each {name}": False})
    return False


def _as_said(names: Profile) -> np.ndarray:
    """Letter case, punctuation and the order of the words tell no two people apart."""
    return np.array(
        [" ".join(sorted(words_of(it.lower()).split())) for it in names.column.distinct.to_pylist()], object
    )


def _holders(keys: Sequence[Profile]) -> list[Profile]:
    """Alone or beside each subscription's, an id with under two rows each is the customer's. A broker has more."""
    unique = [it for it in keys if it.hint("key") and it.distinct > 0.95 * len(it)]
    if unique and not any(it.hint("agreement") for it in unique):
        return []
    others = (it for it in keys if it.hint("key") and not it.hint("agreement") and share(it.filled) > 0.95)
    return [it for it in others if 0.5 * len(it) < it.distinct < len(it)]


def _renews(ids: Profile, profiles: Sequence[Profile]) -> bool:
    """Whether most of its rows begin on the day on which the one before ended. A shop can be a customer too."""
    starts, ends = (best_named((it for it in profiles if it.kind == "date"), role) for role in ("start", "end"))
    if not (starts and ends) or len(pairs := Successions.of(ids, starts[0].values)) < 20:
        return False
    return share(np.abs(starts[0].values[pairs.after] - ends[0].values[pairs.before]) <= 1) > 0.5


def _looks_like_keys(profile: Profile, profiles: Sequence[Profile]) -> bool:
    if profile.kind == "text":
        return profile.share_like(_CODE_LIKE) > 0.9 or (profile.hint("key") > 0 and profile.share_like(" ") < 0.1)
    is_measure = any(profile.hint(role) for role in ("tenure", "entry", "revenue", "count"))
    return profile.is_whole and not is_measure and (profile.hint("key") > 0 or profile is profiles[0])


def _groups_rows(ids: Profile, profiles: Sequence[Profile]) -> bool:
    """Whether the rows of one value share a trait, or follow one another in time, far more often than by chance."""
    pairs = Successions.of(ids)
    if len(pairs) < 20 or ids.distinct < len(ids) / 500:
        return False
    is_log = len(pairs) > 0.3 * len(ids)
    dates = [it for it in profiles if it.kind == "date"]
    for time in [it for it in profiles if it.kind == "date" or (it.kind == "number" and it.hint("tenure"))]:
        ordered = Successions.of(ids, time.values)
        steps = ordered.steps(time.values)
        if time.kind == "number" and 5 < time.distinct < ids.distinct / 2 and pairs.changes(time) < 0.1:
            return True  # lines that repeat their customer's tenure
        if len(steps) >= 20 and is_log and _share_even(steps) > 0.5:
            return True
        for end in (it for it in dates if it is not time and share(it.values > time.values, it.filled) > 0.9):
            if share(end.values[ordered.before] <= time.values[ordered.after] + 1) > 0.85:
                return True
    if not dates or not is_log:
        return False
    traits = [it for it in profiles if it is not ids and it.kind != "unusable" and 1 < it.distinct < ids.distinct]
    is_only_key = sum(_looks_like_keys(it, profiles) and it.distinct < 0.8 * len(it) for it in profiles) == 1
    return (is_only_key and len(dates) == 1) or any(pairs.changes(it) < 0.01 for it in traits)
