"""The risk set as the partial likelihood sees it: only the times at which something happens."""

from typing import Literal

import numpy as np

from survpipe.base.errors import NotEstimable
from survpipe.stats.core.risk_set import RiskSet
from survpipe.stats.core.spans import Spans
from survpipe.stats.core.stretches import Stretches
from survpipe.stats.cox.tied_steps import TiedSteps

Ties = Literal["efron", "breslow"]


class EventTimes:
    """One slot for each (stratum, event time), then a spare one for the rows that are at risk at none of them.

    `tied` lists the slots that need Efron's correction. `bin` is a row's last slot, except that the events of each
    tied slot have a bin of their own after all slots, so that one scatter gives both the weight that leaves and the
    weight of the tied events.
    """

    def __init__(self, risk: RiskSet, ties: Ties) -> None:
        if ties not in ("efron", "breslow"):
            raise ValueError(f"ties must be 'efron' or 'breslow', not {ties!r}.")
        has_event = risk.n_event > 0
        if not has_event.any():
            raise NotEstimable("There are no events, so there is nothing to estimate.")
        self.ties: Ties = ties
        self.event = risk.event
        self.risk_slot = np.flatnonzero(has_event)
        self.count = np.append(risk.n_event[self.risk_slot], 0).astype(float)
        self.events = int(risk.n_event.sum())
        self.slots = len(self.count)
        self.spans = self._spans(risk, has_event)

        self.tied = np.flatnonzero(self.count > 1) if ties == "efron" else np.zeros(0, dtype=np.intp)
        self.bins = self.slots + len(self.tied)
        self.bin = self.spans.last
        if len(self.tied):
            event_bin = np.arange(self.slots)
            event_bin[self.tied] = np.arange(self.slots, self.bins)
            self.bin = np.append(np.arange(self.slots), event_bin).take(self.spans.last + self.slots * self.event)
        self.steps = TiedSteps(self.count[self.tied].astype(np.intp))

    def _spans(self, risk: RiskSet, has_event: np.ndarray) -> Spans:
        spare = self.slots - 1
        stratum = risk.strata.index
        strata = Stretches.of(np.append(stratum[self.risk_slot], -1))
        up_to = np.cumsum(has_event)
        before = up_to - has_event
        last = np.where(up_to > before[risk.strata.starts][stratum], up_to - 1, spare).take(risk.slot)
        if risk.spans.first is None:
            return Spans(None, last, strata)
        first = before.take(risk.spans.first)
        idle = (first > last) | (last == spare)
        first[idle] = last[idle] = spare
        return Spans(first, last, strata)
