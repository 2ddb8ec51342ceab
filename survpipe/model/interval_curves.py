"""The tables of retention where churn is known only to lie between two sightings."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats
from survpipe.model.grouping import Grouping
from survpipe.stats.curves.turnbull import REPLICATES, Turnbull, turnbull

_OUTLINE_TIMES = 500


def interval_tables(by: Grouping, horizons: Floats, replicates: int, seed: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """They have the columns of Kaplan-Meier's tables, with empty cells for what needs exact times."""
    assert by.customers.gone_by is not None
    gone_by, largest = by.customers.gone_by[by.rows], by.largest
    for level, rows in pd.Series(by.group).groupby(by.group).indices.items():
        resamples = (replicates or REPLICATES) if level in largest else 0
        curve = turnbull(by.duration[rows], gone_by[rows], replicates=resamples, seed=seed)
        only = np.array([level])

        held = (curve.share > 0) & np.isfinite(curve.end)
        steps = {name: getattr(curve, name)[held] for name in ("start", "end", "share", "survival")}
        yield "turnbull", by.table(only.repeat(held.sum()), **steps, replicates=resamples)
        yield "retention", by.table_by_time(only, horizons, n_risk=horizons * np.nan, **vars(curve.at(horizons)))
        medians = {name: getattr(curve, name) for name in ("median", "median_lower", "median_upper")}
        summary = by.table(only, n=len(rows), events=np.count_nonzero(by.event[rows]), **medians)
        unknown = dict.fromkeys(["rmst", "rmst_std_error", "rmst_horizon"], np.nan)
        yield "survival_summary", summary.assign(**unknown, follow_up=curve.follow_up, first_entry=0.0)
        if level in largest:
            times = _corners(curve)
            outline = by.table_by_time(only, times, **vars(curve.at(times))).drop(columns="std_error")
            yield "curve_outlines", outline.assign(cumulative_hazard=np.nan)


def _corners(curve: Turnbull) -> Floats:
    """Where the curve bends, and midway through each interval, where its limits are widest."""
    times = np.unique(np.r_[0.0, curve.start, (curve.start + curve.end) / 2, curve.end])
    times = times[np.isfinite(times)]
    return times if len(times) <= _OUTLINE_TIMES else np.linspace(0, times[-1], _OUTLINE_TIMES)
