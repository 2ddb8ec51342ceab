"""Runs a query read-only and keeps its result. No message from here holds the URL or the password."""

import hashlib
import json
import os
import re
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from sqlalchemy import URL, Connection, NullPool, create_engine, make_url
from sqlalchemy.exc import DBAPIError, NoSuchModuleError, SQLAlchemyError

from survpipe.base.errors import Failure, Refusal
from survpipe.base.files import replacing
from survpipe.config.source import Sql
from survpipe.ingest import limits
from survpipe.ingest.formats.values import cell_text
from survpipe.ingest.problems import about, printable

_BATCH_ROWS = 20_000
_TEXT_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|(?<![\w$])(\$(?:[^\W\d]\w*)?\$).*?\1""", re.DOTALL)
_READ_ONLY = dict.fromkeys(("postgresql", "mysql", "mariadb", "oracle"), "SET TRANSACTION READ ONLY")
_POSTGRES_STYLES = {"TimeZone": "UTC", "DateStyle": "ISO", "IntervalStyle": "iso_8601"}
_UNREACHABLE = "refused|timeout|timed out|resolve|translate|no such file|starting up|shutting down"
_CAUSES = {
    "authentication|password|access denied|login": "the user name or the password was not accepted",
    "does not exist|unknown database|unable to open": "the database or the user does not exist",
}


def snapshot_query(sql: Sql, destination: Path) -> str:
    """Writes the result as text columns in a canonical row order, and returns a hash of that content."""
    with about("data.sql"):
        _check_is_one_query(sql.query)
        url = _url(sql.url_env)
        with _connect(url, sql.url_env) as connection:
            try:
                table = _fetch(connection, sql.query)
            except SQLAlchemyError as error:
                cause = error.orig if isinstance(error, DBAPIError) else type(error).__name__
                reason = _scrubbed(str(cause).partition("\n")[0], url)
                raise Refusal(f"the query failed: {printable(reason, 300)}. Check data.sql.query.") from None
    table = table.take(pc.sort_indices(table, [(position, "ascending") for position in range(table.num_columns)]))
    with replacing(destination) as temporary:
        pq.write_table(table, temporary)
    return _content_hash(table)


def _check_is_one_query(query: str) -> None:
    """A second statement could end the read-only transaction."""
    bare = _TEXT_OR_COMMENT.sub(" ", query).strip("; \t\r\n")
    if ";" in bare or not re.match(r"[(\s]*(select|with|values|table)\b", bare, re.IGNORECASE):
        raise Refusal("the query runs read-only, so data.sql.query must be a single SELECT statement.")


def _url(variable: str) -> URL:
    if not (text := os.environ.get(variable, "").strip()):
        raise Refusal(f"the environment variable {variable} is not set. Set it to the database's SQLAlchemy URL.")
    try:
        url = make_url(text)
    except (SQLAlchemyError, ValueError):
        raise Refusal(f"{variable} does not hold a URL of the form dialect://user:password@host/database.") from None
    if "@" in (url.host or ""):
        raise Refusal(f"the URL in {variable} has an @ in its password. Write it as %40.")
    if url.drivername in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database:
        # Opened like this, a mistyped name is not created as an empty database.
        name = url.database if "uri" in url.query else f"file:{quote(url.database)}"
        return url.set(database=name).update_query_dict({"mode": "ro", "uri": "true"})
    if url.get_backend_name() == "duckdb" and url.database and ":" not in url.database[2:]:
        if not Path(url.database).expanduser().is_file():
            raise Refusal(f"cannot connect: the database does not exist. Check the URL in {variable}.")
        return url.update_query_dict({"access_mode": "read_only"})
    return url


def _connect(url: URL, variable: str) -> Connection:
    """Drivers quote the host, the user or the whole URL in their errors, so only the kind of failure is passed on."""
    try:
        return create_engine(url, poolclass=NullPool).connect()
    except (ImportError, NoSuchModuleError):
        raise Refusal(
            f"no driver is installed for the database in {variable}. For PostgreSQL, install survpipe[postgres]."
        ) from None
    except (SQLAlchemyError, TypeError, ValueError) as error:
        causes = [cause for signs, cause in _CAUSES.items() if re.search(signs, str(error), re.IGNORECASE)]
        if not causes and re.search(_UNREACHABLE, str(error), re.IGNORECASE):
            # Not a refusal: a scheduler should try again.
            raise Failure(
                f"data.sql: the server in {variable} cannot be reached. Try again, or check the URL."
            ) from None
        raise Refusal(f"cannot connect: {[*causes, 'the driver gave up'][0]}. Check the URL in {variable}.") from None


def _fetch(connection: Connection, query: str) -> pa.Table:
    """The transaction is never committed."""
    if statement := _READ_ONLY.get(connection.dialect.name):
        connection.exec_driver_sql(statement)
    if connection.dialect.name == "postgresql":
        _standardise_times(connection)
    # Without parameters, the driver leaves the query's % and : alone.
    options = {"no_parameters": True, "stream_results": True}
    with connection.exec_driver_sql(query, execution_options=options) as result:
        names = list(result.keys())
        limits.check_shape(columns=len(names))
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise Refusal(f"the query returns the column '{repeated[0]}' more than once. Rename one with AS.")
        batches, rows, size = [], 0, 0
        for batch in result.partitions(_BATCH_ROWS):
            columns = [pa.array(list(map(cell_text, cells)), pa.large_string()) for cells in zip(*batch, strict=True)]
            batches.append(pa.record_batch(columns, names))
            rows, size = rows + len(batch), size + batches[-1].nbytes
            limits.check_shape(rows=rows)
            limits.check_size(size, size)
    if not batches:
        raise Refusal("the query returned no rows. Check data.sql.query.")
    return pa.Table.from_batches(batches)


def _standardise_times(connection: Connection) -> None:
    """The same text whatever the session's settings. Python's own dates could not hold `infinity`."""
    for name, value in _POSTGRES_STYLES.items():
        connection.exec_driver_sql(f"SET LOCAL {name} = '{value}'")
    if connection.dialect.driver == "psycopg":
        from psycopg.types.string import TextLoader

        for kind in ("date", "timestamp", "timestamptz", "interval"):
            connection.connection.adapters.register_loader(kind, TextLoader)


def _scrubbed(message: str, url: URL) -> str:
    for secret in filter(None, (url.password, *url.normalized_query.get("password", ()), url.host)):
        message = message.replace(str(secret), "***")
    return message


def _content_hash(table: pa.Table) -> str:
    """Of the cells themselves, so that it does not change with the Parquet writer's version."""
    digest = hashlib.sha256(json.dumps([table.column_names, table.num_rows]).encode())
    for column in table.columns:
        _, offsets, text = column.combine_chunks().buffers()
        ends = memoryview(offsets)[: 8 * (len(column) + 1)].cast("q")
        digest.update(ends)
        digest.update(text[: ends[-1]])
    return digest.hexdigest()
