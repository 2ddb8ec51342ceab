"""The definitions, one customer and one step at a time."""

import numpy as np


def hazard_between(forecaster, scores, row, start, stops):
    """One customer's hazard over (start, stop] for each stop: the model's steps, then the tail's rate."""
    model, stratum = forecaster.model, scores.stratum[row]
    own = model.baseline_stratum == stratum
    times, sizes = model.baseline_time[own], np.diff(model.baseline_hazard[own], prepend=0)
    risks, starts = np.exp(scores.linear_predictor[row]), model.design.period_starts
    sizes = sizes * risks[np.searchsorted(starts[1:], times)] * (times > start)
    total = np.r_[0, np.cumsum(sizes)][np.searchsorted(times, stops, side="right")]
    for risk, opens, closes in zip(risks, starts, [*starts[1:], np.inf], strict=True):
        beyond = np.minimum(stops, closes) - max(start, opens, times[-1])
        total = total + risk * forecaster.tail.rate[stratum] * np.maximum(beyond, 0)
    return total


def remaining(forecaster, scores, row, tenure, horizon, discount, points=24_000):
    """The expected time, the same discounted, and the variance of the latter, by the midpoint rule."""
    width = horizon / points
    ahead = (np.arange(points) + 0.5) * width
    survival = np.exp(-hazard_between(forecaster, scores, row, tenure, tenure + ahead))
    factor = np.exp(-discount * ahead)
    mean = (survival * factor).sum() * width
    return survival.sum() * width, mean, 2 * (survival * factor * (1 - factor) / discount).sum() * width - mean**2
