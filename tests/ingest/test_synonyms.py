"""Words of one meaning are one level, where the column holds nothing else."""

import pandas as pd
import pytest

from survpipe.ingest.synonyms import merge_synonyms


@pytest.mark.parametrize(
    ("cells", "merged"),
    [
        (["Yes", "Yes", "Y", "1", "no", "no", "False", None], ["Yes"] * 4 + ["no"] * 3 + [None]),
        (["F", "Female", "Female", "M", "Other"], ["Female"] * 3 + ["M", "Other"]),
        (["1-Year", "Annual", "Annual", "12 months", "MTM", "Month-to-month"], ["Annual"] * 4 + ["MTM"] * 2),
    ],
)
def test_the_commonest_spelling_stands_for_all(cells, merged):
    assert merge_synonyms(pd.Categorical(cells)).equals(pd.Categorical(merged))


@pytest.mark.parametrize("cells", [["F", "N", "S"], ["0", "1", "2", "yes"], ["Pro monthly", "Basic monthly", "Annual"]])
def test_grades_counts_and_plans_stay_apart(cells):
    assert list(merge_synonyms(pd.Categorical(cells))) == cells
