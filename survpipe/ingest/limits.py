"""The sizes past which input is refused at once. `docs/input.md` states them."""

from survpipe.base.errors import Refusal

MAX_ROWS = 50_000_000
MAX_LOG_ROWS = 120_000_000  # a dated source is streamed, and only its spells have to fit in memory
MAX_COLUMNS = 20_000
MAX_COVARIATE_LEVELS = 500
MAX_GROUP_LEVELS = 2_000
MAX_SEGMENTS = 50
MAX_MODEL_TERMS = 2_000  # the fit takes time in proportion to their square
MAX_MODEL_CELLS = 500_000_000  # rows x terms, after the split into periods
MAX_SHEET_CELLS = 100_000_000
MAX_UNPACKED_BYTES = 16 * 10**9
MAX_WORKBOOK_BYTES = 2 * 10**9

# Real exports pack about 10 to 1. Judging by the ratio stops a runaway archive long before the absolute limit.
MAX_PACKING_RATIO = 200
ALWAYS_UNPACKED_BYTES = 250 * 10**6


def check_shape(rows: int = 0, columns: int = 0) -> None:
    if rows > MAX_ROWS:
        raise Refusal(f"has over {MAX_ROWS:,} rows, which is the limit. Split the export, or take a sample.")
    if columns > MAX_COLUMNS:
        raise Refusal(f"has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Export only those that you need.")


def check_log_size(rows: int) -> None:
    if rows > MAX_LOG_ROWS:
        raise Refusal(f"has over {MAX_LOG_ROWS:,} rows, which is the limit. Export a sample of the customers.")


def check_size(unpacked: int, packed: int, most: int = MAX_UNPACKED_BYTES) -> None:
    limit = min(most, max(ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * packed))
    if unpacked > limit:
        raise Refusal(f"holds over {limit // 10**6:,} MB unpacked, the limit for this file. Export it as Parquet.")
