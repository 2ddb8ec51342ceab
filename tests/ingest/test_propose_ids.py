"""Ids that several people share, ids of very few customers, and what `init` says of people."""

import numpy as np
import pandas as pd

from tests.ingest.proposals import BILLS, GONE, ROWS, found, keys, proposal, true_totals

NAMED = ROWS.rename(columns={"who": "customer_id"}).assign(full_name=[f"Ann Lee{it}" for it in ROWS.index])


def test_an_id_of_several_people_is_asked_about(tmp_path):
    ids = NAMED.customer_id.mask(ROWS.index % 10 == 1).ffill()
    shared = NAMED.assign(customer_id=ids)
    assert "30 values of 'customer_id' have rows that differ in 'full_name'" in keys(tmp_path, shared)["id"]
    assert found(tmp_path, shared, 1) == true_totals(ROWS)


def test_one_name_in_two_spellings_is_one_person_who_may_return(tmp_path):
    early = NAMED[ROWS.end < "2023-06-30"]
    back = early.assign(start=pd.Timestamp("2024-01-15"), end=pd.NaT, full_name=early.full_name.str.upper())
    counts = f"{GONE.sum()} departures ({len(back)} followed by a return), {(~GONE).sum() + len(back)} active"
    assert counts in proposal(tmp_path, pd.concat([NAMED, back]))


def test_a_log_of_few_customers_has_an_id(tmp_path):
    few = ROWS[(ROWS.end.fillna(ROWS.start.max()) - ROWS.start).dt.days > 700][:9]
    log = BILLS[BILLS.who.isin(few.who)].drop(columns="end").rename(columns={"who": "customer"})
    assert len(log) > 20 * len(few) and keys(tmp_path, log)["id"] == "customer"


def test_a_surname_is_left_out_as_one_and_a_narrow_number_gets_a_step(tmp_path):
    rng = np.random.default_rng(0)
    table = ROWS.assign(last_name=rng.choice(["Lee", "Roy", "Kim"], 300), discount=rng.choice([0, 0.1, 0.9], 300))
    text = proposal(tmp_path, table)
    assert "- last_name: a name," in text and "discount: 0.1" in text
