"""A plan or a contract on which everyone has left. It was either a real risk, or filled in on leaving."""

from collections.abc import Sequence

import numpy as np

from survpipe.data.customers import Customers
from survpipe.ingest.problems import quoted
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.hindsight import doubt_by_looks, is_agreed
from survpipe.ingest.propose.profile import Profile
from survpipe.ingest.propose.vocabulary import meaning

_FEWEST = 30
_MANY, _ALL = 0.25, 0.95  # of the churns


def trusted_although_doomed(draft: Draft, dropped: Sequence[Profile], customers: Customers) -> list[str]:
    """Without such a column, the active get the risk of a level that none of them has. So it is asked about."""
    agreed = (it for it in dropped if it.name in customers.labels and is_agreed(it) and not doubt_by_looks(it))
    signs = {it.name: sign for it in agreed if (sign := _sign_in(it.name, customers))}
    if not signs:
        return []
    text = f"Everyone has left among {', and among '.join(signs.values())}. When was that recorded?"
    answers = {"while they were customers: keep it in the model": True, "on leaving: leave it out": False}
    return list(signs) if draft.ask("trusted", text, answers) else []


def _sign_in(name: str, customers: Customers) -> str | None:
    """A level that nearly all leavers have, or that means paying nothing, is plainly set on leaving."""
    last = customers.is_latest()
    labels, event = customers.labels[name][last], customers.event[last]
    for level in labels.categories:
        left = event[np.asarray(labels == level)]
        is_large = max(_FEWEST, _MANY * event.sum()) <= len(left) < _ALL * event.sum()
        if is_large and left.all() and not meaning(level, "free", "unknown"):
            return f"the {len(left):,} with {quoted(level)} in {quoted(name)}"
    return None
