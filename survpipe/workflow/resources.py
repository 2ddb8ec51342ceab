"""What a job asks for. The benchmark sets these requests beside the measured peaks."""

import json
import math
from pathlib import Path

from survpipe.config.model import Model

_SMALL_BYTES = 200_000
_COPIES_OF_THE_MATRIX = 3
_BYTES_PER_ROW = 400


def table_megabytes(customer_table: Path) -> int:
    """The memory of work on the customer table. Where each invoice has its own amount, that is as long as the log."""
    if _is_small(customer_table):
        return 0
    import pyarrow.parquet as pq

    return pq.read_metadata(customer_table).num_rows * _BYTES_PER_ROW // 1_000_000


def model_megabytes(model: Model | None, customer_table: Path) -> int:
    """The memory of a model's matrix in a fit. A column of many levels is small in the export, and wide here."""
    if model is None or _is_small(customer_table):
        return 0
    import pyarrow.parquet as pq

    stored = pq.read_metadata(customer_table)
    levels = json.loads(stored.metadata[b"survpipe"])["levels"]
    widths = {name: len(levels.get(name, ())) or model.splines.get(name, 1) for name in model.covariates}
    columns = sum(width * (1 + len(model.time_varying.get(name, ()))) for name, width in widths.items())
    columns += sum(math.prod(widths[name] for name in pair) for pair in model.interactions)
    pieces = 1 + len({cut for cuts in model.time_varying.values() for cut in cuts})
    return stored.num_rows * pieces * columns * 8 * _COPIES_OF_THE_MATRIX // 1_000_000


def _is_small(customer_table: Path) -> bool:
    return not customer_table.is_file() or customer_table.stat().st_size < _SMALL_BYTES
