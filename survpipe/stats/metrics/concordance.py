"""Harrell's concordance, with the infinitesimal-jackknife error of R's `concordance`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.stats.core.inputs import as_labels, as_numbers, as_outcome
from survpipe.stats.core.risk_set import RiskSet, distinct
from survpipe.stats.core.sorting import gather, stable_order
from survpipe.stats.core.stretches import Stretches
from survpipe.stats.core.threads import in_parallel
from survpipe.stats.metrics.inversions import greater_before

# Exits and entries together must fit the bit fields of `greater_before`.
_MOST_ROWS = 2**27 - 1


@dataclass(frozen=True)
class Concordance:
    """The index and its error, both NaN if no pair can be compared, and the numbers of pairs."""

    concordance: float
    std_error: float
    concordant: int
    discordant: int
    tied_risk: int
    tied_time: int
    tied_both: int


@dataclass(frozen=True, eq=False)
class _Ends:
    """Every row's exit and every late entry, ordered by stratum, score and key.

    The key counts the event times that were outlived. A row is compared with the events whose key is below that of
    its exit, less those whose key is below that of its entry.
    """

    row: Ints
    key: Ints
    is_event: Bools
    is_entry: Bools | None
    same_score: Stretches | None


def concordance(
    duration: ArrayLike,
    event: ArrayLike,
    score: ArrayLike,
    *,
    entry: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    cluster: ArrayLike | None = None,
    std_error: bool = True,
) -> Concordance:
    """The share of comparable pairs in which the row that had its event first has the higher score.

    Pairs lie within strata, and a tie in score counts one half. Give the rows of one customer the same `cluster`.
    `std_error=False` leaves the error NaN and saves about half of the work.
    """
    outcome = as_outcome(duration, event, entry, strata, beside=[score, cluster])
    scores = as_numbers("score", score, len(outcome))
    clusters = None if cluster is None else as_labels("cluster", cluster, len(outcome))[1]
    if len(outcome) > _MOST_ROWS:
        raise ValueError(f"Concordance takes at most {_MOST_ROWS:,} rows.")
    if not outcome.event.any():
        return Concordance(np.nan, np.nan, 0, 0, 0, 0, 0)
    risk = outcome.risk_set
    ends = _ends(risk, scores)
    roles = [_as_the_event, _as_the_survivor] if std_error else [_as_the_event]
    counts = in_parallel(lambda role: role(risk, ends), roles, rows=len(outcome))

    comparable, concordant, tied_risk = (int(np.sum(count, dtype=np.int64)) for count in counts[0])
    tied_both = _tied_both(ends)
    tied_time = _pairs(risk.n_event) - tied_both
    index = (concordant + tied_risk / 2) / comparable if comparable else np.nan
    error = np.nan
    if std_error and comparable:
        pairs, wins, ties = (first + second for first, second in zip(*counts, strict=True))
        influence = pairs * -index
        influence += wins
        influence += ties / 2
        if clusters is not None or ends.is_entry is not None:
            influence = np.bincount(ends.row if clusters is None else clusters.take(ends.row), influence)
        error = float(np.sqrt(np.square(influence, out=influence).sum())) / comparable
    return Concordance(index, error, concordant, comparable - concordant - tied_risk, tied_risk, tied_time, tied_both)


def _ends(risk: RiskSet, scores: Floats) -> _Ends:
    has_event = risk.n_event > 0
    up_to = np.cumsum(has_event, dtype=np.int32)
    key: Ints = up_to.take(risk.slot) - risk.event
    row, ascending = stable_order(scores)
    is_new = np.append(True, ascending[1:] != ascending[:-1])
    if is_new.all() and risk.spans.first is None:
        if len(risk.strata.starts) > 1:
            row = gather(row, stable_order(gather(risk.strata.index.take(risk.slot), row))[0])
        return _Ends(row, gather(key, row), gather(risk.event, row), None, None)

    rank = np.cumsum(is_new) - 1
    if len(risk.strata.starts) > 1:
        rank = distinct(risk.strata.index.take(risk.slot).take(row) * len(row) + rank)[1]
    key, is_entry = gather(key, row), np.zeros(len(row), dtype=bool)
    if risk.spans.first is not None:
        before: Ints = up_to - has_event
        is_late: Bools = before > before[risk.strata.starts].take(risk.strata.index)
        first = risk.spans.first.take(row)
        late = np.flatnonzero(is_late.take(first))
        row, rank, key = np.append(row, row[late]), np.append(rank, rank[late]), np.append(key, before[first[late]])
        is_entry = np.append(is_entry, np.ones(len(late), dtype=bool))
    order = stable_order(rank * (int(up_to[-1]) + 1) + key)[0]
    row, is_entry = row.take(order), is_entry.take(order)
    is_event = risk.event.take(row) & ~is_entry
    return _Ends(row, key.take(order), is_event, is_entry if is_entry.any() else None, Stretches.of(rank.take(order)))


def _as_the_event(risk: RiskSet, ends: _Ends) -> tuple[Ints, Ints, Ints | int]:
    """For each event: the rows that outlive it, those of them with a lower score, and those with the same score."""
    is_exit = np.ones(len(ends.key), dtype=bool) if ends.is_entry is None else ~ends.is_entry
    outliving = np.append((risk.n_risk - risk.n_event)[risk.n_event > 0], 0).astype(np.int32)[ends.key]
    lower = greater_before(ends.key, is_exit, ends.is_entry)
    same: Ints | int = 0
    if ends.same_score is not None:
        so_far = np.cumsum(np.where(is_exit, 1, -1))
        same = (_at_end(ends.same_score, so_far) - _at_end(_same_key(ends), so_far)) * ends.is_event
    return outliving * ends.is_event, lower * ends.is_event, same


def _as_the_survivor(risk: RiskSet, ends: _Ends) -> tuple[Ints, Ints, Ints | int]:
    """For each end: the events before it, those of them with a higher score, and those with the same score."""
    outlived = np.append(0, np.cumsum(risk.n_event[risk.n_event > 0])).astype(np.int32)[ends.key]
    if len(risk.strata.starts) > 1:
        in_earlier_strata = (np.cumsum(risk.n_event) - risk.n_event)[risk.strata.starts].take(risk.strata.index)
        outlived -= in_earlier_strata.take(risk.slot).take(ends.row)
    higher = greater_before((ends.key.max() - ends.key)[::-1], ends.is_event[::-1])[::-1]
    same: Ints | int = 0
    if ends.same_score is not None:
        before: Ints = np.cumsum(ends.is_event) - ends.is_event
        same = _at_start(_same_key(ends), before) - _at_start(ends.same_score, before)
    if ends.is_entry is None:
        return outlived, higher, same
    sign = np.where(ends.is_entry, -1, 1)
    return outlived * sign, higher * sign, same * sign


def _same_key(ends: _Ends) -> Stretches:
    """The runs of ends with the same score and key."""
    assert ends.same_score is not None
    return Stretches.of(ends.same_score.index * (ends.key.max() + 1) + ends.key)


def _tied_both(ends: _Ends) -> int:
    if ends.same_score is None:
        return 0
    return _pairs(np.add.reduceat(ends.is_event, _same_key(ends).starts, dtype=np.int64))


def _at_start(runs: Stretches, values: Ints) -> Ints:
    return values.take(runs.starts).take(runs.index)


def _at_end(runs: Stretches, values: Ints) -> Ints:
    return values.take(runs.starts + runs.lengths - 1).take(runs.index)


def _pairs(sizes: Ints) -> int:
    return int((sizes * (sizes - 1) // 2).sum())
