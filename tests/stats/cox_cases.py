"""Data for the Cox tests, and the definitions computed one event at a time."""

from types import SimpleNamespace

import numpy as np


def simulated(seed, rows=150, *, late=False, strata=0, whole=True):
    """Keyword arguments for `fit_cox`, with true coefficients 0.5, -0.5 and 0.2."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=rows), rng.random(rows) < 0.4, rng.integers(0, 4, rows)])
    churn, censoring = rng.exponential(10 * np.exp(-X @ [0.5, -0.5, 0.2])), rng.uniform(0, 30, rows)
    duration = np.minimum(churn, censoring)
    duration = np.ceil(duration) if whole else duration
    data = {"duration": duration, "event": churn <= censoring, "X": X}
    if late:
        entry = duration * rng.random(rows)
        data["entry"] = np.where(rng.random(rows) < 0.5, -np.inf, np.floor(entry) if whole else entry)
    if strata:
        data["strata"] = rng.integers(0, strata, rows)
    return data


def patterned():
    """Sixty rows made by arithmetic, so that R can be given the same: ties, entry, strata and clusters."""
    i = np.arange(60)
    duration = 1.0 + i * 13 % 17 + 3 * (i % 3 > 0)
    X = np.column_stack([i * 7 % 11 / 4, i % 3 == 0, i * i % 5])
    entry = np.minimum(i * 5 % 7, duration - 1)
    return {"duration": duration, "event": i % 4 != 1, "X": X, "entry": entry, "strata": i % 2, "cluster": i // 4}


def rows_of(data, rows):
    return {name: values[rows] for name, values in data.items()}


def split_at(data, cut):
    """The same histories with every row that spans `cut` in two pieces, and the source row of each piece."""
    entry = data.get("entry", np.full(len(data["event"]), -np.inf))
    spanning = np.flatnonzero((entry < cut) & (cut < data["duration"]))
    source = np.r_[np.arange(len(entry)), spanning]
    pieces = rows_of(data | {"entry": entry}, source)
    pieces["duration"][spanning], pieces["event"][spanning], pieces["entry"][len(entry) :] = cut, False, cut
    return pieces, source


def brute_force(coef, duration, event, X, entry=-np.inf, strata=0, ties="efron"):
    """Every risk set summed afresh, on its own scale."""
    score, strata = X @ coef, np.broadcast_to(strata, len(X))
    found = SimpleNamespace(value=0.0, expected=np.zeros(len(X)), score_residuals=np.zeros(X.shape), steps=[])
    found.schoenfeld = np.zeros(X.shape)
    for stratum, time in sorted(set(zip(strata[event], duration[event], strict=True))):
        at_risk = (strata == stratum) & (entry < time) & (time <= duration)
        churns = at_risk & event & (duration == time)
        top, count = score[at_risk].max(), churns.sum()
        found.value += (score[churns] - top).sum()
        for step in range(count):
            weight = np.exp(np.where(at_risk, score - top, -np.inf)) * (1 - churns * step / count * (ties == "efron"))
            share = weight / weight.sum()
            centred = X - share @ X
            found.value -= np.log(weight.sum())
            found.expected += share
            found.score_residuals += centred * (churns / count - share)[:, None]
            found.schoenfeld += centred * (churns / count)[:, None]
            found.steps.append(
                SimpleNamespace(
                    stratum=stratum,
                    time=time,
                    log_hazard=-top - np.log(weight.sum()),
                    variance=(centred.T * share) @ centred,
                )
            )
    found.gradient = found.schoenfeld.sum(axis=0)
    found.information = sum(step.variance for step in found.steps)
    return found


def brute_force_ph(found, duration, event, entry=-np.inf, **_):
    """The global test of proportional hazards, from the result of `brute_force`."""
    survival, transform = 1.0, {}
    for time in np.unique(duration[event]):
        transform[time] = 1 - survival
        survival *= 1 - (event & (duration == time)).sum() / ((entry < time) & (time <= duration)).sum()
    centre = np.mean([transform[time] for time in duration[event]])
    gradient = np.array([transform[time] - centre for time in duration[event]]) @ found.schoenfeld[event]
    own, mixed, added = (sum((transform[s.time] - centre) ** k * s.variance for s in found.steps) for k in range(3))
    return gradient @ np.linalg.solve(added - mixed @ np.linalg.solve(own, mixed), gradient)
