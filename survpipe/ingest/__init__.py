"""From a source to one validated customer table."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from survpipe.config.schema import Config
    from survpipe.ingest.reader import Reading


def read_customers(config: "Config", source: Path | None = None, *, active_only: bool = False) -> "Reading":
    """Reads and validates the data, or raises `Refusal`. `source` is a file to read in place of `data.path`.

    With `active_only` the file is one to score: it need hold no churn, and no tables are made.
    """
    # Imported here so that the launcher can use `ingest.sql` without paying for pandas.
    from survpipe.ingest.reader import read

    return read(config, source, active_only)
