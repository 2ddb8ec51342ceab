import numpy as np

from survpipe.ingest.checks import settings
from tests.ingest.reading import read, refusal, saved, table

ROWS = np.arange(440)
FRAME = table(a=[f"a{row % 60}" for row in ROWS], b=[f"b{row % 101}" for row in ROWS], x=ROWS % 7)


def test_interactions_and_periods_multiply_the_terms(tmp_path):
    path, model = saved(tmp_path, FRAME), {"covariates": ["a", "b"]}
    assert "6,059 terms (5,900 from 'a' × 'b')" in refusal(path, model=model | {"interactions": [["a", "b"]]})
    cuts = {"b": list(np.arange(1, 21) / 2)}
    assert "2,159 terms (2,100 from 'b')" in refusal(path, model=model | {"time_varying": cuts})


def test_periods_multiply_the_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "MAX_MODEL_CELLS", 1_000)
    path = saved(tmp_path, FRAME)
    assert len(read(path, model={"covariates": "x"}).customers) == 440
    # Six of the eleven tenures lie beyond the cut.
    assert "2 terms (2 from 'x'), for 680 rows" in refusal(path, model={"covariates": "x", "time_varying": {"x": [5]}})


def test_a_column_that_names_customers_is_refused_without_naming_them(tmp_path):
    path = saved(tmp_path, FRAME.assign(email=[f"c{row}@example.com" for row in ROWS], pair=ROWS // 2))
    for message in (
        refusal(path, model={"covariates": "email"}),
        refusal(path, model={"covariates": "x", "strata": "email"}),
        refusal(path, {"duration": "tenure", "event": "email"}),
    ):
        assert "440" in message
        assert "@" not in message
    assert len(read(path, model={"covariates": "x", "strata": "pair"}).customers) == 440
