"""Guesses which column says who churned, and which of its values mean it."""

import re
from collections.abc import Sequence

import numpy as np

from survpipe.config.source import Data
from survpipe.ingest.parsing.events import NO, YES, event_key, read_events, says_active, words_of
from survpipe.ingest.propose.draft import Setting, chosen, open_choice
from survpipe.ingest.propose.profile import Profile, best_named

LEAVING = r"churn\w*|cancel\w*|attrition|terminat\w+|exit(?:ed)?|left|unsubscribed|deactivat\w+|\w*kündig\w+|résili\w+"
_EVENT = (
    LEAVING,
    r"^(?:event|observed|dead|died|(?:is )?(?:active|aktiv|actif|retained|censored))$",
    r"stat(?:us|ut)$|^state$",
)
# Beside a word for leaving, these name a forecast, a plan or a term of the contract.
_NOT_THE_OUTCOME = r"marital|payment|reason|risk|score|predict\w*|pending|period|request\w*|free|fee|policy|can|will"
_CHURNED = rf"{LEAVING}|attrited|inactive|inaktiv|inactif|not active|closed|lost|ended|expired|former|lapsed|dead"
_ACTIVE = (
    r"active|aktiv|actif|current|stayed|joined|existing|retained|open|live|alive|subscribed|(?:in )?trial\w*|past due"
    r"|non renewing|not? (?:churn|cancel)\w*"
)
_YES = (*YES, "y", "t", "ja", "wahr", "oui", "vrai", "sí", "si")
_NO = (*NO, "n", "f", "nein", "falsch", "non", "faux")
_MAX_STATUSES = 12


def guess_event(profiles: Sequence[Profile], duration: Profile | None) -> list[Setting]:
    statuses = [it for it in profiles if it.kind in ("text", "number") and it.distinct <= _MAX_STATUSES]
    flags = [it for it in statuses if _coding(it) is not None]
    found, why = best_named(flags, _EVENT, lambda it: not it.named(_NOT_THE_OUTCOME)), "Named like the outcome."
    if not found and duration:
        found = [flag for flag in flags if _ends_the_study(flag, duration)]
        why = "Every row without it has the longest duration, as when a study ends."
    codings = [[Setting("event", flag.name, why), *(_coding(flag) or [])] for flag in found]
    outcomes = [_outcome(flag, coding) for flag, coding in zip(found, codings, strict=True)]
    if outcomes and all(np.array_equal(outcomes[0], other, equal_nan=True) for other in outcomes):
        return codings[0]
    if not found and len(named := best_named(statuses, _EVENT, lambda it: not it.named(_NOT_THE_OUTCOME))) == 1:
        values = ", ".join(sorted(named[0].column.distinct.to_pylist()))
        if _is_yes_or_no(named[0]):  # with its lists left empty, it would run as if 1 meant churn
            why = f"CHOOSE {named[0].name}, and if its 1 or yes means active, also list data.churned and data.active."
            return [Setting("event", None, why)]
        return [
            Setting("event", named[0].name, why),
            Setting("churned", None, f"CHOOSE the values that mean churn, as a list. Candidates: {values}."),
            Setting("active", None, "CHOOSE the values that mean still a customer: all of the others."),
        ]
    return [open_choice("event", "the column that says who churned", found or flags or statuses)]


def _outcome(flag: Profile, coding: list[Setting]) -> np.ndarray:
    return read_events(flag.column, Data(**chosen(coding)))[0]


def _ends_the_study(flag: Profile, duration: Profile) -> bool:
    if flag.values is None or duration.values is None:
        return False
    others = duration.values[flag.values == 0]
    return len(others) >= 20 and bool((others == np.nanmax(duration.values)).all())


def _values(profile: Profile) -> dict[str, str]:
    texts = profile.column.distinct
    return {event_key(text): text for text in texts.filter(~profile.column.is_null_word(texts)).to_pylist()}


def _is_yes_or_no(profile: Profile) -> bool:
    return len(values := set(_values(profile))) > 1 and values <= {*YES, *NO}


def _coding(profile: Profile) -> list[Setting] | None:
    """The lists that the column needs, if any. None: its values do not say what they mean."""
    inverted = says_active(profile.name)
    if _is_yes_or_no(profile) and not inverted:
        # In a study, a status of 1 is the event. In a billing system, it is as likely to mean active.
        return None if profile.named(r"\w+ status$") and not profile.named(f"{LEAVING}|event") else []
    lists: dict[bool, list[str]] = {True: [], False: []}
    for key, text in sorted(_values(profile).items()):
        if (word := key.rstrip(".")) in (*_YES, *_NO):
            lists[(word in _YES) != inverted].append(text)
        elif meaning := re.match(rf"(?:(?P<active>{_ACTIVE})|{_CHURNED})\b", words_of(text)):
            lists[not meaning["active"]].append(text)
        else:
            return None
    if lists[True] and not lists[False] and profile.named(LEAVING) and profile.missing_share:
        lists[False].append("")
    if not all(lists.values()):
        return None
    return [
        Setting("churned", lists[True], "The values that seem to mean churn. Check them."),
        Setting("active", lists[False], "The values that seem to mean still a customer."),
    ]
