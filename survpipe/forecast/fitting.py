"""From customers and a config to the forecaster that the run uses, and the trials that chose it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from survpipe.base.errors import NotEstimable
from survpipe.config.rules import trusted_columns
from survpipe.config.schema import Config
from survpipe.data.customers import Customers
from survpipe.data.rewind import observed
from survpipe.data.side_tables import SideTable
from survpipe.forecast import trials
from survpipe.forecast.after_silence import given_silence
from survpipe.forecast.choice import chosen_method, widening
from survpipe.forecast.cox.forecaster import CoxForecaster
from survpipe.forecast.flexible.cause_shares import CauseShares
from survpipe.forecast.flexible.forecaster import FlexibleForecaster
from survpipe.forecast.flexible.learning import learn, trailing
from survpipe.forecast.flexible.pieces import Period
from survpipe.forecast.flexible.running_out import level_from, levelled
from survpipe.forecast.flexible.training import Training
from survpipe.forecast.interface import Forecaster
from survpipe.forecast.trials import Trial
from survpipe.ingest.checks.leaks import find_leaks
from survpipe.model.causes import pooled_causes
from survpipe.model.estimation import fit_model
from survpipe.model.fitted import FittedModel
from survpipe.model.spells import without_price_changes


def fit_forecaster(
    customers: Customers, config: Config, model: FittedModel | None, tables: Sequence[SideTable] = ()
) -> tuple[Forecaster, list[Trial]]:
    """`model` is the Cox model of these customers, if there is one."""
    if len(customers) > trials.MOST_ROWS:
        # Samples are of so many rows, and no forecaster reads the revenue.
        customers = without_price_changes(customers)
    entrants = Entrants(customers, config, model, tables)
    some, horizon = trials.sampled(customers, config.seed), customers.facts.forecast_horizon
    level = None if config.forecast.method == "cox" else level_from(customers)
    if customers.start_date is None:
        tried = list(trials.cross_validation(some, horizon, config.seed, entrants.refitted, entrants.prepared, level))
    else:
        period = Period.of(customers, config.data.time_unit)
        tried = list(trials.backtests(some, horizon, period, entrants.refitted, entrants.prepared))
    usual: Forecaster
    if level:
        usual = levelled(entrants.flexible, level)
    else:
        usual = entrants.cox if config.forecast.method == "cox" else entrants.best(tried)
    forecaster = given_silence(usual, customers, config.seed)
    causes = None
    if customers.cause is not None and (names := tuple(pooled_causes(observed(customers)).categories)):
        causes = CauseShares.learn(entrants.training, names)
    wider = widening([trial for trial in tried if trial.method == forecaster.method])
    return replace(forecaster, widening=wider, causes=causes), tried


@dataclass(frozen=True, eq=False)
class Entrants:
    """The forecasters that a run compares. Each is fitted on all customers only if it is needed."""

    customers: Customers
    config: Config
    model: FittedModel | None
    tables: Sequence[SideTable]

    @cached_property
    def columns(self) -> list[str]:
        """Covariates were checked when they were read. A group or stratum that holds the outcome is only left out."""
        config, model = self.config, self.config.model
        covariates = [*(model.covariates if model else []), *config.forecast.covariates]
        others = [
            name for name in (*(model.strata if model else []), *self.customers.facts.groups) if name not in covariates
        ]
        doubted = [name for name in others if name not in trusted_columns(config)]
        leaks = find_leaks(self.customers, doubted, config.seed) if doubted else {}
        return [name for name in dict.fromkeys(covariates + others) if name not in leaks]

    @cached_property
    def training(self) -> Training:
        return self._training(self.customers)

    @cached_property
    def cox(self) -> CoxForecaster:
        return CoxForecaster.fit(self.customers, self.config, self.model)

    @cached_property
    def flexible(self) -> FlexibleForecaster:
        return learn(self.training, self.customers, self.tables)

    def best(self, tried: Sequence[Trial]) -> Forecaster:
        # The trailing rate is tried without the silences, so with visits it is only a yardstick.
        rivals = ["cox", "trailing"] if self.customers.visits is None else ["cox"]
        flexible, method = self.flexible, chosen_method(tried, rivals)
        if method == "cox":
            active = self.customers.take(self.customers.is_active())
            # Cox knows nothing of ends that have shown themselves, and leaves customers with a blank unscored.
            if not flexible.known_ends and self.cox.extended.model.score(active).usable.all():
                return self.cox
        return trailing(flexible, self.customers, self.config.seed) if method == "trailing" else flexible

    def refitted(self, some: Customers) -> dict[str, Forecaster]:
        """Each forecaster, from these customers alone."""
        # The search is most of the cost, and a sample will not show what all customers do not.
        interactions = len(self.customers) <= trials.MOST_ROWS or self.flexible.trees is not None
        flexible = learn(self._training(some), some, self.tables, interactions=interactions)
        config, model = self.config, None
        if config.model and self.model:
            # Choosing the penalty again would be most of the cost.
            penalty = config.model.penalty and config.model.penalty.model_copy(update={"strength": self.model.strength})
            settings = config.model.model_copy(update={"penalty": penalty})
            with suppress(NotEstimable):
                model = fit_model(observed(some), config.model_copy(update={"model": settings}))
        # Folds have no limits.
        cox = CoxForecaster.fit(some, config, model, coefficient_error=some.start_date is not None)
        fitted: dict[str, Forecaster] = {"flexible": flexible, "cox": cox}
        fitted = {method: given_silence(usual, some, config.seed) for method, usual in fitted.items()}
        return fitted | ({"trailing": trailing(flexible, some, config.seed)} if flexible.calendar else {})

    def prepared(self, forecaster: Forecaster, some: Customers) -> Customers:
        return forecaster.prepared(some, self.tables)

    def _training(self, some: Customers) -> Training:
        config = self.config
        unit, has_terms = config.data.time_unit, config.data.rows != "activity"  # visits tell of no contract
        return Training.of(some, self.columns, trusted_columns(config), unit, config.seed, has_terms=has_terms)
