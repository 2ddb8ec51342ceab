"""Covariates that tell who churned: labels, cancellation reasons, and scores made after the fact."""

import numpy as np
import pandas as pd

from survpipe.base.arrays import Bools, Floats, Ints

_MIN_ROWS = 8  # of each outcome; fewer can be separated by luck
_BINS = 20
_PURE = 0.99
_SEPARATED = 0.95
_LUCK = 1e-6


def gives_churn_away(values: Floats | pd.Categorical, duration: Floats, event: Bools) -> str | None:
    if min(event.sum(), (~event).sum()) < _MIN_ROWS:
        return None
    is_label = isinstance(values, pd.Categorical)
    blank = np.asarray(pd.isna(values))
    level = values.codes.astype(np.intp) + 1 if isinstance(values, pd.Categorical) else _binned(values, blank)
    if evidence := _by_being_blank(blank, duration, event):
        return evidence
    rows, churned = np.bincount(level), np.bincount(level[event], minlength=level.max() + 1)
    # Each row is judged by the others of its level, or a column of tiny levels would fit any outcome.
    by_others = churned[level] - event > event.mean() * (rows[level] - 1)
    commonest = level == rows.argmax()
    splits = [by_others, commonest, ~commonest]
    if not is_label and not blank.all():
        splits += _best_thresholds(np.asarray(values), event)
    are_pure = _pure_levels(rows, churned, event.mean())
    pure = are_pure[level]
    # Next to the riskiest amounts lie others that are nearly as risky. A lone one, such as 0, is like a level.
    risks = (churned / np.maximum(rows, 1))[1:][rows[1:] >= _MIN_ROWS]
    is_lone = len(risks) > _BINS / 4 and (risks >= 0.6).sum() == 1
    suspects = [split for split in splits if _separates(split, event) and not _left_far_sooner(split, duration, event)]
    if not suspects and not _is_unexplained_by_risk(pure, duration, event, is_label or is_lone):
        return None
    return f"gives the outcome away by its value: at some of its values {_contrast([*suspects, pure][0], event)}"


def _binned(values: Floats, blank: Bools) -> Ints:
    """From 1, with 0 for a blank. A value that is common enough is a bin of its own."""
    known = np.sort(values[~blank])
    edges = np.unique(known[:: max(1, len(known) // _BINS)])
    return np.where(blank, 0, 1 + np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right"))


def _by_being_blank(blank: Bools, duration: Floats, event: Bools) -> str | None:
    rate = event.mean()
    for rows, state in ((~blank, "filled in"), (blank, "blank")):
        only_churned = (event & rows).sum() >= max(_PURE * rows.sum(), 0.1 * event.sum())
        stands_out = not rows.all() and event[~rows].mean() < 0.9 and rate ** rows.sum() < _LUCK
        # The model drops blank rows, so it would be left without churn.
        only_active = state == "filled in" and not event[rows].any() and (1 - rate) ** rows.sum() < _LUCK
        if (only_churned and stands_out) or only_active or _marks_churn(rows, duration, event):
            return f"gives the outcome away by being blank: where it is {state}, {_contrast(rows, event)}"
    return None


def _marks_churn(rows: Bools, duration: Floats, event: Bools) -> bool:
    """Most churners and few others, as a reason that those who gave notice have too, yet no sign of a higher risk."""
    if rows[event].mean() < 0.5 or rows[~event].mean() > 1 - _SEPARATED or event[rows].mean() < 0.75:
        return False
    return min((event & rows).sum(), (event & ~rows).sum()) >= 30 and 0.8 < _time_ratio(rows, duration, event) < 1.25


def _time_ratio(rows: Bools, duration: Floats, event: Bools) -> float:
    """How long the churners among these rows stayed, against the other churners."""
    return float(duration[event & rows].mean() / (duration[event & ~rows].mean() or np.nan))


def _left_far_sooner(rows: Bools, duration: Floats, event: Bools) -> bool:
    """A real risk, such as a monthly contract, can sort the outcomes as a label does, but it also shortens stays."""
    return (event & ~rows).sum() >= _MIN_ROWS and _time_ratio(rows, duration, event) < 0.6


def _best_thresholds(values: Floats, event: Bools) -> list[Bools]:
    """The rows above and below the cuts that keep nearly all of the churn on one side."""
    churned = values[event & ~np.isnan(values)]
    if not len(churned):
        return []
    low, high = np.quantile(churned, [1 - _SEPARATED, _SEPARATED], method="nearest")
    return [values >= churned.min(), values <= churned.max(), values >= low, values <= high]


def _separates(rows: Bools, event: Bools) -> bool:
    return bool(rows[event].mean() >= _SEPARATED and rows[~event].mean() <= 1 - _SEPARATED and event[rows].mean() > 0.5)


def _pure_levels(rows: Ints, churned: Ints, rate: float) -> Bools:
    """Levels in which everyone churned, and too large for that to be luck."""
    return (churned >= _PURE * rows) & (rows * np.log(rate) < np.log(0.01 / len(rows)))


def _is_unexplained_by_risk(pure: Bools, duration: Floats, event: Bools, is_level: bool) -> bool:
    """If a real risk made all of these customers leave, they would also have left much sooner than the rest."""
    share, sooner = (0.1, 0.65) if is_level else (0.25, 0.8)
    if pure.sum() < max(30, share * event.sum()) or not (event & ~pure).any() or event[~pure].mean() > 0.6:
        return False
    return _time_ratio(pure, duration, event) > sooner


def _contrast(rows: Bools, event: Bools) -> str:
    inside, outside = event[rows], event[~rows]
    return (
        f"{inside.sum():,} of {len(inside):,} customers churned, against {outside.sum():,} of {len(outside):,} others"
    )
