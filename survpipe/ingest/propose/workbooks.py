"""Which sheet of a workbook holds the customers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from survpipe.base.errors import Refusal
from survpipe.data.units import days_in
from survpipe.ingest.formats.workbook import Workbook
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.export import Export
from survpipe.ingest.propose.reasoning import reason
from survpipe.ingest.propose.vocabulary import hint

_MOST_TRIED = 8
_BRIEF = 14  # days
_BEST = (True, True, True)


def best_sheet(largest: Export) -> Export:
    """The largest that says who left. That of usage or of tickets is often larger still."""
    if not isinstance(largest.source, Workbook) or not largest.source.smaller_sheets:
        return largest
    best, merit = largest, _merit(largest, reason(largest, []))
    has_customers, sheets = merit[0], [largest]
    for sheet in largest.source.smaller_sheets[:_MOST_TRIED]:
        if merit == _BEST:
            break
        with suppress(Refusal):  # a dashboard, or notes
            draft = reason(other := Export.of(largest.path, sheet), [])
            sheets.append(other)
            # Staff and promotions start and end too.
            is_related = draft.keys.get("id") in largest.source.names or hint(sheet.removesuffix("s"), "belonging")
            if (is_related or not has_customers) and (its := _merit(other, draft)) > merit:
                best, merit = other, its
    return replace(best, ends_elsewhere=_ends_in([it for it in sheets if it is not best]))


def _ends_in(sheets: Sequence[Export]) -> dict[str, str]:
    ends = ((sheet, it) for sheet in sheets for it in sheet.profiles if it.kind == "date" and it.hint("end") > 1)
    return {name: end.name for sheet, end in ends for name in sheet.source.names}


def _merit(export: Export, draft: Draft) -> tuple[bool, bool, bool]:
    if not draft.is_readable or any(it.key in ("duration", "end_date") for it in draft.questions):
        return False, False, False
    if "end_date" in draft.keys and _are_brief(export, draft):
        return False, False, False
    return True, "event" in draft.keys or "end_date" in draft.keys, draft.keys.get("rows") != "activity"


def _are_brief(export: Export, draft: Draft) -> bool:
    """Tickets and orders are closed within days."""
    if isinstance(reading := export.trial(draft.keys), Refusal):
        return False
    customers = reading.customers
    return bool(np.median(customers.duration[customers.event]) * days_in(customers.facts.time_unit) < _BRIEF)
