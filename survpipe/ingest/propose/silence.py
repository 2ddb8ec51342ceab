"""How long a silence in a log of visits means that the customer has left."""

import numpy as np

from survpipe.base.arrays import Floats
from survpipe.ingest.propose.customers import Successions
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.profile import Profile

_SILENCES = (7, 14, 30, 45, 60, 90, 120, 180, 270, 365, 545, 730)
_LONGEST_UNASKED = 365
_MOST_RETURNS = 1 / 3  # of the departures
_FEWEST_DEPARTURES = 10  # for a report that says anything


def settle_silence(draft: Draft, ids: Profile, day: Profile, pairs: Successions) -> None:
    """Few gaps may be longer, and few departures may be followed by a return, as many are where visits are many."""
    gaps, last = pairs.steps(day.values), np.full(len(ids.column.distinct) + 1, np.nan)
    np.fmax.at(last, ids.column.codes, day.values)
    gaps, quiet = gaps[gaps > 0], np.nanmax(last) - last[:-1]
    silence = next((days for days in _SILENCES if days <= _LONGEST_UNASKED and _is_final(days, gaps, quiet)), np.inf)
    longer = np.count_nonzero(gaps > silence)
    why = f"A longer silence is churn. Gaps between visits that are longer: {longer:,} of {len(gaps):,}."
    longest = min(np.ptp(day.values[day.filled]) / 2, np.nanmax(quiet, initial=0) - 1)
    if silence > longest:
        possible, every = [days for days in reversed(_SILENCES) if days <= longest], np.r_[gaps, quiet]
        telling = [days for days in possible if np.count_nonzero(every > days) >= _FEWEST_DEPARTURES]
        answers = {f"{days} days": days for days in (telling or possible or [1])[:4]}
        text = "The log shows no silence after which customers stay away. How long a silence counts as churn?"
        silence, why = draft.ask("grace_days", text, answers), "A longer silence is churn."
    draft.set("grace_days", silence, why)


def _is_final(days: int, gaps: Floats, quiet: Floats) -> bool:
    returns, still_gone = np.count_nonzero(gaps > days), np.count_nonzero(quiet > days)
    return bool(returns <= 0.05 * len(gaps) and returns <= _MOST_RETURNS * (returns + still_gone))
