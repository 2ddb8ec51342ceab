"""Times one Python engine, in whichever interpreter has it: `python engines.py ENGINE DATA_DIR REPEATS`.

Prints a line for each task: its name, its best time in seconds, and the numbers that engines must agree on.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

# Once a task has taken this long in all, more repeats would add little.
_ENOUGH_SECONDS = 20


def timed(task: str, work: Callable[[], Any], answer: Callable[[Any], list[float]]) -> Any:
    seconds: list[float] = []
    while len(seconds) < REPEATS and sum(seconds) < _ENOUGH_SECONDS:
        result = None  # frees the last result, which would count towards peak memory
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    print(task, min(seconds), *map(float, answer(result)), flush=True)
    return result


def survpipe(duration: np.ndarray, event: np.ndarray, X: np.ndarray, **options: Any) -> None:
    from survpipe import concordance, cox_at, fit_cox, proportional_hazards_test

    fit = timed("fit", lambda: fit_cox(duration, event, X, **options), lambda fit: [*fit.coef, *fit.std_error])
    columns, score = fit.covariates.matrix, fit.linear_predictor()
    # A fresh model each time, so that no repeat gains from sums that an earlier one left.
    timed(
        "ph",
        lambda: proportional_hazards_test(cox_at(duration, event, columns, fit.coef, **options)),
        lambda test: [test.overall.statistic],
    )
    timed("concordance", lambda: concordance(duration, event, score, **options), lambda c: [c.concordance, c.std_error])


def coxstream(duration: np.ndarray, event: np.ndarray, X: np.ndarray) -> None:
    from coxstream import CoxStream

    timed("fit", lambda: CoxStream().fit(duration, event, X), lambda fit: [*fit.coef_, *fit.standard_errors_])


def survival(duration: np.ndarray, event: np.ndarray, X: np.ndarray, entry: Any = None, strata: Any = None) -> None:
    from survival import core, regression

    fit = timed(
        "fit",
        lambda: regression.coxph_fit(duration, event, X, entry=entry, strata=strata),
        lambda fit: [*fit.coefficients, *np.sqrt(np.diag(fit.var))],
    )
    timed("ph", lambda: regression.cox_zph(fit), lambda test: [test.global_test.chisq])
    score = core.CovariateMatrix(X @ np.array(fit.coefficients), len(X), 1)
    if entry is None:
        count, outcome = core.concordancefit, core.SurvivalData(duration, event)
    else:
        count, outcome = core.concordancefit_counting, core.CountingProcessData(entry, duration, event)
    timed(
        "concordance",
        lambda: count(outcome, score, strata=strata, reverse=True),
        lambda found: [found.concordance[0], found.var[0][0] ** 0.5],
    )


def lifelines(duration: np.ndarray, event: np.ndarray, X: np.ndarray) -> None:
    import pandas as pd
    from lifelines import CoxPHFitter
    from lifelines.utils import concordance_index

    table = pd.DataFrame(X).rename(columns=str).assign(duration=duration, event=event)
    fit = timed(
        "fit", lambda: CoxPHFitter().fit(table, "duration", "event"), lambda fit: [*fit.params_, *fit.standard_errors_]
    )
    score = X @ fit.params_.to_numpy()
    timed("concordance", lambda: concordance_index(duration, -score, event), lambda index: [index])


def statsmodels(duration: np.ndarray, event: np.ndarray, X: np.ndarray) -> None:
    from statsmodels.duration.hazard_regression import PHReg

    timed("fit", lambda: PHReg(duration, X, event, ties="efron").fit(), lambda fit: [*fit.params, *fit.bse])


def read(folder: Path) -> dict[str, np.ndarray]:
    data = {path.name: np.fromfile(path) for path in folder.iterdir()}
    data["X"] = data["X"].reshape(len(data["event"]), -1)
    return data | {name: data[name].astype(np.int32) for name in ("event", "strata") if name in data}


if __name__ == "__main__":
    REPEATS = int(sys.argv[3])
    engines: list[Callable[..., None]] = [survpipe, coxstream, survival, lifelines, statsmodels]
    next(engine for engine in engines if engine.__name__ == sys.argv[1])(**read(Path(sys.argv[2])))
