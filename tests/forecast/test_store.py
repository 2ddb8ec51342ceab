"""A run's forecaster, read back."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from survpipe.config.schema import Config
from survpipe.data.artefacts import COX_MODEL, CUSTOMER_TABLE, FORECASTER
from survpipe.data.customers import Customers
from survpipe.data.tables import read_csv
from survpipe.forecast.published import published_forecaster
from survpipe.forecast.store import load, save
from survpipe.forecast.totals import churner_limits
from tests.forecast.cases import COX, MODELS, cox_forecast, run_forecast, subscribers

(FORMAT_1,) = (Path(__file__).parents[1] / "workflow/format_1").glob("2*")
STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("model", [None, MODELS["everything"], MODELS["lasso"]])
def test_a_stored_forecaster_gives_the_same_chances_and_limits(model, tmp_path):
    forecast = cox_forecast(subscribers(500), model)
    save(forecast.forecaster, tmp_path / "stored")
    stored = load(tmp_path / "stored")
    assert_array_equal(*(each.chances(forecast.active, 7.5).probability for each in (stored, forecast.forecaster)))
    assert churner_limits(stored, forecast.active, 2) == churner_limits(forecast.forecaster, forecast.active, 2)
    (_, low, high), (_, lower, higher) = (churner_limits(stored, forecast.active, 2, level) for level in (0.95, 0.99))
    assert lower < low < high < higher


def test_a_file_that_is_no_forecaster_is_not_loaded(tmp_path):
    np.savez(tmp_path / "pickled", description=np.array([{}], dtype=object))
    np.savez(tmp_path / "other", description=np.frombuffer(b'{"part": "Path", "fields": {}}', np.uint8))
    (tmp_path / "cut.npz").write_bytes((tmp_path / "other.npz").read_bytes()[:50])
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=r"pickle|no forecaster"):
            load(path)


@pytest.mark.parametrize("model", MODELS)
def test_a_run_of_format_1_gets_its_forecaster_from_its_tables(model, tmp_path):
    job = run_forecast(subscribers(400), tmp_path, MODELS[model], forecast=COX)
    for name in (FORECASTER, COX_MODEL):
        job.path(name).unlink()
    (tmp_path / "manifest.json").write_text('{"format_version": 1}')
    forecaster, customers = published_forecaster(tmp_path, job.customers, job.config)
    chances = forecaster.chances(customers.take(customers.is_active()), 3).probability
    assert_allclose(np.sort(chances), read_csv(job.path("customers/at_risk.csv"))["churn_probability"][::-1])


def test_the_stored_run_of_format_1_forecasts_by_its_published_curve():
    config = Config.model_validate(json.loads((FORMAT_1 / "manifest.json").read_bytes())["config"])
    forecaster, customers = published_forecaster(FORMAT_1, Customers.read(FORMAT_1 / CUSTOMER_TABLE), config)
    time, survival = read_csv(FORMAT_1 / "tables/retention.csv").loc[0, ["time", "survival"]]
    anyone = customers.take(np.array([0]))
    newcomer = replace(anyone, duration=np.array([-1e-6]))
    assert forecaster.chances(newcomer, time + 1e-6).probability == pytest.approx(1 - survival)


def test_a_flexible_forecaster_from_an_earlier_release_gives_the_chances_it_gave_then():
    """Never write these files again: they stand for the runs that users have kept."""
    customers = Customers.read(STORED / "customers.parquet")
    forecaster, expected = load(STORED / "forecaster.npz"), read_csv(STORED / "chances.csv")
    assert forecaster.trees and forecaster.side and forecaster.known_ends
    assert_allclose(forecaster.path(customers, [1, 14.5]).T, expected[["near", "far"]], rtol=1e-9)
    assert_allclose(forecaster.causes.split(forecaster, customers, 1)[0], expected["first_cause"], rtol=1e-9)
