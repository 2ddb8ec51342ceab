import math

import pytest

from survpipe.data import wording


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (wording.number(1234567.8), "1,234,568"),
        (wording.number(0.032854), "0.0329"),
        (wording.number(12.0), "12"),
        (wording.number(-1e-9), "−1e-09"),
        (wording.fixed(-0.001), "0.00"),
        (wording.ratio(1.00228), "1.0023"),
        (wording.ratio(0.02194), "0.022"),
        (wording.p_clause(1e-200), "p < 0.001"),
        (wording.p_clause(0.0496), "p = 0.0496"),
        (wording.percent(0.9996), "99.96%"),
        (wording.percent(0.997, 0), "99.7%"),
        (wording.percent(math.nan), "–"),
        (wording.money(-1234.5, "EUR"), "−€1,234"),
        (wording.money(12.5, "USD"), "$12.50"),
        (wording.money(12.4, "JPY"), "¥12"),
        (wording.money(1200, "kr"), "kr\N{NO-BREAK SPACE}1,200"),
        (wording.money(12.5, ""), "12.50"),
        (wording.compact(-1_250_000), "−1.25M"),
        (wording.day("2024-02-29T10:00:00Z"), "29 February 2024"),
        (wording.month("2025-03"), "March 2025"),
        (wording.listing(["{0}", "b", "c"], either=True), "{0}, b or c"),
        (wording.listing([]), ""),
        (wording.span(1, "months"), "1 month"),
        (wording.listing(["a", "b", "c", "d"], 3), "a, b and 2 more"),
        (wording.period(6, 12, "weeks"), "over 6 to 12 weeks"),
    ],
)
def test_numbers_read_as_they_should(text, expected):
    assert text == expected
