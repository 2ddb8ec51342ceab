"""Sums of exp(score) over the risk sets, which neither overflow nor cancel whatever the scores are."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from survpipe.base.arrays import Floats, Ints
from survpipe.stats.core.spans import Spans, totals_by
from survpipe.stats.core.threads import in_parallel, over_blocks, slices
from survpipe.stats.cox.event_times import EventTimes

# Scores this close share a scale: their weights, and the inverse squares of those, all fit in a float64.
_BAND_WIDTH = 300.0
# Late entrants are subtracted from a running sum only if that keeps ten digits of it.
_CANCELLATION_LIMIT = 1e6


@dataclass(frozen=True, eq=False)
class _Band:
    """Rows of like score. `weight` is exp(score - top), and `rescale` converts it to each slot's own scale."""

    rows: Ints | slice
    spans: Spans
    bin: Ints
    weight: Floats
    rescale: Floats | None

    def take(self, rows: Ints) -> "_Band":
        return _Band(slice(None), self.spans.take(rows), self.bin[rows], self.weight[rows], self.rescale)


class RiskSums:
    """Weights exp(score), summed by slot. A slot's sums are in units of exp(log_scale).

    Nearly always the scale is 1; extreme scores are summed in bands. `event_log_weight` is the sum of the events'
    log weights, each in the units of its slot. Each band costs a pass, so more than `most_bands` raise
    OverflowError.
    """

    def __init__(self, times: EventTimes, score_of: Callable[[slice], Floats], most_bands: float = np.inf) -> None:
        self.times = times
        self.log_scale: Floats | float = 0.0
        weight = np.empty(len(times.event))

        def exponentiate(block: slice) -> float:
            score = score_of(block)
            if max(score.max(), -score.min()) > _BAND_WIDTH / 2:
                return np.nan
            np.exp(score, out=weight[block])
            return float((score * times.event[block]).sum())

        self.event_log_weight = sum(over_blocks(exponentiate, len(weight)))
        self._bands = [_Band(slice(None), times.spans, times.bin, weight, None)]
        if np.isnan(self.event_log_weight):
            score = np.concatenate(over_blocks(score_of, len(weight)))
            self._bands, self.log_scale = _bands(times, score, most_bands)
            self.event_log_weight = float((score - self.log_scale.take(times.spans.last))[times.event].sum())
        self.bands = len(self._bands)
        self._exact = self.bands > 1
        self.total, self.tied_total = self.per_slot()
        if not self._exact and self._has_cancelled():
            self._exact = True
            self.total, self.tied_total = self.per_slot()
        self.total[-1] = 1  # the spare slot has no events, and may be empty

    def per_slot(self, column: Floats | None = None, rows: Ints | None = None) -> tuple[Floats, Floats]:
        """Sums of weight x column: over the rows at risk in each slot, and over the events of each tied slot.

        With `rows`, the column holds only their cells, and all others are 0.
        """
        bands = self._bands
        if rows is not None and self.bands == 1:
            bands = [bands[0].take(rows)]
        elif rows is not None:
            column = totals_by(rows, column, len(self.times.event))
        parts = [self._band_per_slot(band, column) for band in bands]
        at_risk, tied = parts[0]
        for more_at_risk, more_tied in parts[1:]:
            at_risk, tied = at_risk + more_at_risk, tied + more_tied
        return at_risk, tied

    def per_row(self, values: Floats, tied_discount: Floats) -> Floats:
        """Each row's weight x the sum of `values` over its slots, less the discount of its own tied event."""
        for_rows, totals = self.per_row_in_blocks(values, tied_discount), np.empty(len(self.times.event))
        over_blocks(lambda block: np.copyto(totals[block], for_rows(block)), len(totals))
        return totals

    def per_row_in_blocks(self, values: Floats, tied_discount: Floats) -> Callable[[slice], Floats]:
        """`per_row` as a function of a block of rows, so that a caller can use each block while it is in the cache."""
        if self.bands == 1:
            return self._band_per_row(self._bands[0], values, tied_discount)
        totals = np.empty(len(self.times.event))
        for band in self._bands:
            totals[band.rows] = self._band_per_row(band, values, tied_discount)(slice(None))
        return totals.__getitem__

    def _band_per_slot(self, band: _Band, column: Floats | None) -> tuple[Floats, Floats]:
        times, entering = self.times, band.spans.before
        column = None if column is None else column[band.rows]
        if self._exact and entering is not None:
            weight = band.weight if column is None else band.weight * column
            at_risk, tied = band.spans.per_slot(weight), totals_by(band.bin, weight, times.bins)[times.slots :]
        else:

            def scatter(part: slice) -> Floats:
                weight = band.weight[part] if column is None else band.weight[part] * column[part]
                totals = totals_by(band.bin[part], weight, times.bins)
                return totals if entering is None else totals - totals_by(entering[part], weight, times.bins)

            # Each part fills all the bins, so it must be much longer than they are.
            rows = len(band.weight)
            binned = reduce(
                np.add, in_parallel(scatter, slices(slice(0, max(rows, 1)), max(131_072, 16 * times.bins)), rows=rows)
            )
            leaving, tied = binned[: times.slots], binned[times.slots :]
            leaving[times.tied] += tied
            at_risk = band.spans.strata.cumsum(leaving, reverse=True, quick=True)
        if band.rescale is None:
            return at_risk, tied
        return at_risk * band.rescale, tied * band.rescale[times.tied]

    def _band_per_row(self, band: _Band, values: Floats, tied_discount: Floats) -> Callable[[slice], Floats]:
        times, entering = self.times, band.spans.before
        if band.rescale is not None:
            values, tied_discount = values * band.rescale, tied_discount * band.rescale[times.tied]
        if self._exact and entering is not None:
            discount = np.append(np.zeros(times.slots), tied_discount).take(band.bin)
            return (band.weight * (band.spans.per_row(values) - discount)).__getitem__
        running = band.spans.strata.cumsum(values, quick=True)
        if len(times.tied):
            running = np.append(running, running[times.tied] - tied_discount)

        def for_rows(block: slice) -> Floats:
            found = running.take(band.bin[block])
            if entering is not None:
                found -= running.take(entering[block])
            found *= band.weight[block]
            return found

        return for_rows

    def _has_cancelled(self) -> bool:
        (band,) = self._bands
        if band.spans.first is None:
            return False
        ever_added = Spans(None, band.spans.last, band.spans.strata).per_slot(band.weight)
        return bool((ever_added > _CANCELLATION_LIMIT * self.total)[:-1].any())


def _bands(times: EventTimes, score: Floats, most_bands: float) -> tuple[list[_Band], Floats]:
    # Rows far below every event weigh nothing in any risk set, so they share the lowest band.
    band = np.maximum(np.floor((score - score[times.event].min()) / _BAND_WIDTH), 0)
    order = np.argsort(band, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(band[order])) + 1)
    if len(members) > most_bands:
        raise OverflowError("The scores are too far apart.")
    spans = [times.spans.take(rows) for rows in members]
    tops = [score[rows].max() for rows in members]
    present = [part.per_slot() > 0 for part in spans]
    log_scale = np.zeros(times.slots)
    for top, slots in zip(tops, present, strict=True):
        log_scale[slots] = top
    return [
        _Band(rows, part, times.bin[rows], np.exp(score[rows] - top), np.exp(np.where(slots, top - log_scale, -np.inf)))
        for rows, part, top, slots in zip(members, spans, tops, present, strict=True)
    ], log_scale
