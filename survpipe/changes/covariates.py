"""How the mix of customers shifted, and which levels came and went."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats, Ints
from survpipe.base.errors import NotEstimable
from survpipe.changes.pairing import Pairing, common_codes, same_column
from survpipe.changes.verdicts import ROUNDING, with_verdicts
from survpipe.config.schema import Config
from survpipe.data.customers import Customers
from survpipe.stats.curves.paired import Noise, noise_of, shares_with_noise


def covariate_changes(before: Customers, after: Customers, config: Config, pairing: Pairing) -> pd.DataFrame:
    """Each customer counts once, with the values of the latest row."""
    old_rows, new_rows = (
        _last_rows(before, pairing.previous, pairing.size),
        _last_rows(after, pairing.current, pairing.size),
    )
    names, parts = _columns(after, config), []
    if not names:
        return pd.DataFrame()
    for name in names:
        if name in after.numbers and (earlier := same_column(name, before.numbers)):
            old, new = (
                np.append(before.numbers[earlier], np.nan)[old_rows],
                np.append(after.numbers[name], np.nan)[new_rows],
            )
            shifts, old_gaps, new_gaps = _mean(old, new), np.isnan(old), np.isnan(new)
        elif name in after.labels and (earlier := same_column(name, before.labels)):
            old_codes, new_codes, levels = common_codes(before.labels[earlier], after.labels[name])
            old_codes, new_codes = np.append(old_codes, -1)[old_rows], np.append(new_codes, -1)[new_rows]
            shifts, old_gaps, new_gaps = _shares(old_codes, new_codes, levels), old_codes < 0, new_codes < 0
        else:
            continue
        parts.append(shifts.assign(variable=name))
        gaps = np.where(old_rows < 0, -1, old_gaps), np.where(new_rows < 0, -1, new_gaps)
        if any(flags.max() > 0 for flags in gaps):
            parts.append(_shares(*gaps, ["", ""]).tail(1).assign(variable=name, measure="missing"))
    if not parts:
        raise NotEstimable("The two runs have no covariate or group in common.")
    table = pd.concat(parts, ignore_index=True)
    change, spread = (table["current"] - table["previous"]).to_numpy(), table["spread"].to_numpy()
    table = table.assign(change=change, standardised_difference=change / np.where(spread > 0, spread, np.nan))
    shown = ["variable", "level", "measure", "previous", "current", "change", "standardised_difference"]
    is_same = np.abs(change) <= ROUNDING * spread + 1e-12 * table["current"].abs().to_numpy()
    return with_verdicts(table[shown], table["p_value"].to_numpy(), is_same, pairing.is_known)


def level_changes(before: Customers, after: Customers, config: Config) -> pd.DataFrame:
    return pd.DataFrame(_new_and_vanished(before, after, config), columns=["variable", "level", "change", "rows"])


def _new_and_vanished(before: Customers, after: Customers, config: Config) -> Iterator[tuple[str, str, str, int]]:
    for name in _columns(after, config):
        if name in after.labels and (earlier := same_column(name, before.labels)):
            *codes, levels = common_codes(before.labels[earlier], after.labels[name])
            old, new = (np.bincount(each + 1, minlength=len(levels) + 1)[1:] for each in codes)
            for change, rows in (("new", new * (old == 0)), ("vanished", old * (new == 0))):
                yield from ((name, levels[place], change, rows[place]) for place in np.flatnonzero(rows))


def _columns(customers: Customers, config: Config) -> list[str]:
    """Not the cluster, whose levels may be ids."""
    modelled = [*config.model.covariates, *config.model.strata] if config.model else []
    names = [*modelled, *customers.facts.groups, *filter(None, [config.segments])]
    return [name for name in dict.fromkeys(names) if name != config.data.id]


def _last_rows(customers: Customers, unit: Ints, units: int) -> Ints:
    """By customer: the end of the history, or the newest subscription, an active one first; -1 if absent."""
    rows = np.full(units, -1)
    order = np.arange(len(customers))
    if customers.facts.repeats == "history":
        order = np.flatnonzero(customers.is_latest())
    elif customers.facts.repeats == "subscriptions":
        began = -customers.duration if customers.start_date is None else customers.start_date
        order = np.lexsort((began, ~customers.event))
    np.maximum.at(rows, unit[order], np.arange(len(order)))
    return np.append(order, -1)[rows]


def _mean(old: Floats, new: Floats) -> pd.DataFrame:
    def described(values: Floats) -> tuple[float, float, Floats]:
        known = ~np.isnan(values)
        count = np.count_nonzero(known) or np.nan
        mean = values[known].sum() / count
        influence = np.where(known, (values - mean) / count, 0.0)
        return mean, np.square(influence).sum() * count, influence

    (previous, old_variance, before), (current, new_variance, after) = described(old), described(new)
    p_value = Noise.stack([noise_of(after - before, after)]).p_value(np.array([current - previous]))
    columns = {"previous": previous, "current": current, "spread": np.sqrt((old_variance + new_variance) / 2)}
    return pd.DataFrame({"level": "", "measure": "mean", **columns, "p_value": p_value})


def _shares(old: Ints, new: Ints, levels: list[str]) -> pd.DataFrame:
    previous, current, noise = shares_with_noise(old, new, len(levels))
    spread = np.sqrt((previous * (1 - previous) + current * (1 - current)) / 2)
    columns = {"previous": previous, "current": current, "spread": spread, "p_value": noise.p_value(current - previous)}
    return pd.DataFrame({"level": levels, "measure": "share", **columns})
