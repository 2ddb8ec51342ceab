"""The aggregates from which `templates/calculator-model.js` repeats the forecaster's sums."""

from math import comb
from typing import Any

import numpy as np

from survpipe.data.units import TIME_TOLERANCE
from survpipe.forecast.cox.extended import ExtendedModel
from survpipe.forecast.rounding import rounded, short
from survpipe.model.covariates import Covariate, Numeric

MOST_STRATA = 100
MOST_STEPS = 4000


def calculator_content(extended: ExtendedModel) -> dict[str, Any] | None:
    """None if the model has too many strata."""
    model, design = extended.model, extended.model.design
    if len(design.strata) > MOST_STRATA:
        return None
    names, most = list(design.covariates), _steps_allowed(extended.steps.strata.lengths)
    strata = [_stratum(extended, place, most) for place in range(len(design.strata))]
    terms = [
        {
            "covariates": [names.index(covariate.name) for covariate in term.covariates],
            "cuts": term.cuts,
            "coef": np.nan_to_num(model.coef[span]).reshape(-1, len(term.periods)).T.tolist(),
        }
        for term, span in design.spans()
    ]
    return {
        "method": "cox",
        "follow_up": float(model.follow_up.max()),
        "blanks": False,
        "tolerance": TIME_TOLERANCE,
        "thinned": any(stratum["hazard_error"] for stratum in strata),
        "covariates": [_covariate(covariate) for covariate in design.covariates.values()],
        "terms": terms,
        "period_starts": design.period_starts,
        "strata_columns": design.strata_columns,
        "strata": strata,
    }


def _steps_allowed(lengths: np.ndarray) -> int:
    """The most that each stratum may keep, when the short ones leave their share to the long."""
    caps = np.arange(1, MOST_STEPS + 1)
    return int(caps[np.minimum(lengths, caps[:, None]).sum(axis=1) <= MOST_STEPS].max())


def _stratum(extended: ExtendedModel, place: int, most: int) -> dict[str, Any]:
    steps = extended.steps
    rows = slice(steps.strata.starts[place], steps.last[place] + 1)
    time, hazard, gap_rate, error = steps.time[rows], steps.hazard[rows], extended.gap_rate[rows], 0.0
    if len(time) > most:
        # The first step past each of evenly spaced hazards is kept, so that no large step moves.
        kept = np.unique(np.r_[np.searchsorted(hazard, np.linspace(0, hazard[-1], most - 1)), len(time) - 1])
        skipped = hazard[kept[1:] - 1] - hazard[kept[:-1]]
        spread = skipped / np.diff(time[kept])
        gap_rate = np.append(np.where(skipped > 0, spread, gap_rate[kept[:-1]]), gap_rate[-1])
        time, hazard, error = time[kept], hazard[kept], float(skipped.max())
    return {
        "levels": extended.model.design.strata[place],
        "follow_up": float(extended.model.follow_up[place]),
        "tail_rate": float(extended.tail.rate[place]),
        "hazard_error": error,
        "time": short(time),
        "hazard": short(hazard),
        "gap_rate": short(gap_rate),
    }


def _covariate(covariate: Covariate) -> dict[str, Any]:
    if not isinstance(covariate, Numeric):
        return {"name": covariate.name, "levels": covariate.levels, "reference": covariate.reference}
    return {"name": covariate.name, "mean": covariate.mean} | (
        {"spline": _spline(covariate)} if covariate.spline else {}
    )


def _spline(covariate: Numeric) -> dict[str, Any]:
    """Polynomials [piece, power, column] in value - origin, zero at the mean.

    The outer knots are two customers' values, so they are rounded. The pieces meet there with equal slope and
    curvature, and moving the join a little changes almost nothing.
    """
    assert covariate.spline
    starts, widths, polynomials = covariate.spline.pieces
    knots = np.array(covariate.knots)
    knots[0] = rounded(knots[0], widths[0] / 10, np.floor)
    knots[-1] = rounded(knots[-1], widths[-1] / 10, np.ceil)
    origins = np.r_[knots[0], knots]
    shift, moved = ((origins - starts) / widths)[:, None], np.zeros_like(polynomials)
    for power in range(4):
        for higher in range(power, 4):
            moved[:, power] += comb(higher, power) * polynomials[:, higher] * shift ** (higher - power)
        moved[:, power] /= widths[:, None] ** power
    moved[:, 0] -= covariate.spline.basis(np.array([covariate.mean]))
    return {"knots": knots.tolist(), "polynomials": moved.tolist()}
