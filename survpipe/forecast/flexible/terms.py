"""Contract terms, found as tenures at which churn stands out and then stands out again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from scipy.special import xlogy

from survpipe.base.arrays import Floats, Ints
from survpipe.data.periods import months_in
from survpipe.data.units import days_in
from survpipe.forecast.flexible.inputs import Input
from survpipe.forecast.flexible.pieces import Period
from survpipe.forecast.flexible.regression import Family
from survpipe.forecast.renewals import INTERVAL

ORDINARY, OPENING, FIRST_RENEWAL, LATER_RENEWAL, JUST_AFTER, JUST_BEFORE = range(STAGES := 6)
EVERYONE = -1

_USUAL_TERMS = {"month": (2, 3, 4, 6, 12, 18, 24, 36, 48, 60), "week": (2, 4, 13, 26, 52), "day": (7, 14, 28, 30)}
_CLEAR = 9.0  # in log-likelihood: z of 4.2
_ODD = 4.2
_LULL = 6.0  # a false one would make the oldest customers look safe for good
_BINS_BEFORE = 2
_LONG = 12  # periods
_MOST_NOTICE = 3  # months, before the last one of a term
_UNEVEN = 3.0  # the hazard over a whole notice period, against that of its quietest month
_COST_OF_A_KIND = 2.0
_LEAST_RATIO = 1.5
_CLIFF_RATIO = 5.0
_MOST_FADING = 3.0  # the first renewal's hazard over that of a later one that does not stand out
_TRIED = 20  # customers who reached the end of a term
_FEWEST_TO_TELL = 4.5  # churners due after a peak, at its own rate


@dataclass(frozen=True, eq=False)
class Tally:
    """Churners and exposure by kind of customer and bin. `source` is the input that gives the kinds, or EVERYONE."""

    source: int
    churners: Floats
    exposure: Floats
    stayers: Floats | None = None  # by their last bin, where the export gave tenures and no dates

    def standing_out(self, kind: int, bins: Ints) -> tuple[float, float]:
        """The hazard in these bins over that in their neighbours, and the log-likelihood that the excess gains."""
        churners, near, share = (each[bins].sum() for each in self.beside_neighbours(kind))
        if not churners + near or not share:
            return 1.0, 0.0
        share /= churners + near
        ratio = (churners + 0.5) / (near + 0.5) * (1 - share) / share
        return ratio, float(_gain(churners, near, share)) if churners > share * (churners + near) else 0.0

    def is_a_peak(self, kind: int, place: int) -> bool:
        """Above both sides, as far as each is known. A steep rise or fall stands out on one side only."""
        churners, exposure = self.churners[kind], self.exposure[kind]
        before, after = slice(max(place - 2, 0), place), slice(place + 1, place + 3)
        # Where follow-up runs out, a few churners make a steep hazard. So there, their number itself must stand out.
        usual = _LEAST_RATIO * churners[before].mean()
        runs_out = churners[place] * exposure[after].sum() < _FEWEST_TO_TELL * exposure[place]
        if runs_out and churners[place] < usual + 2 * np.sqrt(usual):
            return False
        return self._is_above(kind, place, _LEAST_RATIO, before, after)

    def is_a_heap(self, kind: int, place: int) -> bool:
        """Stayers pile up here as leavers do, as at a tenure that was filled in, rounded or capped."""
        if self.stayers is None:
            return False
        bins, staying = np.array([place]), Tally(self.source, self.stayers, self.exposure)
        if not staying.beside_neighbours(kind)[1][place] or staying.standing_out(kind, bins)[1] < _ODD:
            return False
        ratio, gain = Tally(self.source, self.churners, self.stayers).standing_out(kind, bins)
        return ratio < _LEAST_RATIO or gain < _ODD

    def is_a_cliff(self, kind: int, place: int) -> bool:
        """Far above all the time before it, and above the bins that follow."""
        return self._is_above(kind, place, _CLIFF_RATIO, slice(place), slice(place + 1, place + 3))

    def _is_above(self, kind: int, place: int, ratio: float, *sides: slice) -> bool:
        churners, exposure = self.churners[kind], self.exposure[kind]
        lowered = churners[place] / max(exposure[place], 1e-9) / ratio
        return all(churners[side].sum() <= lowered * exposure[side].sum() + 1 for side in sides)

    def with_notice(self, kind: int, term: int, notice: int) -> "Tally | None":
        """With the last bins of each term joined into one. None unless churn fills them all, and then falls."""
        churners, exposure = self.churners[kind], self.exposure[kind]
        last, after = slice(term - notice, term + 1), slice(term + 1, term + 3)
        rate = churners[last].sum() / max(exposure[last].sum(), 1e-9)
        if rate * exposure[after].sum() < _FEWEST_TO_TELL or (_UNEVEN * churners[last] <= rate * exposure[last]).any():
            return None
        bins = np.arange(len(churners))
        starts = bins[(-bins % term >= notice) | (bins == 0)]
        stayers = None if self.stayers is None else np.add.reduceat(self.stayers, starts, axis=1)
        joined = (np.add.reduceat(each, starts, axis=1) for each in (self.churners, self.exposure))
        return Tally(self.source, next(joined), next(joined), stayers)

    def odd_bins(self, kind: int) -> Ints:
        return np.setdiff1d(self._unlike_neighbours(kind), self.heaps(kind))

    def heaps(self, kind: int) -> Ints:
        """The bins whose churn stands out only because of a heap."""
        peaks = (place for place in self._unlike_neighbours(kind) if self.standing_out(kind, np.array([place]))[0] > 1)
        return np.array([place for place in peaks if self.is_a_heap(kind, place)], dtype=np.intp)

    def _unlike_neighbours(self, kind: int) -> Ints:
        churners, near, share = self.beside_neighbours(kind)
        return np.flatnonzero(_gain(churners, near, share / np.maximum(churners + near, 1e-9)) > _ODD)

    def last_before_a_lull(self, first: int, skipped: Ints) -> int | None:
        """The bin, from `first` on, after which the hazard is most clearly lower than it was just before."""
        since = max(first - _BINS_BEFORE, 1)
        counted = np.isin(np.arange(self.churners.shape[1]), skipped, invert=True)
        churners, exposure = (np.cumsum((each[0] * counted)[since:]) for each in (self.churners, self.exposure))
        if len(churners) < 2 or not exposure[-1]:
            return None
        share = exposure / exposure[-1]
        gain = _gain(churners, churners[-1] - churners, share) * (churners > share * churners[-1])
        gain[: first - since] = 0
        return since + int(gain.argmax()) if gain.max() > _LULL else None

    def beside_neighbours(self, kind: int) -> tuple[Floats, Floats, Floats]:
        """By bin: its churners, those within two bins of it, and its due part of both."""
        churners, exposure = self.churners[kind], self.exposure[kind]
        near, near_exposure = (np.convolve(each, [1, 1, 0, 1, 1])[2:-2] for each in (churners, exposure))
        share = np.clip(exposure / np.maximum(exposure + near_exposure, 1e-9), 1e-9, 1 - 1e-9)
        return churners, near, share * (churners + near)


@dataclass(frozen=True, eq=False)
class Terms:
    """`length` is in periods, by kind of customer, and 0 where there is no term.

    `notice` counts the periods before a term's last in which customers also leave in place of renewing.
    """

    source: int
    length: Ints
    notice: Ints | None = None

    @property
    def notices(self) -> Ints:
        return np.zeros_like(self.length) if self.notice is None else self.notice

    @classmethod
    def none(cls) -> Self:
        return cls(EVERYONE, np.zeros(1, dtype=np.intp))

    @classmethod
    def find(cls, tallies: Sequence[Tally], inputs: Sequence[Input], period: Period) -> Self:
        """From the column that shows terms best. `tallies` starts with everyone's."""
        found = []
        for tally in tallies:
            column = None if tally.source == EVERYONE else inputs[tally.source]
            length, evidence = np.zeros(len(tally.churners), dtype=np.intp), 0.0
            names = [_named_term(column, kind, period) for kind in range(column.size)] if column else [0]
            notice = np.zeros_like(length)
            for kind, named in enumerate(names):
                length[kind], notice[kind], gain = max(_candidates(tally, kind, period, named), key=lambda it: it[2])
                evidence += max(gain - _COST_OF_A_KIND, 0)
            evidence += _spared(tally, length, notice)
            for kind in _believed(tally, names, length, is_stated=bool(column and column.name == INTERVAL)):
                length[kind], evidence = names[kind], evidence + _COST_OF_A_KIND
            found.append((evidence, cls(tally.source, length, notice)))
        return max(found, key=lambda each: each[0])[1]

    def stage(self, kind: Ints, bins: Ints, before_term: Ints | int) -> Ints:
        plain = np.where(bins == 1, OPENING, ORDINARY)
        if not self.length.any():
            return plain
        term, bins = self.length[kind], bins - before_term
        into = np.where((term > 0) & (bins > 0), bins % np.maximum(term, 1), -2)
        opens = term - self.notices[kind]
        renews = (into == 0) | (into >= opens)
        stages = [renews & (bins <= term), renews, (into == 1) & (bins > 1), (into == opens - 1) & (term > 3)]
        return np.select(stages, [FIRST_RENEWAL, LATER_RENEWAL, JUST_AFTER, JUST_BEFORE], plain)

    def families(self) -> list[Family]:
        """With a row for each kind and stage. The first holds the size of each term's cliff."""
        kinds, stage = np.eye(len(self.length))[:, self.length > 0], np.arange(STAGES)[:, None]
        return [
            Family(np.kron(kinds, is_renewal(stage)), 4.0, learnt=False),
            Family(np.kron(kinds, stage == LATER_RENEWAL), 0.35, learnt=False),
            Family(np.kron(kinds, stage == JUST_AFTER), 2.0),
            Family(np.kron(kinds, stage == JUST_BEFORE), 2.0),
        ]


def is_renewal(stage: Ints) -> np.ndarray:
    return (stage == FIRST_RENEWAL) | (stage == LATER_RENEWAL)


def _candidates(tally: Tally, kind: int, period: Period, named: int) -> Iterator[tuple[int, int, float]]:
    """Terms, each with its notice and its evidence. Many exports date a cancellation on the day that it was given."""
    usual = _USUAL_TERMS.get(period.name, ())
    term, gain = _best_term(tally, kind, usual, named)
    yield term, 0, gain
    for term, notice in product(usual if period.name == "month" else (), range(1, _MOST_NOTICE + 1)):
        if _LONG <= term < tally.churners.shape[1] and (joined := tally.with_notice(kind, term, notice)):
            found, gain = _best_term(joined, kind, [term - notice], named - notice)
            # With several lengths of notice to try, chance makes more peaks. So the first must be clear by itself.
            if found and joined.standing_out(kind, np.array([found]))[1] > _CLEAR:
                yield term, notice, gain


def _best_term(tally: Tally, kind: int, usual: Sequence[int], named: int) -> tuple[int, float]:
    best, bins, is_mixed = (0, 0.0), tally.churners.shape[1], False
    for term in (term for term in usual if term < bins):
        multiples = np.arange(term, bins, term)
        ratio, first = tally.standing_out(kind, multiples[:1])
        if first < _ODD or not tally.is_a_peak(kind, term) or tally.is_a_heap(kind, term):
            continue
        # One modest peak could be anything, so it needs a name or a repeat to bear it out.
        recurs = tally.standing_out(kind, multiples[1:])[1] > _ODD
        if not (term == named or recurs or tally.is_a_cliff(kind, term)):
            continue
        # Peaks at 3, 6 and 12 but not at 9 are contracts of several lengths, and none is everyone's.
        is_doubted = is_mixed and not (recurs and term >= _LONG)
        if term != named and (is_doubted or _skips_a_renewal(tally, kind, multiples, ratio)):
            is_mixed = True
            continue
        # A discount that ends makes one spike. A term makes the later ones too, as far as they can be seen.
        churners, near, due = (each[multiples[1:]].sum() for each in tally.beside_neighbours(kind))
        lesser = ratio**0.6
        repeats = churners * np.log(lesser) - (churners + near) * np.log1p((lesser - 1) * due / max(churners + near, 1))
        gain = tally.standing_out(kind, multiples)[1]
        if repeats > -1 and gain > max(best[1], _ODD if term == named else _CLEAR):
            best = term, gain
    return best


def _skips_a_renewal(tally: Tally, kind: int, multiples: Ints, ratio: float) -> bool:
    """Two peaks, then a multiple that clearly has none, and then a peak again."""
    churners, near, due = (each[multiples] for each in tally.beside_neighbours(kind))
    is_peak = (churners > _LEAST_RATIO * due) & (_gain(churners, near, due / np.maximum(churners + near, 1e-9)) > _ODD)
    lost = tally.exposure[kind, multiples] * churners[0] / max(tally.exposure[kind, multiples[0]], 1e-9)
    least = lost / min(ratio**0.6, _MOST_FADING)
    is_gap = (churners <= _LEAST_RATIO * due) & (lost > _FEWEST_TO_TELL) & (churners < least)
    return bool((is_gap & (np.cumsum(is_peak) >= 2) & (np.cumsum(is_peak) < is_peak.sum())).any())


def _spared(tally: Tally, length: Ints, notice: Ints) -> float:
    """The log-likelihood gained by kinds that pass another's renewal with no peak, and far fewer leaving.

    Pooled with the others they would only sharpen that peak, and so be given a term that is not theirs.
    """
    gains = np.zeros(len(length))
    for own in np.flatnonzero(length):
        last = np.arange(length[own] - notice[own], length[own] + 1)
        churners, exposure = (each[:, last].sum(axis=1) for each in (tally.churners, tally.exposure))
        share = exposure / (exposure + _MOST_FADING * exposure[own])
        is_flat = np.array([tally.standing_out(kind, last)[1] < _ODD for kind in range(len(length))])
        is_spared = is_flat & (length != length[own]) & (churners < share * (churners + churners[own]))
        gains = np.maximum(gains, is_spared * _gain(churners, churners[own], share))
    return float(gains[gains > _ODD].sum())


def _named_term(column: Input, kind: int, period: Period) -> int:
    if not column.levels or not period.name:
        return 0
    months = float(column.levels[kind].split()[0]) if column.name == INTERVAL else months_in(column.levels[kind])
    periods = round((months or 0) * days_in("month") / days_in(period.name))
    return periods if periods > 1 and (months or 0) > 1 else 0


def _believed(tally: Tally, names: Sequence[int], found: Ints, *, is_stated: bool) -> list[int]:
    """The kinds whose names give a term that the data could not yet show. Names stand or fall together."""
    unshown = [kind for kind, named in enumerate(names) if named and not found[kind]]
    if is_stated:
        return unshown
    if any(tally.exposure[kind, names[kind] : names[kind] + 1].sum() >= _TRIED for kind in unshown):
        return []
    is_borne_out = any(named and named == found[kind] for kind, named in enumerate(names))
    return [kind for kind in unshown if is_borne_out or _holds_its_customers(tally, kind, names[kind])]


def _holds_its_customers(tally: Tally, kind: int, term: int) -> bool:
    """Those within the term leave far less than other customers."""
    churners, exposure = tally.churners[:, :term].sum(axis=1), tally.exposure[:, :term].sum(axis=1)
    others = (churners.sum() - churners[kind]) / max(exposure.sum() - exposure[kind], 1e-9)
    return bool(churners[kind] + 1 < others * exposure[kind] / 3)


def _gain(churners: Floats, near: Floats, share: Floats) -> Floats:
    total, share = np.maximum(churners + near, 1e-9), np.clip(share, 1e-9, 1 - 1e-9)
    return xlogy(churners, churners / total / share) + xlogy(near, near / total / (1 - share))
