"""An export against the last: what is refused, and the honest exports that must not be."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from survpipe.changes.continuity import Export, discontinuities
from survpipe.changes.due import count_due
from survpipe.changes.pairing import Pairing
from survpipe.config.schema import Config
from survpipe.data.customers import Customers, Facts
from survpipe.data.units import tenure_between
from tests.changes.exports import OPENING, business, customers_on

EVERYONE = business()


def dated(people, day):
    seen, opening = people[people["start"] <= day], np.datetime64(OPENING)
    start, end = (opening + days.to_numpy(int) for days in (seen["start"], seen["end"].clip(upper=day)))
    return Customers(
        facts=Facts([], [3.0], 1.0, as_of=str(opening + day), method=2),
        id=seen["id"].reset_index(drop=True),
        row=np.arange(len(seen)) + 1,
        customer=pd.factorize(seen["id"])[0],
        duration=tenure_between(start, end, "months"),
        event=(seen["end"] <= day).to_numpy(),
        start_date=start,
    )


def findings(before, after, *, is_same_file=False, has_ids=True, grace=0):
    config = Config.model_validate({"data": {"id": "id" if has_ids else None}})
    exports = Export(before, "a"), Export(after, "a" if is_same_file else "b")
    pairing = Pairing.by_id(before, config, after, config)
    return [found.finding for found in discontinuities(*exports, pairing, 0.02, grace)]


def known_on(people, day):
    """As a file that was made on that day, whatever day it is then taken for."""
    return people[people["start"] <= day].assign(end=people["end"].where(people["end"] <= day, 9999))


def returned(people):
    """A tenth of those who had left are back, in a row that replaces their old one."""
    is_back = (people["end"] < 650) & (people.index % 10 == 0)
    return people.assign(start=people["start"].mask(is_back, 720), end=people["end"].mask(is_back, 9999))


FAULTS = {
    "delivered_again": (known_on(EVERYONE, 700), ["stale"]),
    "made_mid_month": (known_on(EVERYONE, 712), ["stale"]),
    "no_new_customers": (EVERYONE[EVERYONE["start"] <= 700], ["stale"]),
    "no_new_cancellations": (EVERYONE.assign(end=EVERYONE["end"].where(EVERYONE["end"] <= 700, 9999)), ["stale"]),
    "old_cancellations_blanked": (
        EVERYONE.assign(end=EVERYONE["end"].mask(EVERYONE["end"] < 500, 9999)),
        ["rewritten"],
    ),
    "last_fifth_cut": (EVERYONE[:1200], ["rewritten"]),
    "leavers_dropped": (EVERYONE[(EVERYONE["end"] > 700) | (EVERYONE.index % 3 > 0)], ["rewritten"]),
    "honest": (EVERYONE, []),
    "rolling_window": (EVERYONE[EVERYONE["end"] >= 365], []),
    "a_few_erased": (EVERYONE[15:], []),
}


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("name", FAULTS)
def test_each_kind_of_export(name, has_ids):
    people, expected = FAULTS[name]
    assert findings(dated(EVERYONE, 700), dated(people, 730), has_ids=has_ids) == expected


def test_returning_customers_and_late_cancellations_are_normal():
    assert findings(dated(EVERYONE, 700), dated(returned(EVERYONE), 730)) == []
    late = (EVERYONE.assign(end=EVERYONE["end"].where(EVERYONE["end"] <= day - 35, 9999)) for day in (700, 730))
    assert findings(*map(dated, late, (700, 730))) == []


def test_a_hole_in_a_log_is_no_wave_of_customers_who_left_and_came_back():
    spans_it = (EVERYONE["start"] < 500) & (EVERYONE["end"] > 570)
    holed = pd.concat([EVERYONE.assign(end=EVERYONE["end"].mask(spans_it, 500)), EVERYONE[spans_it].assign(start=570)])
    assert findings(dated(EVERYONE, 700), dated(holed, 730)) == ["rewritten"]
    assert findings(dated(holed, 700), dated(holed, 730)) == []


def test_a_weekly_export_may_record_its_cancellations_over_a_week_late():
    people = business(8000)
    late = (people.assign(end=people["end"].where(people["end"] <= day - 10, 9999)) for day in (700, 707, 700))
    before, honest, frozen = map(dated, late, (700, 707, 707))
    assert (findings(before, honest), findings(before, frozen)) == ([], ["stale"])


def test_payments_that_may_still_come_are_not_missed_in_a_trade_that_takes_no_new_customers():
    def log_on(day):
        people = EVERYONE[EVERYONE["start"] < 300]
        customers = dated(people.assign(end=people["end"].where(people["end"] <= day - 30, 9999)), day)
        until = str(np.datetime64(OPENING) + day - 30)
        return replace(customers, facts=replace(customers.facts, observed_until=until, grace_days=30))

    assert findings(log_on(700), log_on(701)) == []


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_return_within_the_grace_undoes_no_churn(has_ids):
    paused = EVERYONE.assign(end=EVERYONE["end"].mask((EVERYONE["end"] > 800) & (EVERYONE.index % 10 == 0), 700))
    exports = dated(paused[paused["start"] < 700], 700), dated(EVERYONE, 730)
    assert findings(*exports, has_ids=has_ids) == ["rewritten"]
    assert findings(*exports, has_ids=has_ids, grace=1) == []


def test_an_older_export_is_named_with_and_without_dates():
    assert findings(dated(EVERYONE, 730), dated(EVERYONE, 700)) == ["older"]
    assert "older" in findings(customers_on(EVERYONE, 730), customers_on(EVERYONE, 700))
    assert findings(customers_on(EVERYONE, 700), customers_on(EVERYONE, 730)) == []


def test_without_dates_tenure_must_grow_and_churn_must_stay():
    def on(day, as_of, people=EVERYONE):
        customers = customers_on(people, day)
        return replace(customers, facts=replace(customers.facts, as_of=as_of))

    assert findings(on(700, "2024-01-31"), on(700, "2024-02-29"), is_same_file=True) == ["stale"]
    assert findings(on(700, "2024-01-31"), on(700, "2024-01-31"), is_same_file=True) == []
    assert findings(on(700, None), on(730, None, FAULTS["old_cancellations_blanked"][0])) == ["rewritten"]


@pytest.mark.parametrize(("unit", "found"), [("months", ["stale"]), ("periods", [])])
def test_a_tenure_of_unknown_unit_need_not_grow_in_a_month(unit, found):
    customers = customers_on(EVERYONE, 700)
    days = ("2024-01-31", "2024-02-29")
    assert (
        findings(*(replace(customers, facts=replace(customers.facts, as_of=it, time_unit=unit)) for it in days))
        == found
    )


@pytest.mark.parametrize("size", [60, 300, 3000])
def test_honest_exports_are_next_to_never_refused(size):
    steps = [(seed, 700, 700 + (1, 7, 30, 90)[seed % 4]) for seed in range(100)]
    refused = [findings(*(dated(business(size, seed), day) for day in days)) for seed, *days in steps]
    assert sum(map(bool, refused)) <= 1


def test_nothing_is_due_between_the_days_of_a_monthly_batch():
    month_ends = (np.arange("2023-02", "2024-04", dtype="M8[M]").astype("M8[D]") - 1).repeat(40)
    last = np.datetime64("2024-02-29")
    assert (count_due(month_ends, last, last + 30), count_due(month_ends, last, last + 31)) == (0, 40)
