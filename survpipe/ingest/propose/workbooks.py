"""Which sheet of a workbook holds the customers."""

from contextlib import suppress

from survpipe.base.errors import Refusal
from survpipe.ingest.formats.workbook import Workbook
from survpipe.ingest.propose.export import Export
from survpipe.ingest.propose.reasoning import reason

_MOST_TRIED = 8
_BEST = (True, True, True)


def best_sheet(largest: Export) -> Export:
    """The largest that says who left. That of usage or of tickets is often larger still."""
    if not isinstance(largest.source, Workbook) or not largest.source.smaller_sheets:
        return largest
    best, merit = largest, _merit(largest)
    for sheet in largest.source.smaller_sheets[:_MOST_TRIED]:
        with suppress(Refusal):  # a dashboard, or notes
            if merit != _BEST and (its := _merit(other := Export.of(largest.path, sheet))) > merit:
                best, merit = other, its
    return best


def _merit(export: Export) -> tuple[bool, bool, bool]:
    draft = reason(export, [])
    is_found = draft.is_readable and not any(it.key in ("duration", "end_date") for it in draft.questions)
    says_who_left = "event" in draft.keys or "end_date" in draft.keys
    return is_found, is_found and says_who_left, is_found and draft.keys.get("rows") != "activity"
