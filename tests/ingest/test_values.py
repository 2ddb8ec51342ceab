import numpy as np
import pytest

from survpipe.ingest import limits
from survpipe.ingest.parsing import locales
from tests.ingest.reading import DURATIONS, read, refusal, saved, table

FEE = {"covariates": ["fee"], "trusted": ["fee"]}


def fees(tmp_path, cells, sep=",", **data):
    path = saved(tmp_path, table(fee=cells).to_csv(index=False, sep=sep))
    return read(path, DURATIONS | data, model=FEE).customers.numbers["fee"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "1,000"], [1234.5, 1000]),
        (["1.234,5", "1.000"], [1234.5, 1000]),
        (["1\xa0234,5", "1\u202f000"], [1234.5, 1000]),
        (["CHF 1’234.50", "CHF 7"], [1234.5, 7]),
        (["₹1,23,456", "₹5"], [123456, 5]),
        (["-$5", "$-6", "($7.50)", "8-", "−9"], [-5, -6, -7.5, -8, -9]),
        (["1,200", "950"], [1200, 950]),
        (["$1,234", "$5,678"], [1234, 5678]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1e3", "+.5"], [1000, 0.5]),
        (["NA", "n/a", "NULL", "", "3"], [np.nan] * 4 + [3]),
    ],
)
def test_numbers_as_written(tmp_path, cells, expected):
    np.testing.assert_array_equal(fees(tmp_path, cells), expected)


def test_a_mark_that_reads_both_ways_needs_the_key(tmp_path):
    path = saved(tmp_path, table(fee=["1.234", "5.678"]).to_csv(index=False, sep=";"))
    assert "data.decimal" in refusal(path, model=FEE)
    assert list(fees(tmp_path, ["1.234", "5.678"], ";", decimal=",")) == [1234, 5678]
    assert list(fees(tmp_path, ["1.234", "5.678"], ";", decimal=".")) == [1.234, 5.678]


def test_another_column_can_settle_the_mark(tmp_path):
    path = saved(tmp_path, table(fee=["1.234", "5.678"], rate=["0,5", "2"]).to_csv(index=False, sep=";"))
    assert list(read(path, model=FEE).customers.numbers["fee"]) == [1234, 5678]


@pytest.mark.parametrize(
    ("odd", "words"), [("call us", "'call us' (data row 301)"), ("inf", "'inf'"), ("2,5", "decimal mark")]
)
def test_one_odd_cell_after_many_numbers_is_refused(tmp_path, odd, words):
    assert words in refusal(saved(tmp_path, table(fee=["1.5"] * 300 + [odd])), model=FEE)


def test_mixed_currencies_are_refused(tmp_path):
    assert "mixes $ and €" in refusal(saved(tmp_path, table(fee=["$5", "€5"])), model=FEE)


def test_declared_missing_values_reach_numbers(tmp_path):
    np.testing.assert_array_equal(fees(tmp_path, ["?", "4"], missing=["?"]), [np.nan, 4])
    np.testing.assert_array_equal(fees(tmp_path, ["-999", "4"], missing=["-999"]), [np.nan, 4])


def test_exactly_ninety_percent_numbers_are_levels(tmp_path):
    customers = read(saved(tmp_path, table(fee=["10", "2", "2"] * 3 + ["3+"])), model=FEE).customers
    assert list(customers.labels["fee"].categories) == ["2", "10", "3+"]
    assert customers.facts.groups == ["fee"]


def test_levels_merge_under_their_commonest_spelling(tmp_path):
    path = saved(tmp_path, table(plan=["tier 10", "Tier 10", "Tier 10", "TIER10", "Tier 2", "NA", "None", ""]))
    plan = read(path, groups="plan").customers.labels["plan"]
    assert list(plan.categories) == ["NA", "None", "Tier 2", "Tier 10"]
    assert list(plan.codes) == [3, 3, 3, 3, 2, 0, 1, -1]
    assert list(read(path, DURATIONS | {"missing": "NA"}, groups="plan").customers.labels["plan"].codes[5:]) == [
        -1,
        0,
        -1,
    ]


def test_a_flag_can_be_a_number_and_a_group(tmp_path):
    customers = read(saved(tmp_path, table(fee=[0, 1, 1])), groups="fee", model=FEE).customers
    assert list(customers.numbers["fee"]) == [0, 1, 1]
    assert list(customers.labels["fee"]) == ["0", "1", "1"]


def test_an_id_is_no_covariate(tmp_path):
    for rows, words in ((200, "only 200 rows"), (6000, f"is {limits.MAX_COVARIATE_LEVELS}")):
        assert words in refusal(saved(tmp_path, table(fee=[f"c{row}" for row in range(rows)])), model=FEE)


def test_revenue_is_converted_to_the_time_unit(tmp_path):
    data = DURATIONS | {"revenue": "fee", "revenue_per": "year"}
    reading = read(saved(tmp_path, table(fee=["120", ""])), data)
    np.testing.assert_allclose(reading.customers.revenue, [10, np.nan])
    assert reading.tables["data_summary"]["missing_revenue"][0] == 1


def test_event_codings(tmp_path):
    assert list(read(saved(tmp_path, table(churn=["1.0", "no", " TRUE"]))).customers.event) == [True, False, True]
    path = saved(tmp_path, table(churn=["Closed", "", "paused"]))
    assert "data.churned or data.active" in refusal(path)
    assert "'paused' (data row 3)" in refusal(path, DURATIONS | {"churned": "closed", "active": [""]})
    listed = DURATIONS | {"churned": "closed", "active": ["", "Paused"]}
    assert list(read(path, listed).customers.event) == [True, False, False]


def test_a_flag_for_staying_is_not_taken_for_churn(tmp_path):
    path, data = saved(tmp_path, table(is_active=[1, 0])), DURATIONS | {"event": "is_active"}
    assert "who stayed" in refusal(path, data)
    assert list(read(path, data | {"churned": "0", "active": "1"}).customers.event) == [False, True]


def test_settings_are_checked_against_the_data_all_at_once(tmp_path):
    model = {
        "covariates": ["plan", "fee", "regoin"],
        "reference": {"plan": "Basik", "fee": "1"},
        "splines": {"plan": 3},
        "time_varying": {"fee": [99]},
    }
    path = saved(tmp_path, table(plan=["Basic", "Pro"], fee=[1, 2], region=["N", "S"]))
    message = refusal(path, model=model, profiles={"A": {"fee": "high", "plan": "pro"}})
    assert len(message.splitlines()) == 6
    for words in ("mean 'region'", "mean 'Basic'", "model.categorical", "model.splines", "at 99", "'high'"):
        assert words in message


@pytest.mark.parametrize("cells", [[" $-   ", " $12.00 ", " $(3.50)"], ["-   €", "12,- €", "-3,50 €"]])
def test_accounting_formats(tmp_path, cells):
    customers = read(saved(tmp_path, table(x=cells)), model={"covariates": "x"}).customers
    assert list(customers.numbers["x"]) == [0, 12, -3.5]


def test_every_countrys_abbreviation_is_a_currency_and_a_word_is_none():
    assert all(map(locales.is_currency, locales._abbreviations()))
    assert not any(map(locales.is_currency, ["plan", "Tier", "store"]))
