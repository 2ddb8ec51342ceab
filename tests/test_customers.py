import pandas as pd

from tests.pipeline import FORECAST_STEPS, TUTORIAL, config_of, run_steps


def test_one_overlapping_customer_does_not_make_every_earlier_row_active(tmp_path):
    rows = [("a", 0, 3, 0), ("a", 3, 7, 0), ("b", 0, 5, 1), ("b", 0, 2, 0), ("c", 0, 4, 0), ("c", 4, 6, 1)]
    frame = pd.DataFrame(rows, columns=["id", "entry", "tenure", "churn"])
    customers = run_steps(config_of(frame, tmp_path, {"id": "id", "entry": "entry"}), tmp_path, "read_data").customers
    assert customers.facts.repeats == "subscriptions"
    assert list(customers.is_latest()) == [False, True, True, True, False, True]


def test_a_backdated_run_leaves_out_those_not_yet_seen_without_refusing(tmp_path):
    frame = pd.DataFrame({"start": "2024-01-01", "end": ["2024-01-20", "", ""], "entry": [0, 10, 200]})
    dates = {"duration": None, "event": None, "start_date": "start", "end_date": "end", "time_unit": "days"}
    config = config_of(frame, tmp_path, dates | {"entry": "entry", "as_of": "2024-03-01", "backdated": True})
    assert run_steps(config, tmp_path, "read_data").table("exclusions").to_numpy().tolist() == [
        ["first seen after as_of", 1]
    ]


def test_a_large_table_reads_its_numbers_on_demand_with_the_same_results(tmp_path, monkeypatch):
    frame = (
        pd.read_csv(TUTORIAL).rename(columns={"monthly_charges": "fee.net"}).assign(fee=lambda table: table.index % 7)
    )
    config = config_of(frame, tmp_path, model={"covariates": ["fee", "fee.net", "contract_type"]})
    steps = ("read_data", "estimate_curves", "time_churn", "fit_cox", "check_hazards", "predict_effects")
    steps += tuple(FORECAST_STEPS)
    run_steps(config, tmp_path / "kept", *steps)
    monkeypatch.setattr("survpipe.data.customers._ROWS_KEPT_IN_MEMORY", 10)
    job = run_steps(config, tmp_path / "read", *steps)
    assert not isinstance(job.customers.numbers, dict)
    for name in job.artefacts():
        assert (tmp_path / "read" / name).read_bytes() == (tmp_path / "kept" / name).read_bytes(), name
