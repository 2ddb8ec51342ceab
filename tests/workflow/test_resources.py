"""What a job asks for."""

import numpy as np
import pandas as pd

from survpipe.workflow.resources import table_megabytes


def test_the_request_follows_the_rows_of_the_customer_table_however_well_it_packs(tmp_path):
    path, amounts = tmp_path / "customers.parquet", np.random.default_rng(0).random(1_000_000)
    assert table_megabytes(path) == 0
    for revenue in (amounts, amounts.round(1)):
        pd.DataFrame({"revenue": revenue}).to_parquet(path)
        assert table_megabytes(path) == 400
