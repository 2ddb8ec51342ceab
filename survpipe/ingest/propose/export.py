"""An opened export: its columns, how it is written, and how a config would read it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from survpipe.base.errors import Refusal
from survpipe.config.rules import conflicts, mentions
from survpipe.config.schema import Config
from survpipe.config.source import Data
from survpipe.ingest.formats.date_parts import with_dates
from survpipe.ingest.formats.delimited import DelimitedFile
from survpipe.ingest.formats.header import locate
from survpipe.ingest.formats.source import Source, open_source
from survpipe.ingest.formats.workbook import Workbook
from survpipe.ingest.histories.assembly import read_histories
from survpipe.ingest.problems import Problems, about, quoted
from survpipe.ingest.propose.draft import Draft
from survpipe.ingest.propose.profile import Profile, profile_columns
from survpipe.ingest.propose.sample import Sample, sampled
from survpipe.ingest.propose.sheets import unpivoted
from survpipe.ingest.propose.vocabulary import hint, meaning
from survpipe.ingest.propose.years import dates_in_parts
from survpipe.ingest.reader import Reading, read_source

_ORDERS = {"dmy": ("day first", "%d/%m/%Y"), "mdy": ("month first", "%m/%d/%Y"), "ymd": ("year first", "%y/%m/%d")}


@dataclass(frozen=True)
class Export:
    path: Path
    source: Source
    examined: Source  # the source, or a sample of it
    profiles: list[Profile]
    one_in: int  # of the customers are examined
    ends_elsewhere: dict[str, str] = field(default_factory=dict)  # a day of leaving in another sheet, by its columns
    _trials: dict[str, Reading | Refusal] = field(default_factory=dict)

    @classmethod
    def of(cls, path: Path, sheet: str | None = None) -> Self:
        with about(path):
            source = open_source(path, Data.model_validate({"sheet": sheet}), ())
            examined = sampled(unpivoted(source))
            one_in, profiles = examined.one_in if isinstance(examined, Sample) else 1, profile_columns(examined)
            if dates := dates_in_parts(profiles):
                profiles = profile_columns(examined := with_dates(examined, dates))
            return cls(path, source, examined, profiles, one_in)

    def trial(self, data: dict[str, Any], **sections: Any) -> Reading | Refusal:
        if (key := repr((data, sections))) not in self._trials:
            config = Config.model_validate({"data": data, **sections})
            try:
                if problems := conflicts(config):
                    raise Refusal(*problems)
                self._trials[key] = read_source(config, self.examined)
            except Refusal as refusal:
                self._trials[key] = refusal
        return self._trials[key]

    def unusable(self, data: dict[str, Any]) -> pd.Series:
        """Why these keys cannot use each row, whatever else the reader objects to. Blank for a usable one."""
        config = Config.model_validate({"data": data | {"max_excluded": 1}})
        positions = locate(self.examined.names, mentions(config), Problems())
        tally = read_histories(self.examined, positions, config, Problems()).tally
        faults = tally.excluded[tally.excluded["reason"].isin([it.reason for it in tally.reasons if it.is_fault])]
        return faults.groupby("row")["reason"].first().reindex(range(1, len(self.profiles[0]) + 1))

    def describe(self, draft: Draft) -> None:
        # An absolute path works wherever the config is saved, which is not known here.
        draft.set("path", str(self.path.absolute()), "It may also be relative to this file.")
        if isinstance(self.source, Workbook) and self.source.has_other_sheets:
            draft.set("sheet", self.source.sheet, "The largest sheet that shows who left.")
            draft.ends_elsewhere = self.ends_elsewhere
        if isinstance(self.source, DelimitedFile) and not self.source.encoding.startswith("utf-8"):
            words = ", ".join(self._telling_words()[:5])
            why = f"Not UTF-8. If these look wrong, save the file as UTF-8, or name its encoding: {words}."
            draft.set("encoding", self.source.encoding, why)

    def _telling_words(self) -> list[str]:
        texts = [profile.name for profile in self.profiles]
        for profile in self.profiles:
            if profile.kind != "unusable":
                texts += [text for text in profile.column.distinct[:5000].to_pylist() if not text.isascii()][:2]
        return [quoted(text) for text in sorted(texts, key=str.isascii)]

    def dated(self, order: str) -> list[Profile]:
        return [profile.in_order(order) if profile.kind == "date" else profile for profile in self.profiles]


def likely_orders(profiles: Sequence[Profile]) -> list[str]:
    """The orders of day, month and year that fit the dates best: several, if the dates read differently in each."""
    columns = [it.readings for it in profiles if it.readings and not it.month_format]
    # The start and the end decide first, since a birthday may come from a system that writes dates otherwise.
    main = [it for it in columns if any(hint(it.column.name, role) for role in ("start", "end"))]
    unread = {order: [sum(it.unread(order).sum() for it in some) for some in (main, columns)] for order in _ORDERS}
    days = {
        order: np.concatenate([np.array([], "datetime64[D]"), *(it.by_order[order][~it.fixed] for it in columns)])
        for order in _ORDERS
        if unread[order] == min(unread.values())
    }
    days = {order: it[~np.isnat(it)] for order, it in days.items()}
    first = next(iter(days))
    # Days taken for years scatter over decades.
    if "ymd" in days and len(days[first]) and np.ptp(days["ymd"]) > np.ptp(days[first]):
        del days["ymd"]
    return [order for order in days if order == first or not np.array_equal(days[order], days[first])]


def settle_order(draft: Draft, profiles: Sequence[Profile], orders: Sequence[str]) -> str:
    """For dates that read in several ways."""
    readings = next(it.readings for it in profiles if it.readings and (it.readings.filled & ~it.readings.fixed).any())
    unclear = readings.filled & ~readings.fixed
    days = {order: readings.by_order[order][unclear] for order in orders}
    if len(firsts := [it for it in orders if (days[it] == days[it].astype("datetime64[M]")).all()]) == 1:
        order, why = firsts[0], "Read like this, each date is the first of a month."
    else:
        place = int(np.argmax(days[orders[0]] != days[orders[1]]))
        example = quoted(readings.column.distinct.filter(unclear)[place].as_py())
        answers = {f"{days[it][place]}, {_ORDERS[it][0]}": it for it in orders}
        order = draft.ask("date_format", f"Which day is {example} in column {quoted(readings.column.name)}?", answers)
        why = "Every date reads in more than one order."
    draft.set("date_format", _ORDERS[order][1], why)
    return order


def settle_writing(draft: Draft, profiles: Sequence[Profile], order: str) -> None:
    """The keys that the dates in use need: a pattern, and the words that stand for no date."""
    used = [it for it in profiles if it.readings and it.name in draft.columns()]
    if len(formats := {it.month_format for it in used} - {None}) == 1:
        draft.set("date_format", formats.pop(), "Months without a day, which count as the first.")
    elif order != "ymd" and len(likely_orders(used)) > 1 and "date_format" not in draft.data:
        draft.set("date_format", _ORDERS[order][1], "The order that the file's other dates have.")
    for profile in used:
        assert profile.readings is not None
        words = profile.readings.column.distinct.filter(profile.readings.unreadable).to_pylist()
        if profile.name == draft.keys.get("start_date") or (words and "event" in draft.keys):
            is_safe = len(words) <= 20  # a row that needs the date is then unusable, and counted
        else:
            is_safe = len(words) <= 3 and not any(meaning(it, "unknown") or re.search(r"\d", it) for it in words)
        if words and is_safe:
            draft.add("missing", words, f"Written in place of a date in column {quoted(profile.name)}.")
