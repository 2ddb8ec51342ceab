"""Dated tables of usage or tickets, for the forecast."""

from collections.abc import Sequence

import pyarrow.compute as pc

from survpipe.base.errors import Refusal
from survpipe.config.reader import OPEN_QUESTION
from survpipe.ingest.parsing.cells import flags
from survpipe.ingest.problems import about
from survpipe.ingest.propose.customers import Successions, is_id_like
from survpipe.ingest.propose.draft import Draft, Setting
from survpipe.ingest.propose.export import Export, likely_orders, settle_order, settle_writing
from survpipe.ingest.propose.profile import Profile, best_named, share


def propose_side_table(draft: Draft, side: Export, main: Export) -> dict[str, Setting]:
    own = Draft()
    side.describe(own)
    with about(side.path):
        ids = next((it for it in main.profiles if it.name == draft.keys.get("id")), None)
        if ids is None or "duration" in draft.keys:
            raise Refusal(f"a side table needs customer ids and dates in {main.path.name}, which has none.")
        key = _find_id(side.profiles, ids, main.one_in)
        orders = likely_orders(side.profiles)
        order = orders[0] if len(orders) == 1 else settle_order(own, side.profiles, orders)
        profiles = side.dated(order)
        day = _find_day(profiles, key)
    own.set("id", key.name)
    own.set("date", day.name)
    settle_writing(own, profiles, order)
    own.data.pop("missing", None)
    for question in own.questions:
        own.set(question.key, f"{OPEN_QUESTION}: {question.text} Write %d/%m/%Y for day first, or %m/%d/%Y.")
    numbers = (it for it in profiles if it.kind == "number" and it.name != key.name and it.distinct > 1)
    own.set("values", [it.name for it in numbers if not is_id_like(it) and not it.hint("code") and not it.hint("left")])
    return own.data


def _find_id(profiles: Sequence[Profile], ids: Profile, one_in: int) -> Profile:
    """The column that holds the most of the export's ids. Small numbers match by chance, so names count too."""
    matches = {
        it: flags(pc.is_in(it.column.distinct, ids.column.distinct))
        for it in profiles
        if it.kind == "text" or it.is_whole
    }
    if not (found := [it for it in matches if share(matches[it]) > 0.3 / one_in]):
        raise Refusal(f"no column holds the customer ids of column '{ids.name}'. Export it with those ids.")
    named = [it for it in found if it.name == ids.name] or best_named(found, "customer")
    return max(named or found, key=lambda it: (it.distinct < len(it), matches[it].sum()))


def _find_day(profiles: Sequence[Profile], key: Profile) -> Profile:
    """A ticket's day is when it was opened, but its numbers may be known only later, so the latest date counts."""
    pairs = Successions.of(key)
    dates = [it for it in profiles if it.kind == "date" and share(it.filled) > 0.9]
    if not (dates := [it for it in dates if pairs.changes(it) > 0.02] or dates):
        raise Refusal("has no date in each row. Join columns that never change to the export itself.")
    return max(dates, key=lambda it: (not it.hint("aside"), it.filled.sum(), it.values[it.filled].mean()))
