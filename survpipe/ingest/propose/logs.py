"""A file with many rows for each customer: payments, snapshots or visits. The gaps between the rows say which."""

from collections.abc import Mapping, Sequence

import numpy as np

from survpipe.base.arrays import Bools, Floats
from survpipe.ingest.problems import quoted
from survpipe.ingest.propose.billing_days import due_days, is_a_period, near_periods, settle_grace, settle_last_day
from survpipe.ingest.propose.bills import heed_status
from survpipe.ingest.propose.cadence import Waits, named_interval, propose_interval
from survpipe.ingest.propose.customers import Successions
from survpipe.ingest.propose.draft import NO_END, DeadEnd, Draft
from survpipe.ingest.propose.money import amounts
from survpipe.ingest.propose.non_paying import ignore_free_bills
from survpipe.ingest.propose.one_offs import ignore_one_offs
from survpipe.ingest.propose.profile import MOST_STATUSES, Profile, best_named, share
from survpipe.ingest.propose.silence import settle_silence
from survpipe.ingest.propose.snapshots import are_snapshots, is_padded, mark_absence
from survpipe.ingest.propose.statuses import possible_statuses, telling, unpaid_flags
from survpipe.ingest.propose.vocabulary import hint, meaning, period_in

NO_PERIODS = (
    "No column says how long each row pays for. Export each row's billing period too, or the invoices' line items, "
    "which state the period that is paid for."
)


def log_date(profiles: Sequence[Profile], ids: Profile | None) -> Profile | None:
    """The date that differs between a customer's rows, if customers have many."""
    if ids is None or len(pairs := Successions.of(ids)) < 0.2 * len(ids):
        return None
    if len(np.unique(ids.column.codes[pairs.before])) < 0.5 * ids.distinct and _fate(profiles):
        return None  # subscriptions, of which some customers have several
    dates = [it for it in profiles if it.kind == "date" and share(it.filled) > 0.7]
    changes = {it: pairs.changes(it) for it in dates}
    moving = [it for it in dates if changes[it] > max(0.02, 0.5 * max(changes.values()))]
    if any(it.hint("billing") and not it.month_format for it in moving):
        moving = [it for it in moving if not it.month_format]  # a bill's month beside its day
    return min(moving, key=_least_like_a_log_s_day, default=None)


def _fate(profiles: Sequence[Profile]) -> Profile | None:
    """A column that says who has left and who is still there, which the status of an order does not."""
    return next((it.profile for it in telling(possible_statuses(profiles)) if it.values("active")), None)


def _least_like_a_log_s_day(profile: Profile) -> tuple[bool, bool, float]:
    is_other = profile.hint("aside") or profile.hint("end") or profile.hint("last_seen")
    return bool(is_other), share(profile.filled) < 0.99, float(np.nanmean(profile.values))


def are_invoices(profiles: Sequence[Profile], ids: Profile, start: Profile, end: Profile) -> bool:
    """Every row has an end, and most are one billing period, which the customer's next row repeats."""
    pairs, lengths = Successions.of(ids, start.values), end.values - start.values
    follows = np.abs(start.values[pairs.after] - end.values[pairs.before]) <= 10
    repeats = share(follows & (np.abs(pairs.steps(lengths)) <= 4))
    near = near_periods(lengths)
    is_billed = share(is_a_period(lengths)) > 0.7
    # An amount for each month, beside periods of any length, is a subscription's rate.
    is_rate = any(
        share(near[it]) < 0.95 for amount in amounts(profiles) if (it := period_in(amount.name)) and it in near
    )
    return len(pairs) > 0.3 * len(ids) and share(end.filled) > 0.98 and repeats > 0.6 and is_billed and not is_rate


def propose_invoices(draft: Draft, profiles: Sequence[Profile], ids: Profile, start: Profile, end: Profile) -> None:
    if share(end.values > np.nanmax(start.values), start.values > np.nanmax(start.values) - 6) < 0.5:
        # Even the newest periods are over. Each invoice states the period before it, and pays for the one after.
        propose_log(draft, profiles, ids, end)
        if "interval" not in draft.keys:
            _refuse_mixed_periods(start, end)
        return
    propose_terms(draft, profiles, ids, start, end)


def propose_terms(draft: Draft, profiles: Sequence[Profile], ids: Profile, start: Profile, end: Profile) -> None:
    draft.set("rows", "payments", "Each row is one billing period.")
    draft.set("date", start.name)
    draft.set("end_date", end.name)
    paid, add_ons = ignore_one_offs(draft, profiles, ids, start, ~_ignore_unsettled(draft, profiles), end)
    settle_grace(draft, start, Successions.of(ids, start.values, paid & (add_ons == 0)))
    heed_status(draft, profiles, ids, start, end)
    _finish(draft, profiles, ids, start)


def _refuse_mixed_periods(start: Profile, end: Profile) -> None:
    """A customer's first invoice has no period before it, so the dates cannot say how long it pays for."""
    lengths = end.values - start.values
    near = near_periods(lengths)
    usual, other = sorted(near, key=lambda it: -near[it].sum())[:2]
    if near[other].sum() >= 5 and share(near[other], (lengths > 0) & ~near[usual]) > 0.4:
        raise DeadEnd(
            "interval",
            f"Each invoice states the period before it, a {usual} for some and a {other} for others. {NO_PERIODS}",
        )


def propose_log(draft: Draft, profiles: Sequence[Profile], ids: Profile, day: Profile) -> None:
    others = [it for it in profiles if it is not ids]
    pairs = Successions.of(ids, day.values)
    unpaid = _ignore_unsettled(draft, others)
    has_outcome = bool(telling(possible_statuses(others)))
    seems_billed = (unpaid.any() or (day.hint("billing") and not is_padded(ids, day))) and not has_outcome
    if not (seems_billed or named_interval(others, Waits.of(day, pairs))) and are_snapshots(day, pairs):
        draft.set("rows", "snapshots", f"The rows fall on {day.distinct} evenly spaced days, and customers recur.")
        draft.set("date", day.name)
        mark_absence(draft, others, ids, day, pairs)
    else:
        told = _ignore_cancellations(draft, others, pairs)
        draft.set("rows", "payments")
        draft.set("date", day.name)
        due = due_days(others, ids, day, ~unpaid & ~told)
        paid, add_ons = ignore_one_offs(draft, others, ids, due, ~unpaid & ~told)
        _propose_by_gaps(draft, others, ids, due, paid, add_ons)
        if draft.keys["rows"] == "payments":
            if due is day:
                settle_grace(draft, day, Successions.of(ids, day.values, paid & (add_ons == 0)))
            else:
                draft.set("grace_days", 31, "A month's dues may come on any day of it.")
            heed_status(draft, others, ids, day)
    _finish(draft, profiles, ids, day)


def _finish(draft: Draft, profiles: Sequence[Profile], ids: Profile, day: Profile) -> None:
    pairs = Successions.of(ids)
    earlier = (it for it in profiles if it.kind == "date" and share(it.values <= day.values + 31) > 0.95)
    if signups := best_named((it for it in earlier if pairs.changes(it) < 0.01), "start"):
        draft.set("start_date", signups[0].name, "The same in all of a customer's rows, and before them.")
    if draft.keys["rows"] != "activity":
        ignore_free_bills(draft, profiles, ids, day.values)
    settle_last_day(draft, day, next((it for it in profiles if it.name == draft.keys.get("end_date")), None))


def _ignore_cancellations(draft: Draft, profiles: Sequence[Profile], pairs: Successions) -> Bools:
    """Where the log is not read as one of changes, a cancellation is still no payment or visit. Returns such rows."""
    for profile in (it for it in profiles if it.kind == "text" and it.levels and not it.hint("reason")):
        gone = [value for value in profile.levels if hint(value, "left") > 1 or meaning(value, "churned", "changed")]
        is_settled = any(meaning(value, "settled") for value in profile.levels)
        # Beside a word for the active, it is the customer's status and not the kind of row.
        is_status = any(meaning(value, "active") for value in profile.levels)
        if gone and not is_settled and pairs.changes(profile) > (0.3 if is_status else 0.05):
            text = f"Some rows say {quoted(gone[0])} in {quoted(profile.name)}. How does this log show churn?"
            answers = {"by a customer's silence": False, "by such a row": True}
            if not draft.has_asked("rows") and draft.ask("rows", text, answers):
                raise DeadEnd(
                    "rows",
                    "No kinds of row plainly begin and end a subscription. Export both the sign-ups and the "
                    "cancellations, or write data.rows: changes with data.event, data.started and data.churned.",
                )
            if ends := [it for it in gone if not (is_status or meaning(it, "changed"))]:
                draft.ignore(profile.name, ends, "Rows that pay for no period.")
                return np.logical_or.reduce([profile.levels[it] for it in ends])
            break
    return np.zeros(len(profiles[0]), bool)


def _ask_about_fate(draft: Draft, profiles: Sequence[Profile]) -> None:
    """A silence is a definition of churn, and the file may have another."""
    if not (fate := _fate(profiles)) or draft.has_asked("rows"):
        return
    text = f"{quoted(fate.name)} says who left, but no column says when. What counts as churn?"
    if draft.ask("rows", text, {"a customer's silence": False, f"what {quoted(fate.name)} says": True}):
        raise DeadEnd("end_date", NO_END)
    draft.left_out[fate.name] = "another account of the outcome"


def _ask_about_other_sheet(draft: Draft, ids: Profile) -> None:
    if ids.name not in draft.ends_elsewhere or draft.has_asked("rows"):
        return
    end = quoted(draft.ends_elsewhere[ids.name])
    text = f"Another sheet has {end} for the same {quoted(ids.name)}. What counts as churn?"
    if draft.ask("rows", text, {"a customer's silence in this sheet": False, f"what {end} says": True}):
        raise DeadEnd("end_date", f"No sheet has both dates. Add {end} to the sheet that says when each one joined.")


def _ask_about_starts(draft: Draft, day: Profile) -> None:
    """A row that starts something holds until the next, and the silence after it is no churn."""
    if day.hint("start") < 2 or day.hint("activity") or period_in(day.name) or draft.has_asked("rows"):
        return
    text = f"Each row has a {quoted(day.name)}, and no end. What is a row?"
    if draft.ask("rows", text, {"a visit or a purchase": False, "a plan, which runs until the next row": True}):
        raise DeadEnd(
            "rows",
            "Export each plan's end. Or, if one value of a column stands for leaving, write data.rows: changes, with "
            "that column in data.event, the value in data.churned, and the plans in data.active.",
        )


def _ignore_unsettled(draft: Draft, profiles: Sequence[Profile]) -> Bools:
    """Returns the rows that were not paid."""
    unpaid = np.zeros(len(profiles[0]), bool)
    for profile in (it for it in profiles if 1 < len(it.levels) <= MOST_STATUSES):
        levels = [value for value in profile.levels if value]
        meanings = {value: meaning(value, "settled", "unpaid", "unsettled") for value in levels}
        if any(meaning(value, "shipped") for value in levels):  # an order on its way was placed, like any other
            meanings |= {value: "settled" for value in levels if meaning(value, "awaited")}
        if profile.hint("paid") or profile.hint("unpaid"):
            values = unpaid_flags(profile)
        elif _is_payment_status(profile, meanings):
            values = [it for it in levels if not _is_paid(draft, profile, it, meanings[it])]
        else:
            values = [it for it in levels if meaning(it, "trial") and _are_free(profiles, profile.levels[it])]
        if values:
            draft.ignore(profile.name, values, "Rows that were never paid for.")
            unpaid |= np.logical_or.reduce([profile.levels[value] for value in values])
    return unpaid


def _are_free(profiles: Sequence[Profile], rows: Bools) -> bool:
    return all(share(it.values > 0, rows) < 0.05 for it in amounts(profiles))


def _is_payment_status(profile: Profile, meanings: Mapping[str, str | None]) -> bool:
    """A customer's status, repeated in each of their rows, says nothing about the row."""
    is_named = profile.hint("status") > 0 or len(set(meanings.values()) - {None}) > 1
    return (
        is_named
        and "settled" in meanings.values()
        and not any(meaning(it, "active", "paused") and not meant for it, meant in meanings.items())
    )


def _is_paid(draft: Draft, profile: Profile, value: str, meant: str | None) -> bool:
    if meant:
        return meant == "settled"
    text = f"Were the {profile.levels[value].sum():,} rows with {quoted(value)} in {quoted(profile.name)} paid for?"
    return draft.ask("ignore", text, {"no": False, "yes": True})


def _propose_by_gaps(
    draft: Draft, profiles: Sequence[Profile], ids: Profile, day: Profile, paid: Bools, add_ons: Floats
) -> None:
    pairs = Successions.of(ids, day.values, paid & (add_ons == 0))
    gaps = pairs.steps(day.values)
    gaps = gaps[gaps > 0]
    if propose_interval(draft, profiles, Waits.of(day, pairs, add_ons), paid):
        draft.set("rows", "payments", "A customer's rows come one billing period apart.")
        return
    if add_ons.any():
        raise DeadEnd("interval", NO_PERIODS)
    near = {period: share(rows) for period, rows in near_periods(gaps).items()}
    period = max(near, key=near.__getitem__)
    # A trial makes each customer's first gap regular, and no other.
    later = pairs.steps(day.values)[np.isin(pairs.before, pairs.after)]
    if near[period] > 0.6 and (len(later) < 20 or share(near_periods(later)[period], later > 0) > 0.5):
        draft.set("rows", "payments", f"{near[period]:.0%} of the gaps between a customer's rows are about a {period}.")
        draft.set("revenue_per", period, "The period that each row pays for.")
        return
    if sum(near.values()) > 0.7 and day.hint("billing"):
        text = "The rows come one billing period apart, but not the same one for all. What counts as churn?"
        if draft.ask("rows", text, {"one length of silence for all": False, "the end of each row's own period": True}):
            raise DeadEnd("interval", NO_PERIODS)
    _ask_about_fate(draft, profiles)
    _ask_about_other_sheet(draft, ids)
    _ask_about_starts(draft, day)
    draft.set("rows", "activity", "A customer's rows come at no regular interval.")
    settle_silence(draft, ids, day, pairs)
