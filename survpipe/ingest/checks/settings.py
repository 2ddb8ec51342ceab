"""The config's settings that only the data can confirm."""

import math
from collections.abc import Iterator

from survpipe.base.errors import Refusal, suggestion
from survpipe.config.model import Model
from survpipe.config.schema import Config
from survpipe.data.customers import Customers
from survpipe.data.synonyms import places_among
from survpipe.ingest.limits import MAX_MODEL_CELLS, MAX_MODEL_TERMS
from survpipe.ingest.problems import printable


def unmet_settings(customers: Customers, config: Config) -> Iterator[str]:
    """Columns that could not be read are skipped, since they have a problem of their own."""
    if config.experiment:
        yield from _unknown_level(customers, "experiment.control", config.experiment.arm, config.experiment.control)
    if (model := config.model) is None:
        return
    for key in ("splines", "per"):
        for name in getattr(model, key):
            if name in customers.labels and name not in customers.numbers:
                yield f"model.{key} needs a number, but column '{name}' holds levels. Remove it from model.{key}."
    for name, level in model.reference.items():
        if name in customers.numbers:
            yield f"model.reference needs levels, but column '{name}' holds numbers. Add it to model.categorical."
        else:
            yield from _unknown_level(customers, "model.reference", name, level)
    for profile, values in config.profiles.items():
        for name, value in values.items():
            if name not in customers.numbers:
                yield from _unknown_level(customers, f"profiles.{profile}", name, value)
            elif not _is_number(value):
                yield f"profiles.{profile} gives '{value}' for '{name}', which takes a plain number such as 12.5."
    longest = customers.duration.max()
    for name, cuts in model.time_varying.items():
        if cuts[-1] >= longest:
            yield (
                f"model.time_varying cuts '{name}' at {cuts[-1]:g}, but follow-up ends at {longest:g} "
                f"{config.data.time_unit}. Choose earlier cuts."
            )


def _unknown_level(customers: Customers, key: str, name: str, level: str) -> Iterator[str]:
    if name in customers.labels and places_among(levels := list(customers.labels[name].categories), [level]) == [-1]:
        advice = suggestion(level, map(printable, levels))
        yield f"{key} gives '{level}' for '{name}', which has no such level. {advice}"


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False


def check_model_size(customers: Customers, model: Model) -> None:
    terms = _terms(customers, model)
    total, largest, rows = sum(terms.values()), max(terms, key=terms.__getitem__), _rows_in_periods(customers, model)
    if total > MAX_MODEL_TERMS:
        cause = f"and the limit is {MAX_MODEL_TERMS:,}"
    elif total * rows > MAX_MODEL_CELLS:
        split = " once they are split into periods" * bool(model.time_varying)
        cause = f"for {rows:,} rows{split}, and the limit is {MAX_MODEL_CELLS:,} cells"
    else:
        return
    source = f" ({terms[largest]:,} from {largest})" * (terms[largest] > 1)
    raise Refusal(
        f"the model has {total:,} terms{source}, {cause}. "
        "Merge levels, drop interactions or cuts, or move a column of many levels to model.strata."
    )


def _rows_in_periods(customers: Customers, model: Model) -> int:
    """Each cut inside a row's follow-up adds a row."""
    entry = -math.inf if customers.entry is None else customers.entry
    cuts = {cut for own in model.time_varying.values() for cut in own}
    return len(customers) + sum(int(((entry < cut) & (cut < customers.duration)).sum()) for cut in cuts)


def _terms(customers: Customers, model: Model) -> dict[str, int]:
    """The number of coefficients for each covariate and interaction."""
    width = {
        name: len(customers.labels[name].categories) - 1
        if name in customers.labels and name not in customers.numbers
        else model.splines.get(name, 1)
        for name in model.covariates
    }
    terms = {f"'{name}'": width[name] * (len(model.time_varying.get(name, ())) + 1) for name in width}
    return terms | {f"'{first}' × '{second}'": width[first] * width[second] for first, second in model.interactions}
