"""The variance of a change, against brute force and against simulated businesses."""

import numpy as np
import pytest

from survpipe.changes import hazard_ratios
from survpipe.changes.covariates import covariate_changes
from survpipe.changes.hazard_ratios import Fitted, hazard_ratio_changes
from survpipe.changes.pairing import Pairing
from survpipe.changes.retention import retention_changes
from survpipe.config.schema import Config
from survpipe.model.estimation import fit_model
from survpipe.stats.curves.paired import Noise, RetentionInfluence, shares_with_noise
from survpipe.stats.curves.product_limit import Curves
from tests.changes.exports import MODEL, business, customers_on

CONFIG = Config.model_validate({"data": {"id": "id"}, "model": MODEL})


def ratios(before, after, pairing):
    fits = (Fitted(each, CONFIG.model, fit_model(each, CONFIG)) for each in (before, after))
    return hazard_ratio_changes(*fits, pairing, 1.0, 1)


def snapshots(everyone, days=30):
    before, after = customers_on(everyone, 730), customers_on(everyone, 730 + days)
    return before, after, Pairing(before.customer, after.customer)


def tables(before, after, pairing):
    return {
        "retention": retention_changes(before, after, pairing),
        "hazard_ratios": ratios(before, after, pairing),
        "covariates": covariate_changes(before, after, CONFIG, pairing),
    }


def simulated_rates(size, businesses, days=30, **shock):
    """By table: the share of businesses in which anything moved, and the share of single tests with p < 0.05."""
    runs = [tables(*snapshots(business(size, seed, **shock), days)) for seed in range(businesses)]
    return {
        name: (
            np.mean([(run[name]["verdict"] == "moved").any() for run in runs]),
            np.mean([run[name]["p_value"] < 0.05 for run in runs]),
        )
        for name in runs[0]
    }


def test_influence_is_the_derivative_of_the_weighted_curve():
    rng = np.random.default_rng(0)
    duration, event = rng.integers(2, 9, 40).astype(float), rng.random(40) < 0.6
    entry = np.where(rng.random(40) < 0.4, rng.integers(0, duration), -np.inf)

    def retention(weight):
        return np.prod(
            [
                1 - weight[event & (duration == t)].sum() / weight[(entry < t) & (duration >= t)].sum()
                for t in range(2, 6)
            ]
        )

    slopes = [(retention(1 + 1e-6 * nudge) - retention(1 - 1e-6 * nudge)) / 2e-6 for nudge in np.eye(40)]
    influence, _ = RetentionInfluence(duration, event, entry).at(5.0)
    assert influence == pytest.approx(slopes, abs=1e-8)


def test_squared_influence_is_greenwoods_variance():
    customers = customers_on(business(), 730)
    influence, _ = RetentionInfluence(customers.duration, customers.event, None).at(6.0)
    error = Curves.fit(customers.duration, customers.event).at(np.array([6.0])).std_error[0, 0]
    assert np.square(influence).sum() == pytest.approx(error**2)


def test_the_variance_of_a_share_equals_the_sum_over_customers():
    before, after = np.random.default_rng(0).integers(-1, 3, (2, 200))

    def influence(codes, level):
        known = codes >= 0
        return known * ((codes == level) - np.mean(codes[known] == level)) / known.sum()

    sums = [np.square(influence(after, level) - influence(before, level)).sum() for level in range(3)]
    assert shares_with_noise(before, after, 3)[2].variance == pytest.approx(sums)


@pytest.mark.parametrize("noise", [(4.0, -1.0, 1.0), (4.0, 0.5, 1.0), (0.01, -0.2, 1.0)])
def test_limits_are_where_the_test_turns(noise):
    noise, change = Noise.stack([noise]), np.array([0.7])
    for limit in noise.limits(change):
        assert noise.p_value(change - limit) == pytest.approx(0.05)


def test_false_alarms_stay_near_five_percent_month_on_month():
    for name, (any_moved, single) in simulated_rates(4000, 80).items():
        assert any_moved <= 0.1, name
        assert 0.015 <= single <= 0.08, name


def test_a_quiet_few_days_are_not_an_improvement():
    """About two churners are due. The plain sum of squares would call most spells without any a change."""
    assert all(any_moved <= 0.05 for any_moved, _ in simulated_rates(600, 20, days=3).values())


def test_a_planted_change_is_found_only_by_pairing():
    before, after, pairing = snapshots(business(4000, shock=3, shocked="plus"))
    paired = tables(before, after, pairing)
    assert paired["hazard_ratios"].set_index("level")["verdict"].to_dict() == {
        "max": "noise",
        "plus": "moved",
        "": "noise",
    }
    assert (paired["retention"]["verdict"] == "moved").any()
    apart = tables(before, after, Pairing(before.customer, after.customer + 4000, "unknown"))
    assert all((table["verdict"] == "noise").all() for table in apart.values())


def test_a_sample_gives_the_same_ratios_and_nearly_the_same_limits(monkeypatch):
    both = snapshots(business(30_000))
    whole = ratios(*both)
    monkeypatch.setattr(hazard_ratios, "MOST_ROWS", 10_000)
    sampled = ratios(*both)
    assert sampled["sample_share"][0] == pytest.approx(10_000 / len(both[1]))
    assert sampled["ratio"].equals(whole["ratio"])
    widths = [np.log(table["upper"] / table["lower"]).to_numpy() for table in (sampled, whole)]
    assert widths[0] == pytest.approx(widths[1], rel=0.2)
