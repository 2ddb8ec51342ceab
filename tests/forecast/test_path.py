"""The path of today's customers."""

from dataclasses import replace

import pytest

from survpipe.forecast.path import path_table
from tests.forecast.cases import flexible_forecast, subscribers


@pytest.mark.parametrize(("unit", "first_day"), [("months", "2024-07-31"), ("periods", "")])
def test_only_a_known_unit_leads_to_dates(unit, first_day):
    forecast = flexible_forecast(subscribers(300))
    customers = replace(forecast.customers, facts=replace(forecast.customers.facts, as_of="2024-06-30", time_unit=unit))
    path = path_table(replace(forecast, customers=customers, config=forecast.config.with_data(time_unit=unit)))
    assert (path["time"][1], path["date_text"][1]) == (1, first_day)
