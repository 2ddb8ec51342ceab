"""What the page says of data whose shape could mislead."""

import numpy as np
import pytest

from survpipe.report.findings import reasons, timing
from survpipe.report.measures import Measures
from survpipe.report.shown_tables import ShownTables
from tests.forecast.cases import subscribers
from tests.forecast.test_odd_shapes import filled_in, with_lives
from tests.pipeline import config_of, run_steps

MONTHS = Measures("months", "", is_dated=False)


def tables_of(frame, folder, step, **keys):
    config = config_of(frame.drop(columns="life"), folder, {"id": "id"}, horizons=[12], **keys)
    return ShownTables(run_steps(config, folder, "read_data", step).tables())


@pytest.mark.parametrize("is_renewal", [False, True])
def test_a_pile_of_stayers_and_leavers_is_no_spike(tmp_path, is_renewal):
    tables = tables_of(filled_in(is_renewal), tmp_path, "time_churn")
    assert ("spikes as tenure reaches 24 months" in timing.tenure(tables, MONTHS)) == is_renewal
    assert ("pile up at 23 to 24 months" in timing.tenure_caption(tables, MONTHS)) != is_renewal


@pytest.mark.parametrize(
    ("life", "claim"),
    [
        (lambda rng: np.where(rng.random(2000) < 0.3, rng.uniform(0, 6, 2000), np.inf), "Nobody has left after"),
        (lambda rng: 30 * rng.weibull(2.5, 2000), "Churn rises with tenure"),
        (lambda rng: rng.exponential(8, 2000).clip(max=18), "Churn is highest at a tenure of 17 to 18 months"),
        (lambda rng: rng.exponential(30, 2000), "Churn averages 3."),
    ],
)
def test_the_shape_of_churn_by_tenure_is_named(tmp_path, life, claim):
    rng = np.random.default_rng(0)
    tables = tables_of(with_lives(life(rng), rng.uniform(0, 30, 2000)), tmp_path, "time_churn")
    assert timing.tenure(tables, MONTHS).startswith(claim)


def test_a_groups_headline_names_its_large_levels_as_a_person_would_write_them(tmp_path):
    frame = subscribers(2000)
    frame["tier"], frame["version"] = np.where(frame["contract"] == "Monthly", "1.0", "0.0"), "2.0"
    frame.loc[:11, ["tier", "version", "churn"]] = "2.0", "2.1", 1
    frame.loc[:11, "tenure"] = [*range(1, 12), 20]
    tables = tables_of(frame, tmp_path, "estimate_curves", groups=["tier", "version"])
    assert "remain for “0”" in reasons.group(tables, "tier", MONTHS)
    assert reasons.group(tables, "tier", MONTHS).endswith("for “1”.")
    assert reasons.group(tables, "version", MONTHS).endswith("for “2.1” (12 customers).")
    assert "“2.0”" in reasons.group(tables, "version", MONTHS)
