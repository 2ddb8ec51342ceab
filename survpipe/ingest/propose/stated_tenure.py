"""A tenure beside the dates may say on which day the active were last seen, or that there is no such day."""

from collections.abc import Sequence

import numpy as np

from survpipe.base.arrays import Floats
from survpipe.data.units import days_in
from survpipe.ingest.propose.as_of import latest_past
from survpipe.ingest.propose.profile import Profile, share
from survpipe.ingest.propose.spans import Span
from survpipe.ingest.propose.tenures import named_tenures

_FEWEST = 20
_OVERRUN, _QUIET = 62, 31  # days


def day_by_tenure(profiles: Sequence[Profile], span: Span) -> float | None:
    """The one day to which a tenure in days runs for the active. A formula may count on to the day of opening."""
    if (found := _last_seen(profiles, span)) is None or found[1] > 1:
        return None
    day = float(np.median(found[0]))
    last = span.end.values[span.end.values <= day].max(initial=latest_past(span.start.values))
    return day if share(np.abs(found[0] - day) <= 1) > 0.95 and day - last <= _QUIET else None


def is_followed_unevenly(profiles: Sequence[Profile], span: Span) -> bool:
    """The ends peter out long after the last start, and the tenures of the active stop on no one day."""
    late = (span.end.values - span.last_start)[span.has_end]
    if (overrun := late.max(initial=0)) <= _OVERRUN or not (found := _last_seen(profiles, span)):
        return False
    first, _, last = np.histogram(late, 3, (0, overrun))[0]
    days, unit = found
    return last < first / 2 and share(np.abs(days - np.median(days)) <= unit + _OVERRUN) < 0.5


def _last_seen(profiles: Sequence[Profile], span: Span) -> tuple[Floats, float] | None:
    """Where the tenure of each active customer ends, and its unit in days, if it fits the dates of those who left."""
    start, lengths = span.start.values, span.end.values - span.start.values
    for tenure in named_tenures(profiles):
        gone, there = (rows & tenure.filled & span.start.filled for rows in (span.has_end, ~span.has_end))
        for unit in map(days_in, ("day", "month", "year")) if min(gone.sum(), there.sum()) >= _FEWEST else ():
            if share(np.abs(lengths - unit * tenure.values) <= unit + 0.02 * lengths, gone) > 0.9:
                return (start + unit * tenure.values)[there], unit
    return None
