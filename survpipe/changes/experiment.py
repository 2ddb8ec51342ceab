"""What a campaign did: each arm's churn against the control's, from one starting day."""

from dataclasses import replace

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats
from survpipe.base.errors import NotEstimable
from survpipe.base.names import folded
from survpipe.changes.outcomes import FollowUp
from survpipe.config.monitoring import Experiment
from survpipe.data.customers import FEWEST_FOR_REVENUE, Customers
from survpipe.data.rewind import observed, rewound
from survpipe.data.units import tenure_between
from survpipe.model.verdicts import with_verdicts
from survpipe.stats.core.distributions import Z_95, normal_p_value


def experiment_table(customers: Customers, settings: Experiment) -> pd.DataFrame:
    """For the customers who were active on the starting day and have an arm."""
    # The clock starts anew, so one whose tenure is unknown takes part too.
    customers, start = observed(replace(customers, older_than_log=None)), np.datetime64(settings.start)
    if not start < (until := np.datetime64(str(customers.facts.as_of))):
        raise NotEstimable("No churn since the experiment began can be seen yet.")
    then = rewound(customers, start)
    # Those who are lapsing here never paid again, so they had left before the start.
    then = then.take(then.is_active() if then.lapsing is None else then.is_active() & ~then.lapsing)
    latest = customers.take(customers.is_latest())
    latest = latest.take(pd.Index(latest.spells()).get_indexer(then.spells()))
    # An arm that was written down after the starting day is on a later row of the spell.
    arm = pd.Series(then.labels[settings.arm]).fillna(pd.Series(latest.labels[settings.arm])).array
    unit = customers.facts.time_unit
    seen = FollowUp(tenure_between(start, latest.date_at(latest.duration), unit), latest.event)
    control = next((level for level in arm.categories if folded(level) == folded(settings.control)), settings.control)
    return compare_arms(arm, control, seen, float(tenure_between(start, until, unit)), then.revenue)


def compare_arms(
    arm: pd.Categorical, control: str, seen: FollowUp, elapsed: float, revenue: Floats | None
) -> pd.DataFrame:
    """The control comes first. `revenue_saved` is the recurring revenue that the arm still has, and would have lost."""
    members = {level: rows for level in arm.categories if (rows := (arm == level) & seen.is_found).any()}
    if control not in members or len(members) < 2:
        raise NotEstimable("It takes a control and one other arm, each with customers who were active at the start.")
    members = {control: members[control]} | members
    share, size = np.array([seen.take(rows).share_churned(elapsed) for rows in members.values()]).T
    customers = np.array([rows.sum() for rows in members.values()])
    difference, lower, upper, p_value = (
        np.r_[np.nan, values] for values in _against(share[1:], size[1:], share[0], size[0])
    )
    table = pd.DataFrame(
        {
            "arm": list(members),
            "customers": customers,
            "churn_probability": share,
            "difference": difference,
            "lower": lower,
            "upper": upper,
            "p_value": p_value,
        }
    )
    if revenue is not None:
        paid = np.array([np.nansum(revenue[rows]) for rows in members.values()])
        table["revenue_saved"] = np.where(customers >= FEWEST_FOR_REVENUE, -difference * paid, np.nan)
    return with_verdicts(table).assign(elapsed=elapsed)


def _against(share: Floats, size: Floats, control: float, control_size: float) -> tuple[Floats, Floats, Floats, Floats]:
    """Newcombe's (1998) limits and the pooled score test, which hold with few churners where Wald's do not."""
    size, control_size = np.where(size > 0, size, np.nan), control_size or np.nan
    (low, high), (control_low, control_high) = _wilson(share, size), _wilson(np.array(control), np.array(control_size))
    difference, pooled = share - control, (share * size + control * control_size) / (size + control_size)
    error = np.sqrt(pooled * (1 - pooled) * (1 / size + 1 / control_size))
    return (
        difference,
        difference - np.hypot(share - low, control_high - control),
        difference + np.hypot(high - share, control - control_low),
        normal_p_value(difference / np.where(error > 0, error, np.inf)),
    )


def _wilson(share: Floats, size: Floats) -> tuple[Floats, Floats]:
    centre, reach = share + Z_95**2 / (2 * size), Z_95 * np.sqrt(share * (1 - share) / size + (Z_95 / (2 * size)) ** 2)
    return (centre - reach) / (1 + Z_95**2 / size), (centre + reach) / (1 + Z_95**2 / size)
