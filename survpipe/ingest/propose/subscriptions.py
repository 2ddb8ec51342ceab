"""A file whose rows run from one date to another."""

from collections.abc import Sequence

import numpy as np

from survpipe.base.arrays import Bools
from survpipe.ingest.problems import counted, quoted
from survpipe.ingest.propose.as_of import latest_past, settle_as_of, today, write_as_of
from survpipe.ingest.propose.customers import Successions
from survpipe.ingest.propose.draft import NO_END, DeadEnd, Draft
from survpipe.ingest.propose.non_paying import ignore_non_paying
from survpipe.ingest.propose.objections import are_few
from survpipe.ingest.propose.profile import Profile, best_named, iso, share
from survpipe.ingest.propose.repeats import relate_rows
from survpipe.ingest.propose.spans import Span, by_dates, is_notice, refuse_swapped_dates
from survpipe.ingest.propose.stated_tenure import day_by_tenure
from survpipe.ingest.propose.statuses import (
    Status,
    find_cause,
    find_status,
    ignore_unpaid,
    is_named_status,
    possible_statuses,
    settled,
    shown_by,
    telling,
    write_status,
)
from survpipe.ingest.propose.vocabulary import meaning

_SHORT_SILENCE = 31  # days


def propose_subscriptions(draft: Draft, profiles: Sequence[Profile], span: Span, ids: Profile | None) -> Span:
    dates = [it for it in profiles if it.kind == "date" and it is not span.start]
    start, end = span.start, span.end
    refuse_swapped_dates(span)
    draft.set("start_date", start.name, "Filled in, and never after the end.")
    if span.is_of_some or _were_never_activated(start, profiles):
        draft.ignore(start.name, [""], "Those without this date never began to pay.")
    draft.set("end_date", end.name, "When service ends. An empty cell or a later date means active.")
    if span.placeholders.any():
        draft.add("missing", end.texts_at(span.placeholders), "Ends before every start, which stand for no end.")
    # Some ends, such as a failed payment, come without notice. A column that few of them have needs a plain name.
    announcing = (it for it in dates if is_notice(it, end, 0 if it.hint("notice") > 1 else 0.9))
    if notices := best_named(announcing, "notice"):
        draft.set("notice_date", notices[0].name, "Comes with the end, and before it.")
    later_days = (it for it in dates if share(it.values >= start.values, it.filled & start.filled) > 0.9)
    if trials := best_named(later_days, "trial_end"):
        draft.set("paid_from", trials[0].name, "A customer counts from the end of the trial.")
    flags = best_named((it for it in profiles if any(meaning(v, "yes") for v in it.levels)), "at_period_end")
    if flags and (periods := best_named((it for it in dates if it is not end), "period_end")):
        draft.set("cancel_at_period_end", flags[0].name, "Cancellations that are scheduled.")
        draft.set("period_end", periods[0].name)
    ids, reported = relate_rows(draft, profiles, span, ids) if ids else (None, None)
    status = _find_status(draft, [it for it in profiles if it is not ids], span, ids)
    if status is None and span.is_open and not end.hint("end"):
        latest = start.filled.copy()
        if ids and reported:
            latest[Successions.of(ids, reported.values).before] = False
        _ask_unless_churn_like(draft, span, latest)
    _ask_about_placeholder(draft, start)
    if (day := day_by_tenure(profiles, span)) and latest_past(start.values) <= day <= today():
        write_as_of(draft, day, float(np.nanmin(start.values)), "The day to which the tenures of the active run.")
    else:
        settle_as_of(draft, profiles, span.sound_start, end, status)
    if reported is None:
        draft.leavers = status.rows("churned") if status else span.ended
        find_cause(draft, profiles, draft.leavers)
    ignore_non_paying(draft, profiles, status.rows("churned") if status else span.ended, span.has_lasted)
    return span


def _were_never_activated(start: Profile, profiles: Sequence[Profile]) -> bool:
    """Rows without a start, which have the earlier day on which they were created. No status may call them active."""
    blank = ~start.filled
    created = (it for it in profiles if it.kind == "date" and it.hint("start") and share(it.filled, blank) > 0.98)
    return (
        start.hint("activation") > 0
        and any(share(it.values <= start.values, start.filled) > 0.98 for it in created)
        and not any(share(it.rows("active"), blank) > 0.1 for it in telling(possible_statuses(profiles)))
    )


def _find_status(draft: Draft, profiles: Sequence[Profile], span: Span, ids: Profile | None) -> Status | None:
    statuses = [by_dates(it, span) for it in possible_statuses(profiles)]
    clear = telling(statuses)
    named = [it for it in statuses if is_named_status(it.profile)]
    agreeing = [found for it in (*clear, *named, *statuses) if (found := shown_by(it, span.ended))]
    for status in (it for it in statuses if it.profile.hint("status") and it.values("unpaid")):
        ignore_unpaid(draft, status)
    if not span.is_open:
        if not (agreeing or clear or named):
            return None
        status = agreeing[0] if agreeing else find_status(draft, profiles, [], "No column says who left.")
        write_status(draft, status, "Every row has an end, so this says which of them are churn.")
        _ask_about_last_visits(draft, status, span)
        return status
    if not (agreeing or clear):
        return None
    if any(is_named_status(it.profile) for it in clear):
        # A reason for leaving agrees with the dates by design, and must not hide a status that does not.
        agreeing = [it for it in agreeing if is_named_status(it.profile)]
    status = (agreeing or clear)[0]
    # Beside a word for churn, another word for an end may well mean something else.
    status = next((it for it in clear if it.profile is status.profile), status)
    draft.left_out[status.profile.name] = "the status, which is the outcome"
    levels = status.profile.levels
    if running := [it for it in status.values(None) if share(span.ended, levels[it]) < 0.5]:
        status = status.with_meaning(dict.fromkeys(running, "active"))
        listed = ", ".join(map(quoted, running))
        draft.notes.append(f"Rows with {listed} count as active. If they never paid, list that in data.ignore.")
    status = settled(draft, status, have_ended=True)
    status, is_needed = _reconciled(draft, status, span, ids)
    write_status(draft if is_needed else (spare := Draft()), status, "Says which ends are churn.")
    draft.spare_status = {} if is_needed else {key: it for key, it in spare.data.items() if key != "ignore"}
    ignore_unpaid(draft, status)
    return status if agreeing or "contradicting_status" not in draft.keys.get("confirmed", ()) else None


def _ask_unless_churn_like(draft: Draft, span: Span, rows: Bools) -> None:
    """The longer ago customers joined, the more of them have left. Tickets are like that too, but last only days."""
    ended, older = span.has_end[rows], span.start.values[rows] < np.median(span.start.values[rows])
    grows = share(ended, older) - share(ended, ~older) > 3 * np.sqrt(4 * ended.var() / len(ended))
    if grows and share(span.has_lasted, span.has_end) > 0.2:
        return
    if not draft.ask(
        "end_date", f"Is {quoted(span.end.name)} the day on which a customer left?", {"yes": True, "no": False}
    ):
        raise DeadEnd("end_date", NO_END)


def _reconciled(draft: Draft, status: Status, span: Span, ids: Profile | None) -> tuple[Status, bool]:
    """Asks about the rows where the status and the dates disagree. Also returns whether the status must be read."""
    paid = ~status.rows("unpaid")
    undated = status.rows("churned") & ~span.has_end
    passed = status.rows("active") & (span.end.values < span.last_start) & span.has_end
    if ids:
        passed[Successions.of(ids, span.start.values).before] = False  # an earlier period
    if share(undated | passed, paid) <= 0.01:
        runs_on = status.rows("active") & (span.end.values == span.last_start)
        return status, bool(status.values("censored") or (runs_on | undated).any())
    if all(are_few(undated | passed, it) for it in (status.rows("churned"), status.rows("churned") | passed)):
        return status, True
    name, end = quoted(status.profile.name), quoted(span.end.name)
    faults = [f"{counted(undated.sum(), 'row')} that left by {name} lack a date in {end}"] * bool(undated.any())
    faults += [f"{counted(passed.sum(), 'row')} that are active by {name} have ended by {end}"] * bool(passed.any())
    answers = {"leave those rows out": "out", "trust the dates": "dates"}
    if passed.any():
        answers[f"trust the status: for the active, {end} is a last visit or a renewal"] = "status"
    never = [it for it in status.values("churned") if not span.has_end[status.profile.levels[it]].any()]
    if never and len(never) < len(status.values("churned")):
        answers[f"the rows with {', '.join(map(quoted, never))} were never paid for"] = "unpaid"
    choice = draft.ask("event", f"{', and '.join(faults)}. What should be done with them?", answers)
    if choice == "unpaid":
        return _reconciled(draft, status.with_meaning(dict.fromkeys(never, "unpaid")), span, ids)
    if choice == "status":
        draft.add("confirmed", ["active_past_end"], "An active customer's date is no end.")
    elif choice == "out":
        _allow_exclusions(draft, share(undated | passed, paid))
    else:
        draft.add("confirmed", ["contradicting_status"], "The dates are right where the status differs.")
    return status, choice != "dates"


def _ask_about_last_visits(draft: Draft, status: Status, span: Span) -> None:
    last = latest_past(span.end.values) if span.end.hint("last_seen") else span.last_start
    passed = status.rows("active") & (span.end.values < last)
    if share(passed) <= 0.01:
        return
    name, end = quoted(status.profile.name), quoted(span.end.name)
    text = (
        f"{counted(passed.sum(), 'row')} that are active by {name} have a past date in {end}, half of them by "
        f"{np.median(last - span.end.values[passed]):,.0f} days or more. What is that date?"
    )
    answers = {"a last visit or a renewal, and the end of those who left": True, "neither": False}
    if not (_is_visit_near_the_end(status, span) or draft.ask("confirmed", text, answers)):
        raise DeadEnd("end_date", NO_END)
    draft.set("end_date", span.end.name, "It dates the churn of those who left.")
    draft.add("confirmed", ["active_past_end"], "The date is the end of those who left, and of nobody else.")


def _is_visit_near_the_end(status: Status, span: Span) -> bool:
    """Not if customers pay for months without a visit, or are called gone only after a long silence."""
    end = span.end
    if not (end.hint("last_seen") and end.hint("activity")) or end.hint("end"):
        return False
    months_ago = (latest_past(end.values) - end.values) // _SHORT_SILENCE
    of_leavers = months_ago[status.rows("churned")]
    is_prompt = share(of_leavers < 2, of_leavers < 12) > 1 / 18  # a third of what an even flow gives
    return is_prompt and share(months_ago < 1, status.rows("active")) >= 0.9


def _ask_about_placeholder(draft: Draft, start: Profile) -> None:
    days, counts = np.unique(start.values[start.filled], return_counts=True)
    if len(days) < 10 or days[1] - days[0] <= max(366, 3 * np.median(np.diff(days))) or counts[0] < 10:
        return
    text = f"{counts[0]:,} rows start on {iso(days[0])}, and no other until {iso(days[1])}. What is that day?"
    if draft.ask("missing", text, {"an unknown start: leave those rows out": True, "their real start": False}):
        draft.add("missing", start.texts_at(start.values == days[0]), "Stands for an unknown start.")
        _allow_exclusions(draft, share(start.values == days[0]))
    else:
        draft.add("confirmed", ["placeholder_start"], "That many customers really started on the first day.")


def _allow_exclusions(draft: Draft, more: float) -> None:
    allowed = min(1.0, np.ceil(100 * (draft.keys.get("max_excluded", 0.005) + more)) / 100)
    draft.set("max_excluded", float(allowed), "Leaves the unusable rows out. The report counts them.")
