"""Puts the reasoning together as a config, and puts each open question with what its answers would mean."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from survpipe.base.errors import Failure, Refusal
from survpipe.config.reader import OPEN_QUESTION
from survpipe.data.customers import Customers
from survpipe.ingest.formats.date_parts import parts_of
from survpipe.ingest.problems import counted
from survpipe.ingest.propose.covariates import propose_model
from survpipe.ingest.propose.draft import Draft, Question, Setting, chosen
from survpipe.ingest.propose.export import Export
from survpipe.ingest.propose.reasoning import reason
from survpipe.ingest.propose.side_tables import propose_side_table
from survpipe.ingest.propose.vocabulary import hint
from survpipe.ingest.propose.workbooks import best_sheet
from survpipe.ingest.propose.writing import as_yaml, block, config_line
from survpipe.stats.curves.kaplan_meier import kaplan_meier

_WAY_BACK = "If one was known at the start, put it back in model.covariates. A leak also needs model.trusted."
_NO_LINES = "(only with --answer)"

Asker = Callable[[str, Sequence[str]], int]
"""Puts a question and its answers to a person, and returns the place of the one that they chose."""


def propose_config(
    path: Path, side_tables: Sequence[Path] = (), answers: Sequence[int] = (), asker: Asker | None = None
) -> str:
    """A commented config. `answers` count from 1. With no `asker`, the other questions stay open in the config."""
    export = best_sheet(Export.of(path))
    given = [answer - 1 for answer in answers]
    draft, sides = reason(export, given), [Export.of(side) for side in side_tables]
    while asker and len(draft.questions) > len(given) and (question := draft.questions[len(given)]).answers:
        given.append(asker(question.text, [it.wording for it in _outcomes(export, draft, len(given))]))
        draft = reason(export, given)
    config = _written(export, draft, sides)  # choosing the model may raise one more question
    if len(given) > (asked := sum(bool(it.answers) for it in draft.questions)):
        raise Failure(f"There are more answers than questions. Give --answer at most {counted(asked, 'time')}.")
    if asker and len(given) < asked:
        given.append(asker(draft.questions[-1].text, draft.questions[-1].answers))
        return _written(export, reason(export, given), sides)
    return config


@dataclass(frozen=True)
class Outcome:
    """What one answer leads to."""

    draft: Draft
    wording: str


def _outcomes(export: Export, draft: Draft, place: int) -> list[Outcome]:
    earlier = [*draft.answers, *[0] * place][:place]
    question = draft.questions[place]
    drafts = [reason(export, [*earlier, choice]) for choice in range(len(question.answers))]
    read = {place: _customers(export, it) for place, it in enumerate(drafts) if it.is_readable}
    # Beside the counts, an answer shows the figures that tell it from the others.
    figures = {place: [_counts(export, it)] for place, it in read.items()}
    for more in (_retained(read), _revenue(read)):
        for place in more if len(set(more.values())) > 1 else ():
            figures[place].append(more[place])
    return [
        Outcome(other, f"{label}: {', '.join(figures[place])}" if place in figures else label)
        for place, (other, label) in enumerate(zip(drafts, question.answers, strict=True))
    ]


def _customers(export: Export, draft: Draft) -> Customers:
    reading = export.trial(draft.keys)
    assert not isinstance(reading, Refusal)
    return reading.customers


def _counts(export: Export, customers: Customers) -> str:
    part = f" among one customer in {export.one_in}" * (export.one_in > 1)
    returns = customers.is_latest().sum() - len(np.unique(customers.customer))
    is_dated = customers.start_date is not None
    ends = f"departures ({returns:,} followed by a return)" if returns and is_dated else "churned"
    return f"{customers.event.sum():,} {ends}, {customers.is_active().sum():,} active{part}"


def _retained(read: Mapping[int, Customers]) -> dict[int, str]:
    """At the horizon where the answers differ most."""
    if not read:
        return {}
    horizons = sorted({horizon for it in read.values() for horizon in it.facts.horizons})
    curves = (kaplan_meier(it.duration, it.event, entry=it.entry).at(horizons).survival for it in read.values())
    shares = np.array(list(curves))
    best = int(np.argmax(np.nan_to_num(np.ptp(shares, axis=0), nan=-1)))
    return {
        place: f"{row[best]:.0%} retained at {it.facts.time_unit[:-1]} {horizons[best]:g}"
        for (place, it), row in zip(read.items(), shares, strict=True)
        if not np.isnan(row[best])
    }


def _revenue(read: Mapping[int, Customers]) -> dict[int, str]:
    paying = {place: it.revenue[it.is_active()] for place, it in read.items() if it.revenue is not None}
    return {place: f"active revenue of {np.nansum(amounts):,.0f}" for place, amounts in paying.items()}


def _written(export: Export, draft: Draft, sides: Sequence[Export]) -> str:
    places = [place for place, it in enumerate(draft.questions) if place >= len(draft.answers) or not it.answers]
    outcomes = {place: _outcomes(export, draft, place) for place in places}
    data, about_data = _with_questions(draft, outcomes), len(draft.questions)
    sections: dict[str, Any] = {}
    if draft.is_readable:
        drafts = [draft, *(it.draft for each in outcomes.values() for it in each)]
        shared = ("interval",) if draft.keys.get("rows") == "payments" else ("interval", "revenue")
        taken = {name for it in drafts for name in it.columns(*shared)}
        # Without its free level, a plan is a covariate like any other.
        taken |= {name for it in drafts for name in it.keys.get("ignore", ()) if not hint(name, "plan")}
        sections = propose_model(draft, export, taken.union(*map(parts_of, taken)))
        if sides:
            sections["events"] = [propose_side_table(draft, side, export) for side in sides]
    if is_model_open := len(draft.questions) > max(about_data, len(draft.answers)):
        model = sections.setdefault("model", {})
        model["trusted"] = Setting(block(list(_lines_about_trust(draft, chosen(model).get("trusted", [])))))
    if places or is_model_open:
        note = f"It does not run until each {OPEN_QUESTION} is settled."
    else:
        counts = _counts(export, _customers(export, draft))
        note = f"It finds {counts}. Compare that with what you know, then try `survpipe run`."
    with_a_role = draft.columns("revenue")  # a price may be a covariate too
    left_out = [f"- {name}: {why}." for name, why in draft.left_out.items() if name not in with_a_role]
    below = ["Left out of the model:", *left_out, _WAY_BACK] if left_out else []
    return as_yaml({"data": data, **sections}, [f"Proposed by `survpipe init`. {note}", *draft.notes], below)


def _with_questions(draft: Draft, outcomes: dict[int, list[Outcome]]) -> dict[str, Setting]:
    """No key is written that depends on an open question. The question stands under the first of them."""
    data = dict(draft.data)
    asked: dict[str, list[str]] = {}
    for place, each in outcomes.items():
        question = draft.questions[place]
        drafts = [it.draft for it in each if it.draft.is_readable]
        keys = list(dict.fromkeys(key for it in drafts for key in it.keys))
        differing = [key for key in keys if any(it.keys.get(key) != drafts[0].keys.get(key) for it in drafts)]
        for key in (*differing, question.key):
            data.pop(key, None)
        asked.setdefault(question.key, []).extend(_lines(question, draft, place, each, differing or [question.key]))
    return data | {key: Setting(block(lines)) for key, lines in asked.items()}


def _lines(
    question: Question, draft: Draft, place: int, outcomes: Sequence[Outcome], keys: Sequence[str]
) -> Iterator[str]:
    yield f"{OPEN_QUESTION}: {' '.join(question.text.split())}"
    for number, outcome in enumerate(outcomes, 1):
        yield f"  {number}. {outcome.wording}"
        later = [it.key for it in outcome.draft.questions[place + 1 :]]
        # An answer that leads to other questions than those shown here cannot be given by its lines alone.
        if later == [it.key for it in draft.questions[place + 1 :]] and outcome.draft.is_readable:
            known = outcome.draft.keys
            lines = [config_line(key, known[key]) for key in keys if key in known and key not in later]
            nothing = "(answer the next question)" if question.key in later else "(no line)"
            yield from (f"       {line}" for line in lines or [nothing])
        elif outcome.draft.is_readable:
            yield f"       {_NO_LINES}"
    if outcomes:
        yield _how_to_answer(draft, place)


def _lines_about_trust(draft: Draft, trusted: list[str]) -> Iterator[str]:
    """The model is that of the first answer."""
    question = draft.questions[-1]
    yield f"{OPEN_QUESTION}: {question.text}"
    yield from (f"  1. {question.answers[0]}", f"       {config_line('trusted', trusted)}")
    yield from (f"  2. {question.answers[1]}", f"       {_NO_LINES}")
    yield _how_to_answer(draft, len(draft.questions) - 1)


def _how_to_answer(draft: Draft, place: int) -> str:
    earlier = [answer + 1 for answer in draft.answers] + ["N"] * (place + 1 - len(draft.answers))
    options = " ".join(f"--answer {answer}" for answer in earlier)
    return f"Put one answer's lines in place of this key, or run `survpipe init` again with {options}."
