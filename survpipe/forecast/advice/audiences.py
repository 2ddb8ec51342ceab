"""The kinds of customer that the data clearly single out, among whom a recommendation chooses."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from survpipe.base.arrays import Bools, Floats
from survpipe.data.customers import Customers
from survpipe.data.tables import Tables
from survpipe.data.wording import number
from survpipe.forecast.advice.drivers import Drivers
from survpipe.stats.curves.logrank import holm

EVIDENCE_BELOW = 0.01
_FEWEST_CHURNERS = 10
_MOST_LEVELS = 20  # of one column


@dataclass(frozen=True, eq=False)
class Audience:
    """Arrays follow the active customers. `excess` is the driver's, where these are a driver's riskier side."""

    members: Bools
    variable: str = ""
    level: str = ""
    p_holm: float = np.nan
    excess: Floats | None = None


def risky_audiences(active: Customers, drivers: Drivers, tables: Tables) -> list[Audience]:
    """The riskier sides of clear drivers, and the levels of groups that lose more than their share."""
    found = {(each.variable, each.level): each for each in _of_drivers(active, drivers)}
    if "logrank_groups" in tables:
        # A group that the model explains by other columns is no place to act.
        explained = drivers.table["variable"][drivers.table["verdict"].isin(["unclear", "borderline"])]
        differing = set(tables.rows("logrank", verdict="clear")["variable"]) - set(explained)
        for each in _of_levels(active, tables["logrank_groups"], drivers):
            if each.variable in differing:
                found.setdefault((each.variable, each.level), each)
    return list(found.values())


def audiences_for_cause(customers: Customers, is_cause: Bools, active: Customers, drivers: Drivers) -> list[Audience]:
    """The levels whose churners go for this cause more often than others do."""
    counts, is_cause = [], is_cause[customers.event]
    for name, labels in customers.labels.items():
        churners = labels[customers.event]
        observed, every = (each.value_counts().to_numpy() for each in (churners[is_cause], churners))
        expected = every * observed.sum() / max(every.sum(), 1)
        counts.append(
            pd.DataFrame({"variable": name, "level": labels.categories, "observed": observed, "expected": expected})
        )
    return list(_of_levels(active, pd.concat(counts, ignore_index=True), drivers)) if counts else []


def _of_levels(active: Customers, counts: pd.DataFrame, drivers: Drivers) -> Iterator[Audience]:
    """Levels with more than expected, by a binomial tail, which unlike the normal holds for small levels."""
    observed, expected = counts["observed"].to_numpy(dtype=float), counts["expected"].to_numpy(dtype=float)
    total = np.maximum(counts.groupby("variable")["observed"].transform("sum").to_numpy(dtype=float), 1)
    tail = special.betainc(np.maximum(observed, 1), total - observed + 1, np.clip(expected / total, 0, 1))
    p_holm = holm(np.where(observed > expected, np.minimum(2 * tail, 1), 1.0))
    clear = counts.assign(p_holm=p_holm, surplus=observed - expected)[
        (p_holm < EVIDENCE_BELOW) & (observed >= _FEWEST_CHURNERS)
    ]
    riskier = dict(zip(drivers.table["variable"], drivers.table["level"], strict=True))
    for row in (
        clear.sort_values("surplus", ascending=False, kind="stable").groupby("variable").head(_MOST_LEVELS).itertuples()
    ):
        excess = drivers.excess.get(row.variable) if riskier.get(row.variable) == row.level else None
        yield Audience(
            np.asarray(active.labels[row.variable] == row.level), row.variable, row.level, row.p_holm, excess
        )


def _of_drivers(active: Customers, drivers: Drivers) -> Iterator[Audience]:
    """The customers at the riskier level, or at or beyond the riskier number."""
    for driver in drivers.table.itertuples():
        if not driver.strong or driver.p_holm >= EVIDENCE_BELOW:
            continue
        if level := driver.level:
            members = np.asarray(active.labels[driver.variable] == level)
        else:
            cells, is_high = active.numbers[driver.variable], driver.value > driver.other_value
            members = cells >= driver.value if is_high else cells <= driver.value
            side = "" if (cells[members] == driver.value).all() else " or more" if is_high else " or less"
            level = number(driver.value, 6) + side
        yield Audience(members, driver.variable, level, driver.p_holm, drivers.excess[driver.variable])
