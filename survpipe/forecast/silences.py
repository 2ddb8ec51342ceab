"""The chance that a silence is a customer's last, from the log's past silences that lasted as long."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, logit

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.data.customers import Customers
from survpipe.data.visits import Visits

_VISITS = np.array([1, 2, 4, 8, 16])  # earlier visits, at which a class begins
_PACES = np.array([1.5, 3, 6, 12, 24, 48, 96])  # days between visits, likewise
_PACE_GAPS = 8
_BORROWED = 10  # silences, that a class takes from the wider class
_UNSETTLED = 2  # first visits of one who is older than the log, which would pass for a newcomer's
_RECENT_DAYS, _FEWEST_RECENT = 90, 100  # today's level rests on so many days, and at least so many churners
_LEVEL_SD, _SLOPE_SD = 0.3, 0.5
_MOST_VISITS = 1_000_000


@dataclass(frozen=True, eq=False)
class PastSilences:
    """One item for each visit whose grace is over. Later ones would show the quick returns alone."""

    row: Ints  # of the customer table, in force on that day
    day: np.ndarray
    habit: Ints
    length: Ints  # days to the next visit; one more than the grace stands for churn
    grace: int

    @classmethod
    def of(cls, customers: Customers, seed: int) -> Self:
        visits, spell = _visits(customers), customers.spells()
        latest = np.flatnonzero(customers.is_latest())
        share = _MOST_VISITS / max(visits.counts[spell[latest]].sum(), 1)
        latest = latest[np.random.default_rng([seed, 7]).random(len(latest)) < share]
        place, earlier = visits.places(spell[latest])
        last_row, day = np.repeat(latest, visits.counts[spell[latest]]), visits.days[place]
        is_last = np.roll(earlier, -1) == 0
        length = np.where(is_last, visits.grace + 1, (np.roll(day, -1) - day).astype(np.intp))
        row, over = _rows_in_force(customers, last_row, day), day + visits.grace + 1
        kept = (over <= np.datetime64(str(customers.facts.as_of))) & (~is_last | customers.event[last_row])
        if customers.entry is not None:  # before `observed_from`, only those who came back are on record
            kept &= over > customers.date_at(np.maximum(customers.entry, 0))[row]
        if customers.older_than_log is not None:
            kept &= ~customers.older_than_log[row] | (earlier >= _UNSETTLED)
        return cls(row[kept], day[kept], _habits(visits, place, earlier)[kept], length[kept], visits.grace)

    @property
    def is_final(self) -> Bools:
        return self.length > self.grace


@dataclass(frozen=True, eq=False)
class Silences:
    """A habit is a class by the number of visits so far, and by the pace of the latest."""

    chance: Floats  # by habit and days of silence
    error: Floats  # of the log odds, by days of silence
    level: float  # recent log odds against those of the whole log
    slope: float  # of the log odds on the usual forecaster's log risk
    typical_risk: Floats  # by habit

    @classmethod
    def learn(cls, past: PastSilences, risk: Floats) -> Self:
        """`risk` follows `past`."""
        shape = len(_VISITS) + 1, len(_PACES) + 1, past.grace + 2
        lengths = np.bincount(past.habit * shape[2] + past.length, minlength=np.prod(shape)).reshape(shape)
        lasted = np.cumsum(lengths[..., ::-1], axis=2)[..., -2::-1]  # those still silent after so many days
        everyone = lasted.sum(axis=(0, 1))
        chance = (everyone[-1] + 0.5) / (everyone + 1)
        for narrower in (lasted.sum(axis=1, keepdims=True), lasted):
            chance = (narrower[..., -1:] + _BORROWED * chance) / (narrower + _BORROWED)
        chance = chance.reshape(-1, past.grace + 1)
        chance[:, -1] = 1  # even a visit tomorrow would come too late
        mean = risk.sum() / max(len(risk), 1)
        typical = (np.bincount(past.habit, risk, len(chance)) + mean) / (lasted[..., 0].ravel() + 1)
        is_recent = _is_recent(past)
        log_odds = logit(np.minimum(chance[past.habit, 0], 1 - 1e-9))  # without any grace, every visit is the last
        level, slope = _tilt(past.is_final, log_odds, is_recent, risk - typical[past.habit])
        variance = 1 / (np.count_nonzero(past.is_final & is_recent) + 1) + 1 / (everyone - everyone[-1] + 1)
        return cls(chance, np.sqrt(variance), level, slope, typical)

    def final(self, customers: Customers, risk: Floats) -> Floats:
        """The chance that each active customer's present silence will outlast the grace."""
        visits, spell = _visits(customers), customers.spells()
        habit = _habits(visits, visits.last(spell), visits.counts[spell] - 1)
        tilt = self.level + self.slope * (risk - self.typical_risk[habit])
        return expit(logit(self.chance[habit, days_silent(customers)]) + tilt)


def last_seen(customers: Customers) -> np.ndarray:
    visits = _visits(customers)
    return visits.days[visits.last(customers.spells())]


def days_silent(customers: Customers) -> Ints:
    return (customers.date_at(customers.duration) - last_seen(customers)).astype(np.intp)


def _visits(customers: Customers) -> Visits:
    assert customers.visits is not None
    return customers.visits


def _habits(visits: Visits, place: Ints, earlier: Ints) -> Ints:
    gaps = np.minimum(earlier, _PACE_GAPS)
    pace = (visits.days[place] - visits.days[place - gaps]).astype(np.intp) / np.maximum(gaps, 1)
    return np.digitize(earlier, _VISITS) * (len(_PACES) + 1) + np.digitize(pace, _PACES)


def _rows_in_force(customers: Customers, last_row: Ints, day: np.ndarray) -> Ints:
    if not customers.has_histories():
        return last_row
    spell, ends = customers.spells(), customers.date_at(customers.duration).astype(np.int64)
    rows = pd.DataFrame({"spell": spell, "day": ends - 1, "row": np.arange(len(spell))}).sort_values("day")
    seen = pd.DataFrame({"spell": spell[last_row], "day": day.astype(np.int64), "last": last_row}).sort_values("day")
    found = pd.merge_asof(seen, rows, on="day", by="spell", direction="forward").set_index(seen.index).sort_index()
    return found["row"].fillna(found["last"]).to_numpy(np.intp)


def _is_recent(past: PastSilences) -> Bools:
    if not len(lasts := np.sort(past.day[past.is_final])):
        return np.ones(len(past.day), dtype=bool)
    return past.day >= min(past.day.max() - _RECENT_DAYS, lasts[-_FEWEST_RECENT:][0])


def _tilt(is_final: Bools, log_odds: Floats, is_recent: Bools, risk: Floats) -> tuple[float, float]:
    """A logistic regression with normal priors. The slope is at most 1, since the risk was fitted to these data."""
    design = np.column_stack([is_recent, ~is_recent, risk]).astype(float)
    mean, precision = np.array([0, 0, 1]), np.array([_LEVEL_SD, _LEVEL_SD, _SLOPE_SD]) ** -2.0

    def loss(coef: Floats) -> tuple[float, Floats]:
        score, pull = log_odds + design @ coef, precision * (coef - mean)
        value = np.logaddexp(0, score).sum() - score[is_final].sum() + pull @ (coef - mean) / 2
        return value, (expit(score) - is_final) @ design + pull

    level, _, slope = minimize(loss, np.zeros(3), jac=True, bounds=[(None, None), (None, None), (0, 1)]).x
    return float(level), float(slope)
