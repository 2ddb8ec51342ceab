"""DuckDB, held to a memory limit, and the SQL files that it runs."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from survpipe.stats.core.threads import thread_count

Database = duckdb.DuckDBPyConnection

_SQL = Path(__file__).parent / "histories" / "sql"
_MEMORY_LIMIT = "2GB"  # the rest spills to disk
_MOST_THREADS = 8  # each needs its share of that memory


@contextmanager
def database() -> Iterator[Database]:
    """Money is summed as decimals and every choice has a tie-break, so no result depends on the threads."""
    with tempfile.TemporaryDirectory(prefix="survpipe-") as spill:
        settings: dict[str, str | bool | int | float | list[str]] = {
            "memory_limit": _MEMORY_LIMIT,
            "threads": min(thread_count(), _MOST_THREADS),
            "temp_directory": spill,
            "preserve_insertion_order": False,
        }
        with duckdb.connect(config=settings) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield connection


def set_variables(db: Database, **values: object) -> None:
    for name, value in values.items():
        db.execute(f"SET VARIABLE {name} = ?", [value])


def run_sql(db: Database, *names: str) -> None:
    for name in names:
        db.execute((_SQL / f"{name}.sql").read_text(encoding="utf-8"))
