"""One short change to the config after which the model passes its checks, if there is one."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from survpipe.base.errors import NotEstimable
from survpipe.config.model import Model, Penalty
from survpipe.config.schema import Config
from survpipe.data.customers import Customers
from survpipe.model.covariates import Categorical
from survpipe.model.cuts import best_cut
from survpipe.model.folds import sample_of
from survpipe.model.form import TEST_DF
from survpipe.model.held_out import Folds, held_out_log_likelihood
from survpipe.model.rows import complete_rows
from survpipe.model.trial import Trial

SEARCH_ROWS, PROOF_ROWS = 20_000, 200_000
MOST_VARIABLES = 4
MOST_NEW_EFFECTS = 6  # coefficients that periods add
_MOST_DF = 8
_CHURNERS_PER_STRATUM = 20
_MOST_TRIALS, _MOST_CELLS = 40, 30_000_000  # for one search; cells are rows x columns, over all trials
_FAULTS_TRIED = 2


@dataclass(frozen=True)
class Mend:
    """`held_out_gain` is the rise in held-out log-likelihood for each churner."""

    settings: Model
    remedies: list[tuple[str, str]]  # variable and remedy
    rows: int
    held_out_gain: float


def find_mend(customers: Customers, config: Config) -> Mend | None:
    """The first candidate that, as a whole, passes both checks, is stable, and does no worse on held-out customers."""
    assert config.model
    proof = sample_of(complete_rows(customers, config.model), PROOF_ROWS, config.seed)
    # A small sample is quick to search, but may be too small to show the fault.
    for rows in sorted({min(SEARCH_ROWS, len(proof)), len(proof)}):
        with suppress(NotEstimable):
            if mend := _search(sample_of(proof, rows, config.seed), proof, config, config.model):
                return mend
    return None


def _search(sample: Customers, proof: Customers, config: Config, configured: Model) -> Mend | None:
    original = Trial.of(sample, config, configured)
    folds = Folds.deal(sample, configured, config.validation.folds, config.seed)

    @cache
    def held_out(trial: Trial) -> float:
        return held_out_log_likelihood(sample, config.model_copy(update={"model": trial.rows.settings}), folds)

    for candidate in _passing(original, config):
        with suppress(NotEstimable):
            settings = _applied(configured, original.rows.settings, candidate.rows.settings)
            gain = (held_out(candidate) - held_out(original)) / sample.event.sum()
            if gain >= 0 and _holds(Trial.of(proof, config, settings), original):
                return Mend(settings, _remedies(configured, settings), len(proof), gain)
    return None


def _holds(trial: Trial, original: Trial) -> bool:
    return trial.is_stable(original) and trial.failures.empty


def _passing(original: Trial, config: Config) -> Iterator[Trial]:
    """A best-first search: it always goes on from the stable model with the least evidence against it."""
    budget = min(_MOST_TRIALS, _MOST_CELLS / (len(original.rows.event) * len(original.fit.coef)))
    seen, waiting = [original.rows.settings], [(0.0, list(_next_steps(original, original, config)))]
    while waiting and len(seen) <= budget:
        waiting.sort(key=lambda each: each[0])
        for settings in (each for each in waiting.pop(0)[1] if each not in seen):
            seen.append(settings)
            with suppress(NotEstimable):
                trial = Trial.of(original.rows.customers, config, settings)
                if _holds(trial, original):
                    yield trial
                elif trial.is_stable(original):
                    evidence = (trial.failures["chi_square"] - trial.failures["df"]).sum()
                    waiting.append((evidence, list(_next_steps(trial, original, config))))


def _next_steps(trial: Trial, original: Trial, config: Config) -> Iterator[Model]:
    """One change further, for the worst faults, while the whole stays short."""
    for settings in _changes(trial, original, config.data.time_unit):
        if len({name for name, _ in _remedies(original.rows.settings, settings)}) <= MOST_VARIABLES:
            yield settings


def _changes(trial: Trial, original: Trial, unit: str) -> Iterator[Model]:
    settings, design = trial.rows.settings, trial.rows.design
    # A bend that the model misses can pass for drift, in that term or in others.
    unbent = [name for name in original.bending["variable"] if name not in settings.splines]
    for name in (unbent if len(trial.drifting) else list(trial.bending["variable"]))[:_FAULTS_TRIED]:
        if (df := settings.splines.get(name, 0) + TEST_DF) <= _MOST_DF:
            yield _changed(settings, {"splines": settings.splines | {name: df}})
    spans = {term.name: (term, span) for term, span in design.spans() if len(term.covariates) == 1}
    added = sum(len(term.levels) * len(term.cuts) for term, _ in spans.values())
    added -= sum(len(term.levels) * len(term.cuts) for term in original.rows.design.terms)
    for name in [name for name in trial.drifting["variable"] if name in spans][:_FAULTS_TRIED]:
        (term, span), covariate = spans[name], design.covariates[name]
        if added + len(term.levels) <= MOST_NEW_EFFECTS and (cut := best_cut(trial.drift, term, span, unit)):
            yield _changed(settings, {"time_varying": settings.time_varying | {name: sorted([*term.cuts, cut])}})
        room = trial.fit.events / (_CHURNERS_PER_STRATUM * len(design.strata))
        if isinstance(covariate, Categorical) and len(covariate.levels) <= room and len(settings.covariates) > 1:
            yield _changed(settings, {"strata": [*settings.strata, name]})


def _applied(configured: Model, tried: Model, mended: Model) -> Model:
    """The configured model with the changes that were made to its unpenalised stand-in."""
    changes: dict[str, Any] = {key: getattr(mended, key) for key in ("strata", "splines", "time_varying")}
    if configured.penalty and mended.time_varying != tried.time_varying:
        # The penalty is weighed against the likelihood for each row, and periods multiply the rows.
        changes["penalty"] = Penalty(l1_ratio=configured.penalty.l1_ratio, strength="cv")
    return _changed(configured, changes)


def _changed(settings: Model, changes: dict[str, Any]) -> Model:
    """Also drops what no longer applies: all that is said of a stratum as a covariate, and a spline's step."""
    settings = settings.model_copy(update=changes)
    strata = set(settings.strata)
    return settings.model_copy(
        update={
            "covariates": [name for name in settings.covariates if name not in strata],
            "time_varying": {name: cuts for name, cuts in settings.time_varying.items() if name not in strata},
            "reference": {name: level for name, level in settings.reference.items() if name not in strata},
            "interactions": [pair for pair in settings.interactions if not strata & set(pair)],
            "trusted": [name for name in settings.trusted if name not in strata],
            "per": {name: step for name, step in settings.per.items() if name not in settings.splines},
        }
    )


def _remedies(before: Model, after: Model) -> list[tuple[str, str]]:
    return [
        *((name, "strata") for name in after.strata if name not in before.strata),
        *((name, "periods") for name, cuts in after.time_varying.items() if cuts != before.time_varying.get(name)),
        *((name, "spline") for name, df in after.splines.items() if df != before.splines.get(name)),
    ]
