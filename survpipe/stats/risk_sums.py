"""Sums of exp(score) over the risk sets, which neither overflow nor cancel whatever the scores are."""

from dataclasses import dataclass

import numpy as np

from survpipe.arrays import Floats, Ints
from survpipe.stats.event_times import EventTimes
from survpipe.stats.spans import Spans, totals_by

# Scores this close share a scale: their weights, and the inverse squares of those, all fit in a float64.
BAND_WIDTH = 300.0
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


class RiskSums:
    """Weights exp(score), summed by slot. A slot's sums are in units of exp(log_scale).

    Nearly always one scale serves all rows. Scores further apart than `BAND_WIDTH` are summed in bands.
    """

    def __init__(self, times: EventTimes, score: Floats) -> None:
        self.times = times
        self.log_scale: Floats | float
        low, high = float(score.min()), float(score.max())
        if high - low <= BAND_WIDTH:
            self.log_scale = high if max(high, -low) > BAND_WIDTH / 2 else 0.0
            weight = np.exp(score - high if self.log_scale else score)
            self._bands = [_Band(slice(None), times.spans, times.bin, weight, None)]
        else:
            self._bands, self.log_scale = _bands(times, score)
        self._exact = len(self._bands) > 1
        self.total, self.tied_total = self.per_slot()
        if not self._exact and self._has_cancelled():
            self._exact = True
            self.total, self.tied_total = self.per_slot()
        self.total[-1] = 1  # the spare slot has no events, and may be empty

    def per_slot(self, column: Floats | None = None) -> tuple[Floats, Floats]:
        """Sums of weight x column: over the rows at risk in each slot, and over the events of each tied slot."""
        parts = [self._band_per_slot(band, column) for band in self._bands]
        at_risk, tied = parts[0]
        for more_at_risk, more_tied in parts[1:]:
            at_risk, tied = at_risk + more_at_risk, tied + more_tied
        return at_risk, tied

    def per_row(self, values: Floats, tied_discount: Floats) -> Floats:
        """Each row's weight x the sum of `values` over its slots, less the discount of its own tied event."""
        parts = [self._band_per_row(band, values, tied_discount) for band in self._bands]
        if len(parts) == 1:
            return parts[0]
        totals = np.empty(len(self.times.event))
        for band, part in zip(self._bands, parts, strict=True):
            totals[band.rows] = part
        return totals

    def _band_per_slot(self, band: _Band, column: Floats | None) -> tuple[Floats, Floats]:
        times = self.times
        weight = band.weight if column is None else band.weight * column[band.rows]
        binned = totals_by(band.bin, weight, times.bins)
        leaving, tied = binned[: times.slots], binned[times.slots :]
        if self._exact and band.spans.first is not None:
            at_risk = band.spans.per_slot(weight)
        else:
            leaving[times.tied] += tied
            at_risk = band.spans.running(leaving, weight)
        if band.rescale is None:
            return at_risk, tied
        return at_risk * band.rescale, tied * band.rescale[times.tied]

    def _band_per_row(self, band: _Band, values: Floats, tied_discount: Floats) -> Floats:
        times = self.times
        if band.rescale is not None:
            values, tied_discount = values * band.rescale, tied_discount * band.rescale[times.tied]
        if self._exact and band.spans.first is not None:
            totals = band.spans.per_row(values) - np.append(np.zeros(times.slots), tied_discount).take(band.bin)
        else:
            running = band.spans.strata.cumsum(values)
            totals = np.append(running, running[times.tied] - tied_discount).take(band.bin)
            if band.spans.first is not None:
                totals -= band.spans.before_entry(running)
        totals *= band.weight
        return totals

    def _has_cancelled(self) -> bool:
        (band,) = self._bands
        if band.spans.first is None:
            return False
        ever_added = Spans(None, band.spans.last, band.spans.strata).per_slot(band.weight)
        return bool((ever_added > _CANCELLATION_LIMIT * self.total)[:-1].any())


def band_of(times: EventTimes, score: Floats) -> Floats:
    """Each row's band. Rows far below every event weigh nothing in any risk set, so they share the lowest."""
    return np.maximum(np.floor((score - score[times.event].min()) / BAND_WIDTH), 0)


def _bands(times: EventTimes, score: Floats) -> tuple[list[_Band], Floats]:
    band = band_of(times, score)
    order = np.argsort(band, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(band[order])) + 1)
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
