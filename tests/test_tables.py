import numpy as np
import pandas as pd

from survpipe.data.tables import read_csv, write_csv


def test_text_and_numbers_come_back_as_they_were(tmp_path):
    levels = ["", "01", "NA", "true", "=1+1", "'=x", "-5", "@a", 'say "hi",\nthen go', "東京"]
    table = pd.DataFrame({"level": levels, "value": [np.nan, 1e-300, 0.1 + 0.2, *range(7)], "empty": np.nan})
    write_csv(tmp_path / "table.csv", table)
    pd.testing.assert_frame_equal(read_csv(tmp_path / "table.csv"), table, check_exact=True)


def test_text_that_a_spreadsheet_would_run_gets_an_apostrophe(tmp_path):
    levels = pd.Categorical(["=1+1", "+1", "-x", "@a", "\tb", "a=b"])
    write_csv(tmp_path / "table.csv", pd.DataFrame({"level": levels, "coef": -1.5}))
    raw = pd.read_csv(tmp_path / "table.csv")
    assert list(raw["level"]) == ["'=1+1", "'+1", "'-x", "'@a", "'\tb", "a=b"]
    assert set(raw["coef"]) == {-1.5}
