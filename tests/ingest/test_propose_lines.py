"""A customer's purchase lines, bills and prepaid terms are one customer."""

import numpy as np
import pandas as pd
import pytest

from survpipe.ingest.histories.lines import fold_lines
from tests.ingest.proposals import EXPORTED, GONE, ROWS, bills, found, keys, true_totals

TENURES = ROWS[["who", "mrr"]].assign(tenure_months=(ROWS.end.fillna(EXPORTED) - ROWS.start).dt.days // 30, churn=GONE)


def test_lines_of_one_tenure_and_outcome_are_one_customer_who_pays_their_sum(tmp_path):
    lines = pd.concat([TENURES.assign(item="a"), TENURES[::2].assign(item="b", mrr=3), TENURES[::3].assign(item="c")])
    churned, active, revenue = true_totals(ROWS)
    assert found(tmp_path, lines) == (churned, active, revenue + 3 * (~GONE[::2]).sum())


@pytest.mark.parametrize("kind", ["a few equal pairs", "clusters that are seen equally long"])
def test_other_repeats_of_an_id_stay_apart(kind):
    rng = np.random.default_rng(0)
    left = rng.random(400) < 0.04
    customer, duration = np.arange(400) // 2, np.where(left, rng.integers(1, 9, 400), 10.0 + np.arange(400) // 8)
    if kind == "a few equal pairs":
        customer, left = np.r_[customer[:10], 10:400], np.r_[[False] * 10, left[10:]]
    assert not fold_lines(customer, duration, 1.0 * left, None, np.ones(400, bool))[0].any()


def test_a_flag_for_being_retained_at_some_tenure_is_the_outcome(tmp_path):
    frame = TENURES.assign(retained_12m=~GONE).drop(columns="churn")
    assert found(tmp_path, frame) == true_totals(ROWS)


def with_churn_dates(paid, on_every_row=False):
    ends = paid.who.map(ROWS.set_index("who").end).where(on_every_row | ~paid.who.duplicated(keep="last"))
    return paid.drop(columns="end").assign(churn_date=ends).rename(columns={"start": "billing_date"})


@pytest.mark.parametrize("on_every_row", [False, True])
def test_bills_with_a_churn_date_do_not_run_at_once(tmp_path, on_every_row):
    assert found(tmp_path, with_churn_dates(bills(ROWS), on_every_row)) == true_totals(ROWS)


def test_init_asks_where_bills_stop_without_a_churn_date(tmp_path):
    frame = with_churn_dates(bills(ROWS))
    frame.loc[frame.who.isin(ROWS.who[::2]), "churn_date"] = pd.NaT
    assert "stopped paying" in keys(tmp_path, frame)["rows"]


def test_terms_with_gaps_between_them_are_payments(tmp_path):
    terms = bills(ROWS).sample(frac=0.3, random_state=0).rename(columns={"end": "expiry_date"})
    data = keys(tmp_path, terms.assign(status=np.resize(["active", "expired"], len(terms))), 1)
    assert (data["rows"], data["date"], data["end_date"]) == ("payments", "start", "expiry_date")
