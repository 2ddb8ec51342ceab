"""Runs a query read-only and keeps its result. No message from here holds the URL or the password."""

import os
import re
import tempfile
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
from sqlalchemy import URL, Connection, NullPool, create_engine, make_url
from sqlalchemy.exc import DBAPIError, NoSuchModuleError, SQLAlchemyError

from survpipe.base.errors import Failure, Refusal
from survpipe.base.files import replacing
from survpipe.config.source import Sql
from survpipe.ingest import limits
from survpipe.ingest.formats.snapshot import content_hash, text_schema, write_sorted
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


def snapshot_query(sql: Sql, destination: Path, key: str = "data.sql") -> str:
    """Writes the result as text columns in a canonical row order, and returns a hash of that content.

    `key` is where the config holds the query.
    """
    with about(key), tempfile.TemporaryDirectory(prefix="survpipe-") as folder:
        _check_is_one_query(sql.query, key)
        url, fetched = _url(sql.url_env), Path(folder, "fetched.parquet")
        with _connect(url, sql.url_env, key) as connection:
            try:
                names = _fetch(connection, sql.query, fetched, key)
            except SQLAlchemyError as error:
                cause = error.orig if isinstance(error, DBAPIError) else type(error).__name__
                reason = _scrubbed(str(cause).partition("\n")[0], url)
                raise Refusal(f"the query failed: {printable(reason, 300)}. Check {key}.query.") from None
        with replacing(destination) as temporary:
            write_sorted(fetched, names, temporary)
    return content_hash(destination)


def _check_is_one_query(query: str, key: str) -> None:
    """A second statement could end the read-only transaction."""
    bare = _TEXT_OR_COMMENT.sub(" ", query).strip("; \t\r\n")
    if ";" in bare or not re.match(r"[(\s]*(select|with|values|table)\b", bare, re.IGNORECASE):
        raise Refusal(f"the query runs read-only, so {key}.query must be a single SELECT statement.")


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


def _connect(url: URL, variable: str, key: str) -> Connection:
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
            raise Failure(f"{key}: the server in {variable} cannot be reached. Try again, or check the URL.") from None
        raise Refusal(f"cannot connect: {[*causes, 'the driver gave up'][0]}. Check the URL in {variable}.") from None


def _fetch(connection: Connection, query: str, path: Path, key: str) -> list[str]:
    """Writes the rows as they come, in numbered columns, and returns their names. Nothing is ever committed."""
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
        rows, schema = 0, text_schema(map(str, range(len(names))))
        with pq.ParquetWriter(path, schema) as writer:
            for batch in result.partitions(_BATCH_ROWS):
                columns = [list(map(cell_text, cells)) for cells in zip(*batch, strict=True)]
                writer.write(pa.record_batch(columns, schema=schema))
                limits.check_log_size(rows := rows + len(batch))
    if not rows:
        raise Refusal(f"the query returned no rows. Check {key}.query.")
    return names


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
