"""A file that says only between which two tenures each customer left."""

from collections.abc import Sequence

import numpy as np

from survpipe.ingest.problems import quoted
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.profile import Profile, share
from survpipe.ingest.propose.statuses import possible_statuses, shown_by, telling
from survpipe.ingest.propose.vocabulary import period_in


def find_last_sighting(draft: Draft, profiles: Sequence[Profile], times: Sequence[Profile]) -> Profile | None:
    """Sets `gone_by`, and returns the duration that goes with it. Without a plain name, it asks."""
    clear = telling(possible_statuses(profiles))
    pairs = [(seen, gone) for gone in times for seen in times if _follows(gone, seen)]
    if clear:
        pairs = [it for it in pairs if it[1].hint("gone_by") and shown_by(clear[0], it[1].filled)]
    if not pairs:
        return None
    seen, gone = max(pairs, key=lambda it: (it[1].hint("gone_by"), it[0].hint("last_seen"), np.nanmean(it[0].values)))
    text = (
        f"{quoted(gone.name)} is blank or above {quoted(seen.name)}. Did customers leave between these two tenures, "
        "with a blank for those who are still there?"
    )
    if gone.hint("gone_by") < 2 and not draft.ask("gone_by", text, {"yes": True, "no": False}):
        return None
    draft.set("duration", seen.name, "The last tenure at which the customer was seen.")
    draft.set("gone_by", gone.name, "Above the duration, and blank for the active. Churn lies between the two.")
    for status in clear:
        draft.left_out[status.profile.name] = "the status, which is the outcome"
    return seen


def _follows(gone: Profile, seen: Profile) -> bool:
    """Blank for some, and for the others a little later on the same scale."""
    if gone is seen or share(seen.filled) < 0.95 or share(gone.filled) > 0.99 or seen.hint("entry"):
        return False
    periods = {period_in(it.name) for it in (gone, seen)} - {None}
    is_time = bool(periods) or any(it.hint("tenure") or it.hint("gone_by") for it in (gone, seen))
    if not is_time or len(periods) > 1 or gone.hint("revenue") or seen.hint("revenue"):
        return False
    ahead = (gone.values - seen.values)[gone.filled & seen.filled]
    is_later = share(ahead >= 0) > 0.98 and share(ahead > 0) > 0.5
    return is_later and bool(np.median(ahead) <= np.nanmax(seen.values) / 2)
