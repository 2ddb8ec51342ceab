"""Rules that span several config keys. Those that need the data are in `ingest/settings.py`."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from typing import Any

from survpipe.base.errors import suggestion
from survpipe.base.names import folded
from survpipe.config.data_rules import data_conflicts
from survpipe.config.model import Model
from survpipe.config.schema import Config

ROLES = ("id", "duration", "entry", "gone_by", "count", "start_date", "end_date", "date", "event")
"""A column can have only one of these roles. The `DETAILS` may share a column with any other key."""
DETAILS = (
    *("paid_from", "notice_date", "cancel_at_period_end", "period_end", "cause", "subscription"),
    *("revenue", "interval", "interval_count", "quantity", "currency_column"),
)
_ABOUT_COVARIATES = ("categorical", "reference", "per", "splines", "time_varying", "trusted")


def mentions(config: Config) -> Iterator[tuple[str, str]]:
    """Each (key, column) that has to be read from the data, the covariates first."""
    model = config.model
    lists = {
        "model.covariates": model.covariates if model else [],
        "forecast.covariates": config.forecast.covariates,
        "groups": config.groups or [],
        "model.strata": model.strata if model else [],
        "logrank.strata": config.logrank.strata or [],
        "model.cluster": [model.cluster] if model and model.cluster else [],
        "forecast.keep": config.forecast.keep,
        "segments": [config.segments] if config.segments else [],
        "experiment.arm": [config.experiment.arm] if config.experiment else [],
    }
    yield from ((key, name) for key, names in lists.items() for name in names)
    yield from ((f"data.{role}", name) for role in (*ROLES, *DETAILS) if (name := getattr(config.data, role)))
    yield from (("data.ignore", name) for name in config.data.ignore)


def trusted_columns(config: Config) -> list[str]:
    return [*(config.model.trusted if config.model else []), *config.forecast.trusted]


def with_simulated_columns(config: Config) -> Config:
    if (simulate := config.data.simulate) is None:
        return config
    columns = {"id": "customer_id", "duration": "tenure", "event": "churn"}
    if simulate.scenario == "business":
        columns = {"id": "Customer id", "start_date": "Start date", "end_date": "End date"}
    if simulate.scenario == "plan_changes":
        columns["entry"] = "entry"
    return config.with_data(**{role: getattr(config.data, role) or name for role, name in columns.items()})


def with_one_spelling(config: Config) -> Config:
    """Every mention of a column spelt like the first, so that later steps can compare names exactly."""
    spelling = {folded(name): name for _, name in reversed(list(mentions(config)))}

    def respelt(value: Any) -> Any:
        if isinstance(value, str):
            return spelling.get(folded(value), value)
        if isinstance(value, dict):
            renamed = {respelt(name): setting for name, setting in value.items()}
            return renamed if len(renamed) == len(value) else value  # `conflicts` reports the repeat
        return value and type(value)(map(respelt, value))

    def section(part: Any, *keys: str) -> Any:
        return part and part.model_copy(update={key: respelt(getattr(part, key)) for key in keys})

    return config.model_copy(
        update={
            "data": section(config.data, *ROLES, *DETAILS, "ignore"),
            "model": section(config.model, "covariates", "strata", "cluster", "interactions", *_ABOUT_COVARIATES),
            "logrank": section(config.logrank, "strata"),
            "forecast": section(config.forecast, "covariates", "trusted", "keep"),
            "groups": respelt(config.groups),
            "experiment": section(config.experiment, "arm"),
            "segments": respelt(config.segments),
            "profiles": {name: respelt(values) for name, values in config.profiles.items()},
        }
    )


def conflicts(config: Config) -> list[str]:
    problems = [*data_conflicts(config.data), *_roles(config)]
    if config.model:
        problems += _model(config.model)
    if config.model and config.data.gone_by:
        problems.append("model needs exact times of churn, which data.gone_by lacks. Remove model, and use groups.")
    return [*problems, *_profiles(config), *_backtest(config), *_forecast(config), *_experiment(config)]


def _repeats(key: str, names: Any) -> Iterator[str]:
    counts = Counter(map(folded, names))
    for name in {folded(name): name for name in names if counts[folded(name)] > 1}.values():
        yield f"{key} names '{name}' more than once. Keep one."


def _roles(config: Config) -> Iterator[str]:
    keys_of: dict[str, list[str]] = {}
    for key, name in mentions(config):
        keys_of.setdefault(name, []).append(key)
    for name, keys in keys_of.items():
        yield from (f"{key} names '{name}' more than once. Keep one." for key, n in Counter(keys).items() if n > 1)
        roles = [key for key in keys if key.removeprefix("data.") in ROLES]
        if set(roles) == {"data.start_date", "data.date"} and config.data.rows == "subscriptions":
            continue  # bills, each of which replaces the one before
        if len(roles) > 1 and roles != ["data.end_date", "data.event"]:
            yield f"'{name}' cannot be both {' and '.join(roles)}."
        elif len(roles) > 1:
            yield f"'{name}' is data.end_date, and an end date already means churn. Remove data.event."
        for role in {"data.id", "data.duration", "data.gone_by", "data.end_date", "data.event"}.intersection(roles[:1]):
            allowed = {*roles, "forecast.keep", *(key for key in keys if key.startswith("data."))}
            allowed |= {"model.cluster"} if role == "data.id" else set()
            why = "it identifies customers" if role == "data.id" else "it is the outcome"
            for key in dict.fromkeys(key for key in keys if key not in allowed):
                yield f"'{name}' is {role}, so it cannot be in {key}: {why}. Remove it there."


def _model(model: Model) -> Iterator[str]:
    settings = {key: list(getattr(model, key)) for key in _ABOUT_COVARIATES if key != "trusted"}
    for key, names in settings.items():
        yield from _repeats(f"model.{key}", names)
    settings["interactions"] = list(dict.fromkeys(name for pair in model.interactions for name in pair))
    covariates = set(map(folded, model.covariates))
    for key, names in settings.items():
        # Strata are always levels, so calling one categorical is true and harmless.
        allowed = covariates | set(map(folded, model.strata)) if key == "categorical" else covariates
        for name in (name for name in names if folded(name) not in allowed):
            yield f"model.{key} names '{name}', which is not in model.covariates. {suggestion(name, model.covariates)}"
    for name in (name for name in model.strata if name in model.covariates):
        yield f"'{name}' is in model.covariates and model.strata. A stratum has no hazard ratio: keep it in one."
    for key in ("splines", "per"):
        for name in (name for name in settings[key] if name in model.categorical):
            yield f"model.{key} needs a number, but '{name}' is in model.categorical. Remove it from one."
    for pair, count in Counter(tuple(sorted(pair)) for pair in model.interactions).items():
        if pair[0] == pair[1]:
            yield f"model.interactions pairs '{pair[0]}' with itself. For a curved effect, use model.splines."
        elif count > 1:
            yield f"model.interactions pairs '{pair[0]}' and '{pair[1]}' more than once. Keep one."
    if model.penalty and model.cluster:
        yield "model.cluster changes only standard errors, and a model with model.penalty has none. Remove one."


def _profiles(config: Config) -> Iterator[str]:
    if config.model is None:
        if config.profiles:
            yield "profiles need a model to predict from. Add model.covariates, or remove profiles."
        return
    valid = [*config.model.covariates, *config.model.strata]
    known = set(map(folded, valid))
    for profile, values in config.profiles.items():
        yield from _repeats(f"profiles.{profile}", values)
        for name in (name for name in values if folded(name) not in known):
            yield f"profiles.{profile} names '{name}', which is no covariate or stratum. {suggestion(name, valid)}"


def _backtest(config: Config) -> Iterator[str]:
    if config.backtest is None:
        return
    data, earlier = config.data, config.backtest.as_of
    if not data.is_dated:
        yield "backtest needs data.start_date and data.end_date: a duration cannot be wound back to an earlier day."
    elif isinstance(data.as_of, date) and earlier >= data.as_of:
        yield f"backtest.as_of ({earlier}) must lie before data.as_of ({data.as_of})."
    elif data.observed_from and earlier <= data.observed_from:
        yield f"backtest.as_of ({earlier}) must lie after data.observed_from ({data.observed_from})."


def _forecast(config: Config) -> Iterator[str]:
    data, keys = config.data, ("model.covariates", "model.strata", "forecast.covariates", "groups")
    valid = [name for key, name in mentions(config) if key in keys]
    for name in (name for name in trusted_columns(config) if folded(name) not in map(folded, valid)):
        yield f"model.trusted names '{name}', which is not in model.covariates or groups. {suggestion(name, valid)}"
    if config.forecast.rank_by == "revenue" and not data.revenue:
        yield "forecast.rank_by: revenue needs data.revenue. Name that column, or rank by probability."
    if config.events and not (data.is_dated and data.id):
        yield "events needs dates and data.id, to tell what was known of each customer at each time."
    for events in config.events:
        if bool(events.path) == bool(events.sql):
            yield "each table in events takes either path or sql."
        yield from _repeats("a table in events", [events.id, events.date, *events.values])
    for title, count in Counter(events.title for events in config.events).items():
        if count > 1:
            yield f"events has {count} tables called '{title}'. Give each its own name."


def _experiment(config: Config) -> Iterator[str]:
    if config.experiment and not config.data.is_dated:
        yield "experiment needs dated data, to tell who was a customer on experiment.start. Add dates, or remove it."
