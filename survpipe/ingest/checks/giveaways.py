"""What the values give away: signs that the config misreads the file. `data.confirmed` lets a true file through."""

from collections.abc import Iterator, Mapping

import pandas as pd

from survpipe.config.source import Data
from survpipe.ingest.checks import giveaways_of_columns as columns
from survpipe.ingest.checks import giveaways_of_dates as dates
from survpipe.ingest.checks import giveaways_of_rows as rows
from survpipe.ingest.formats.source import Source
from survpipe.ingest.histories.result import Histories
from survpipe.ingest.problems import Doubt


def find_doubts(source: Source, histories: Histories, data: Data) -> dict[str, str]:
    """By the check's name: the evidence, and the line that settles it."""
    customers = histories.customers
    sample = columns.Sample.of(source, histories, data)
    if data.is_dated:
        placeholder = dates.placeholder_start(customers, histories.tally, data)
        found = {
            "placeholder_start": placeholder,
            "nobody_active": dates.nobody_active(customers, data),
            "recent_ends": dates.recent_ends(customers, data),
            # A placeholder makes those customers look as if nobody could leave for decades.
            "purged_history": None if placeholder else dates.purged_history(customers, data),
            "contradicting_status": columns.contradicting_status(sample, data),
        }
        if not (found["nobody_active"] or found["recent_ends"]):  # which would be about the same rows
            found["crowded_last_day"] = dates.crowded_last_day(customers, data)
    else:
        found = {
            "totals_row": rows.totals_row(histories, data),
            "repeated_tenures": rows.repeated_tenures(customers, data),
        }
    found["mixed_periods"] = columns.mixed_periods(sample, data)
    found["mixed_currencies"] = columns.mixed_currencies(sample, data)
    return {name: evidence for name, evidence in found.items() if evidence} | histories.doubts


def unconfirmed(doubts: Mapping[str, str], data: Data) -> Iterator[str]:
    for name, evidence in doubts.items():
        if name not in data.confirmed:
            names = ", ".join([*data.confirmed, name])
            text = f"{evidence} If the data is true as it stands, set data.confirmed: [{names}]."
            doubt = evidence if isinstance(evidence, Doubt) else Doubt(evidence)
            yield Doubt(text, name, doubt.is_settled, **doubt.remedies, confirmed=[name])


def confirmed_table(doubts: Mapping[str, str], data: Data) -> pd.DataFrame:
    """The evidence is each doubt's first sentence."""
    names = list(dict.fromkeys(data.confirmed))
    sentences = (doubts.get(name, "").partition(". ")[0].removesuffix(".") for name in names)
    evidence = [text and f"{text[0].upper()}{text[1:]}." for text in sentences]
    return pd.DataFrame({"check": names, "found": list(map(bool, evidence)), "evidence_text": evidence})
