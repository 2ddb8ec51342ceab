"""A table with a customer in each row and a column for each month."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

import numpy as np

from survpipe.base.names import words_of
from survpipe.ingest.formats.delimited import DelimitedFile
from survpipe.ingest.formats.month_columns import AMOUNT, MONTH, MonthColumns
from survpipe.ingest.formats.month_names import months_among
from survpipe.ingest.formats.source import Source
from survpipe.ingest.formats.workbook import Workbook
from survpipe.ingest.propose.as_of import write_as_of
from survpipe.ingest.propose.customers import Successions
from survpipe.ingest.propose.draft import DeadEnd, Draft
from survpipe.ingest.propose.profile import Profile, best_named, iso, share
from survpipe.ingest.propose.vocabulary import hint, period_in

_FEWEST = 5


def unpivoted(source: Source) -> Source:
    """Not where other columns give a tenure or an outcome, beside which the months may be anything."""
    months = months_among(source.names)
    others = [name for at, name in enumerate(source.names) if at not in months]
    if not months or any(hint(name, "tenure") > 1 or hint(name, "left") or hint(name, "end") for name in others):
        return source
    return MonthColumns(source)


def propose_sheet(draft: Draft, profiles: Sequence[Profile], source: Source) -> bool:
    """Whether the file is one."""
    if [it.name for it in profiles[-2:]] != [MONTH, AMOUNT]:
        return False
    *others, month, amount = profiles
    keys = [it for it in others if it.kind == "text" or (it.is_whole and (it.hint("customer") or it.hint("key")))]
    keys = [it for it in keys if share(it.filled) > 0.9 and it.distinct >= 0.3 * np.bincount(month.column.codes).max()]
    if not keys:
        raise DeadEnd("id", "There is a column for each month, but none with a header says whose each row is.")
    ids = max(best_named(keys, "customer") or keys, key=lambda it: it.distinct)
    draft.set("rows", "snapshots", "A column for each month. Whoever has an amount above 0 is a customer at its end.")
    draft.set("id", ids.name, f"{ids.distinct:,} customers.")
    draft.set("date", MONTH)
    pairs = Successions.of(ids, month.values)
    gaps, steps = pairs.steps(month.values), pairs.steps(amount.values)
    header = source.names[min(months_among(source.names))]
    period = period_in(header) or ("year" if _says_arr(draft, source, others) else "month")
    if share(steps == 0, gaps > 0) < 0.3 or share(gaps > 31, gaps > 0) > 0.2 or _has_lumps(month, amount, pairs):
        text = "The months' amounts are not steady, as recurring revenue would be. What does a month without one mean?"
        if draft.ask("rows", text, {"the customer has left": False, "only that nothing was billed or used": True}):
            raise DeadEnd("rows", "Nothing says who left. Export the invoices, the visits or the subscriptions.")
        draft.offer("revenue", AMOUNT, "Take this up if the amounts are recurring revenue.")
    elif (amount.values != 1).any():
        draft.set("revenue", AMOUNT, "The months' cells. Check that they are recurring revenue for this period.")
        draft.set("revenue_per", period)
    if "revenue" not in draft.keys:
        draft.left_out[AMOUNT] = "the months' cells, which show the outcome"
    earlier = (it for it in others if it.kind == "date" and share(it.values <= month.values) > 0.95)
    if signups := best_named(earlier, "start"):
        draft.set("start_date", signups[0].name, "Before each customer's first month.")
    last = _last_month(draft, month, pairs)
    write_as_of(draft, last, float(month.values.min()), "The end of the last month that is on record.")
    if last < month.values.max():
        draft.set("backdated", True, "The later months are left out.")
    return True


def _says_arr(draft: Draft, source: Source, others: Sequence[Profile]) -> bool:
    """In the name of the file, in a title, or in a label that all rows share."""
    labels = [value for it in others if it.distinct == 1 for value in it.levels]
    title = source.title if isinstance(source, DelimitedFile | Workbook) else ""
    words = words_of(" ".join([Path(draft.keys["path"]).stem, title, *labels])).split()
    return "arr" in words and "mrr" not in words


def _has_lumps(month: Profile, amount: Profile, pairs: Successions) -> bool:
    """Large amounts that stand alone, as a year's bill does."""
    is_joined, is_lone = pairs.steps(month.values) <= 31, month.values < month.values.max()
    is_lone[np.r_[pairs.before[is_joined], pairs.after[is_joined]]] = False
    is_large = amount.values > np.quantile(amount.values[~is_lone], 0.9)
    return (is_large & is_lone).sum() >= _FEWEST and share(is_large, is_lone) > 0.4


def _last_month(draft: Draft, month: Profile, pairs: Successions) -> float:
    """Months that have not begun are a plan, and the last one may have been filled in only in part."""
    ends = np.unique(month.values)
    ends = ends[: max(2, np.searchsorted(ends, np.datetime64(date.today()).astype(np.int64)) + 1)]
    stays = np.zeros(len(month), bool)
    stays[pairs.before[pairs.steps(month.values) <= 31]] = True
    gone = [np.count_nonzero(~stays & (month.values == end)) for end in ends[:-1]]
    if len(gone) > 1 and gone[-1] >= 2 * np.max([_FEWEST, *gone[:-1]]):
        text = f"{gone[-1]:,} customers are gone in the month to {iso(ends[-1])}, far more than ever. Is it complete?"
        return float(draft.ask("as_of", text, {"no": ends[-2], "yes": ends[-1]}))
    return float(ends[-1])
