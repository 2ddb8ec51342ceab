"""Puts the guesses together, and tries them on the export with the same reader that a run uses."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from survpipe.base.errors import Refusal
from survpipe.config.rules import ROLES, conflicts
from survpipe.config.schema import Config
from survpipe.config.source import Data
from survpipe.ingest.formats.source import Source, open_source
from survpipe.ingest.formats.workbook import Workbook
from survpipe.ingest.limits import MAX_MODEL_CELLS
from survpipe.ingest.problems import about
from survpipe.ingest.propose.covariates import add_model, is_code, unfit_for_model
from survpipe.ingest.propose.draft import Draft, Setting, chosen
from survpipe.ingest.propose.profile import Profile, profile_columns
from survpipe.ingest.propose.roles import guess_id, guess_outcomes, guess_revenue
from survpipe.ingest.reader import Reading, read_source

_MAX_TRIED_TERMS = 1_000


def propose_config(path: Path) -> str:
    """A commented config. Where the columns do not make a role plain, its key is left empty under the candidates."""
    with about(path):
        source = open_source(path, Data.model_validate({}), ())
        profiles = profile_columns(source)
    # An absolute path works wherever the config is saved, which is not known here.
    where = [Setting("path", str(path.absolute()), "It may also be relative to this file.")]
    if isinstance(source, Workbook) and source.has_other_sheets:
        where.append(Setting("sheet", source.sheet, "The largest sheet."))
    drafts = [
        Draft(data=[*where, guess_id(profiles), *outcome, *guess_revenue(profiles), *_missing_words(profiles, outcome)])
        for outcome in guess_outcomes(profiles)
    ]
    for draft in drafts:
        with suppress(Refusal):
            return _completed(draft, profiles, source).as_yaml()
    return _unfinished(drafts[0], profiles, source).as_yaml()


def _missing_words(profiles: Sequence[Profile], outcome: list[Setting]) -> list[Setting]:
    columns = (profile.column for profile in profiles if profile.kind == "text")
    words = {word for it in columns for word in it.distinct.filter(it.is_null_word(it.distinct)).to_pylist()}
    why = "These texts count as levels. Take up this line if they mean that the value is unknown."
    return [Setting("missing", sorted(words), why, offered=True)] if words and "missing" not in chosen(outcome) else []


def _candidates(draft: Draft, profiles: Sequence[Profile]) -> list[Profile]:
    """Also records why the other columns are left out."""
    taken = {name for key, name in chosen(draft.data).items() if key in ROLES}
    free = [profile for profile in profiles if profile.name not in taken]
    draft.left_out = {profile.name: why for profile in free if (why := unfit_for_model(profile))}
    room = min(_MAX_TRIED_TERMS, MAX_MODEL_CELLS // len(profiles[0].column)) if profiles else 0
    for profile in (profile for profile in free if profile.name not in draft.left_out):
        room -= profile.distinct if profile.kind == "text" or is_code(profile) else 1
        if room < 0:
            draft.left_out[profile.name] = "not examined, since the columns before it are enough for a first model"
    return [profile for profile in free if profile.name not in draft.left_out]


def _trial(draft: Draft, candidates: Sequence[Profile], source: Source, **changes: object) -> Reading:
    """Every candidate is trusted, so that the leak check reports its evidence and does not refuse."""
    names = [profile.name for profile in candidates]
    model = {"covariates": names, "trusted": names, "categorical": [it.name for it in candidates if is_code(it)]}
    config = Config.model_validate({"data": chosen(draft.data) | changes, "model": model if names else None})
    if problems := conflicts(config):
        raise Refusal(*problems)
    return read_source(config, source)


def _completed(draft: Draft, profiles: Sequence[Profile], source: Source, **changes: object) -> Draft:
    candidates = _candidates(draft, profiles)
    reading = _trial(draft, candidates, source, **changes)
    leaks = {row.variable: row.leak_text for row in reading.tables["data_columns"].itertuples() if row.leak_text}
    draft.left_out |= {name: f"a leak. It {evidence}" for name, evidence in leaks.items()}
    if chosen(draft.data).get("revenue") in leaks:
        draft.data = [setting for setting in draft.data if not setting.key.startswith("revenue")]
    customers = reading.customers
    draft.notes = [
        f"Proposed by `survpipe init` from {len(customers):,} usable rows with {customers.event.sum():,} events. "
        "Read each guess, then try `survpipe check` or `survpipe run` on this file."
    ]
    if customers.facts.repeats == "subscriptions":
        draft.notes.append(
            "Rows with the same id count as separate subscriptions. If they are snapshots of one customer, such as "
            "one for each month, export only the latest, or set data.entry to the tenure at which each row begins."
        )
    draft.top = [Setting("horizons", customers.facts.horizons, "Round times that a tenth of the customers reach.")]
    add_model(draft, [profile for profile in candidates if profile.name not in leaks], customers)
    return draft


def _unfinished(draft: Draft, profiles: Sequence[Profile], source: Source) -> Draft:
    """As much as can be proposed for an export that needs a choice or a correction."""
    candidates = _candidates(draft, profiles)
    notes = ["Proposed by `survpipe init`. It does not run yet: fill in each key under CHOOSE."]
    if all(setting.value is not None for setting in draft.data):
        try:
            _trial(draft, candidates, source)
        except Refusal as refusal:
            notes = ["Proposed by `survpipe init`. It does not run yet:", *str(refusal).splitlines()]
    try:
        _completed(draft, profiles, source, max_excluded=1)
    except Refusal:
        if candidates:
            why = "Candidates, not yet checked for leaks. Remove the columns chosen above."
            draft.top = [Setting("model", {"covariates": [it.name for it in candidates]}, why, offered=True)]
    draft.notes = notes
    return draft
