"""Who churned. A value is never guessed: 1 and 2, or "Closed", could mean either."""

import re

import numpy as np

from survpipe.base.arrays import Floats
from survpipe.base.errors import Refusal
from survpipe.base.names import NO, NULL_WORDS, YES, event_key, words_of
from survpipe.config.source import Data
from survpipe.ingest.parsing.cells import Column
from survpipe.ingest.problems import quoted

_MAX_VALUES = 200  # a column with more may hold ids, which no message should list
_SAYS_ACTIVE = re.compile(
    r"\b(?<!not )(?:(?:is)?(?:active|aktiv|actif|retained|renewed|stayed|survived|censored|alive|subscribed)"
    r"|(?:not?|non) (?:churn|cancel)\w*)\b"
)


def says_active(name: str) -> bool:
    """Whether "yes" in a column of this name means that the customer stayed."""
    return _SAYS_ACTIVE.search(words_of(name)) is not None


def read_events(column: Column, data: Data) -> tuple[Floats, str]:
    """1 for churned, 0 for active and NaN for missing, with the coding in words."""
    if len(column.distinct) > _MAX_VALUES:
        raise Refusal(f"data.event names '{column.name}', but its {len(column.distinct):,} values are not a status.")
    meaning = dict.fromkeys(map(event_key, ("", *NULL_WORDS, *data.missing)), np.nan)
    meaning |= dict.fromkeys(map(event_key, data.churned or YES), 1.0)
    meaning |= dict.fromkeys(map(event_key, data.active or NO), 0.0)
    texts = column.distinct.to_pylist()
    values = np.array([meaning.get(event_key(text), -1.0) for text in texts], dtype=float)
    if (values < 0).any() and data.rows == "changes":
        raise Refusal(
            f"column '{column.name}' (data.event) holds {column.examples(values < 0, most=6)}, a kind of row that the "
            "config does not know. List it under data.started, data.active or data.churned or, if such a row changes "
            "nothing, under data.ignore."
        )
    if (values < 0).any():
        raise Refusal(
            f"column '{column.name}' (data.event) holds {column.examples(values < 0, most=6)}, which could mean "
            "either outcome. List each of its values under data.churned or data.active, and delete any row of totals."
        )
    if not data.churned and says_active(column.name):
        raise Refusal(
            f"column '{column.name}' (data.event) seems to say who stayed, so its yes may not mean churn. "
            "List each of its values under data.churned or data.active."
        )

    def listed(outcome: float) -> str:
        keys = {event_key(text): text for text, value in sorted(zip(texts, values, strict=True)) if value == outcome}
        return ", ".join(quoted(key) for key in sorted(keys)) or "nothing"

    return column.spread(values, meaning[""]), f"churned: {listed(1)}; active: {listed(0)}"
