"""Whether, and by how much, each term's effect drifts with tenure."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats, Ints
from survpipe.data.units import tolerance_at
from survpipe.model.covariates import Categorical
from survpipe.model.design import Term
from survpipe.model.rows import ModelRows
from survpipe.model.verdicts import verdicts
from survpipe.stats.core.inputs import dense
from survpipe.stats.cox.fit import CoxModel
from survpipe.stats.cox.proportional_hazards import PHTest, proportional_hazards_test
from survpipe.stats.cox.residuals import Schoenfeld, schoenfeld_residuals
from survpipe.stats.cox.risk import risk_of

_ROWS_FOR_SPREAD = 20_000


@dataclass(frozen=True, eq=False)
class Drift:
    rows: ModelRows
    fit: CoxModel

    @cached_property
    def test(self) -> PHTest:
        terms = {term.name: range(span.start, span.stop) for term, span in self.rows.design.spans()}
        return proportional_hazards_test(self.fit, terms)

    @cached_property
    def raw(self) -> Schoenfeld:
        return schoenfeld_residuals(self.fit)

    @cached_property
    def scaled(self) -> Schoenfeld:
        return schoenfeld_residuals(self.fit, scaled=True)

    @cached_property
    def position(self) -> Floats:
        """Each event's place on the test's time scale."""
        return np.interp(self.scaled.time, self.test.time, self.test.transformed_time)

    def period(self, term: Term, time: Floats) -> Ints:
        cuts = np.array(term.cuts)
        return np.searchsorted(cuts + tolerance_at(cuts), time, side="left")

    def coef_at(self, term: Term, span: slice, time: Floats) -> Floats:
        """Times x levels: the fitted effect; NaN where it is not estimable."""
        coef = np.where(self.fit.status == "ok", self.fit.coef, np.nan)[span]
        return coef.reshape(-1, len(term.periods)).T[self.period(term, time)]

    def departures(self, term: Term, span: slice) -> Iterator[tuple[Floats, Floats]]:
        """For each level: what each event says about the effect at its time less the fitted one, and the fitted one."""
        residuals, periods = self.scaled.residuals, len(term.periods)
        is_ok, coef = self.fit.status == "ok", self.fit.coef
        period = self.period(term, self.scaled.time)
        # A period's column is informed by that period's events alone, but was scaled by all of them.
        share = np.bincount(period)[period] / len(period)
        for first in range(span.start, span.stop, periods):
            if periods == 1 and is_ok[first]:
                yield residuals[:, first] - coef[first], coef[first]
            else:
                column = first + period
                departure = (residuals[np.arange(len(period)), column] - coef[column]) * share
                yield np.where(is_ok[column], departure, 0), np.where(is_ok[column], coef[column], 0)

    def table(self) -> pd.DataFrame:
        records = []
        for term, span in self.rows.design.spans():
            test = self.test.terms[term.name]
            change, level = self._change(term, span) if test.df else (np.nan, "")
            records.append((term.name, *test, float(risk_of(abs(change))), level))
        table = pd.DataFrame(records, columns=["variable", "chi_square", "df", "p_value", "drift", "drift_level_text"])
        table["verdict"] = verdicts(table["p_value"].to_numpy(), table["drift"].to_numpy())
        overall = dict(zip(["chi_square", "df", "p_value"], self.test.overall, strict=True))
        return pd.concat([table, pd.DataFrame([{"variable": "", **overall, "drift_level_text": "", "verdict": ""}])])

    def _change(self, term: Term, span: slice) -> tuple[float, str]:
        """The trend in the log hazard ratio from the 10th to the 90th percentile of churn times.

        It is that of the level with the clearest trend, or that between numbers two standard deviations apart.
        """
        centred = self._within_periods(self.period(term, self.scaled.time)) if term.cuts else self._centred
        trend, noise = np.transpose([(centred @ each, each.std()) for each, _ in self.departures(term, span)])
        change = self._middle_span * trend / (centred @ centred or np.inf)
        if all(isinstance(covariate, Categorical) for covariate in term.covariates):
            clearest = int(np.argmax(np.abs(change) / np.where(noise > 0, noise, np.inf)))
            return float(change[clearest]), term.levels[clearest]
        every = max(1, len(self.rows.event) // _ROWS_FOR_SPREAD)
        by_period = dense(self.rows.X[::every, span]).reshape(-1, len(term.levels), len(term.periods))
        return 2 * float((by_period.sum(axis=2) @ change).std()), ""

    def _within_periods(self, period: Ints) -> Floats:
        """Each event's position less the mean of its period."""
        return self.position - (np.bincount(period, self.position) / np.maximum(np.bincount(period), 1))[period]

    @cached_property
    def _centred(self) -> Floats:
        return self._within_periods(np.zeros(len(self.position), dtype=np.intp))

    @cached_property
    def _middle_span(self) -> float:
        low, high = np.quantile(self.position, [0.1, 0.9])
        return float(high - low or np.ptp(self.position))
