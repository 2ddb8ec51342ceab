import os
import shutil
import sqlite3
import subprocess
import tempfile
import traceback
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine

from survpipe.base.errors import Failure, Refusal
from survpipe.config.schema import Config
from survpipe.config.source import Sql
from survpipe.ingest import read_customers
from survpipe.ingest.formats.sql import snapshot_query
from tests.ingest.reading import DATES

PASSWORD = "s3cr3t-word"
TABLE = [
    'CREATE TABLE customers (id TEXT, start DATE, "end" TIMESTAMP, fee NUMERIC, plan TEXT)',
    "INSERT INTO customers VALUES ('007', '2024-01-01', '2024-01-31 23:00:00', 1.234, '50%: off;'),"
    " ('008', '2024-12-01', NULL, NULL, 'Basic'), ('009', '2024-12-21', NULL, 20, 'Basic')",
]


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "billing #1.db")) as connection:
        connection.executescript(";".join(TABLE))
    return f"sqlite:///{path}"


@pytest.fixture(scope="module")
def postgres():
    """A real server that listens only on a socket in its own temporary folder."""
    pytest.importorskip("psycopg", reason="psycopg is not installed")
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        pytest.skip("PostgreSQL's server programs are not installed")
    user = "postgres" if os.geteuid() == 0 else None  # the server will not run as root
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [Path(found).resolve().with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, capture_output=True)

        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)
        run("initdb", "-U", "analyst", "--pwfile=password", "--auth=scram-sha-256", "--no-sync", "-E", "UTF8")
        run("pg_ctl", "-l", "log", "-o", f"-k {folder} -h '' -p 5432 -F", "-w", "start")
        try:
            address = f"://analyst:{PASSWORD}@/postgres?host={folder}&port=5432"
            with create_engine(f"postgresql+psycopg{address}", poolclass=NullPool).begin() as connection:
                for statement in [*TABLE, "CREATE SEQUENCE invoices"]:
                    connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
            yield f"postgresql{address}"
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, monkeypatch):
    monkeypatch.setenv("BILLING", request.getfixturevalue(request.param))


def snapshot(folder, query="SELECT * FROM customers"):
    return snapshot_query(Sql(url_env="BILLING", query=query), folder / "work" / "query.parquet")


def refused(folder, *query):
    """Everything that a log could show."""
    with pytest.raises(Refusal) as caught:
        snapshot(folder, *query)
    return "".join(traceback.format_exception(caught.value))


def test_a_query_reads_like_a_file(database):
    query = "-- billing; all of it\nSELECT * FROM customers WHERE plan LIKE '50%: off;' OR id > '007';"
    data = DATES | {"sql": {"url_env": "BILLING", "query": query}, "revenue": "fee", "revenue_per": "day"}
    customers = read_customers(Config.model_validate({"data": data})).customers
    assert list(customers.id) == ["007", "008", "009"]
    assert list(customers.duration) == [30, 30, 10]
    assert list(customers.revenue[[0, 2]]) == [1.234, 20]


def test_the_hash_follows_the_content_and_not_the_row_order(database, tmp_path):
    first, content = snapshot(tmp_path), (tmp_path / "work/query.parquet").read_bytes()
    assert snapshot(tmp_path, "SELECT * FROM customers ORDER BY id DESC") == first
    assert (tmp_path / "work/query.parquet").read_bytes() == content
    assert snapshot(tmp_path, "SELECT * FROM customers UNION ALL SELECT * FROM customers") != first
    assert snapshot(tmp_path, "SELECT 'ab' AS x, 'c' AS y") != snapshot(tmp_path, "SELECT 'a' AS x, 'bc' AS y")


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM customers",
        "SELECT 1; COMMIT; DROP TABLE customers",
        "WITH gone AS (SELECT 1) DELETE FROM customers RETURNING *",
        "WITH gone AS (DELETE FROM customers RETURNING *) SELECT * FROM gone",
    ],
)
def test_a_query_cannot_write(database, tmp_path, query):
    before = snapshot(tmp_path)
    refused(tmp_path, query)
    assert snapshot(tmp_path) == before


def test_the_transaction_itself_is_read_only(postgres, tmp_path, monkeypatch):
    monkeypatch.setenv("BILLING", postgres)
    assert "read-only transaction" in refused(tmp_path, "SELECT nextval('invoices')")


def test_faulty_queries_are_explained(database, tmp_path):
    assert "custmers" in refused(tmp_path, "SELECT * FROM custmers")
    assert "no rows" in refused(tmp_path, "SELECT * FROM customers WHERE 1 = 0")
    assert "'id' more than once" in refused(tmp_path, "SELECT id, id FROM customers")


def test_a_wrong_password_is_not_shown(postgres, tmp_path, monkeypatch):
    monkeypatch.setenv("BILLING", postgres.replace(PASSWORD, PASSWORD + "x"))
    message = refused(tmp_path)
    assert "was not accepted" in message
    assert PASSWORD not in message
    assert "analyst" not in message


@pytest.mark.parametrize(
    ("url", "words"), [("", "is not set"), (f"me:{PASSWORD}", "form"), (f"nodb://me:{PASSWORD}@/x", "no driver")]
)
def test_a_faulty_url_is_not_shown(tmp_path, monkeypatch, url, words):
    monkeypatch.setenv("BILLING", url)
    assert words in (message := refused(tmp_path))
    assert PASSWORD not in message


def test_a_mistyped_sqlite_file_is_not_created(tmp_path, monkeypatch):
    monkeypatch.setenv("BILLING", f"sqlite:///{tmp_path}/typo.db")
    assert "does not exist" in refused(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_mistyped_duckdb_file_is_not_created(tmp_path, monkeypatch):
    monkeypatch.setenv("BILLING", f"duckdb:///{tmp_path}/typo.duckdb")
    assert "does not exist" in refused(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_server_that_is_down_is_a_failure_and_no_refusal(tmp_path, monkeypatch):
    pytest.importorskip("psycopg", reason="psycopg is not installed")
    monkeypatch.setenv("BILLING", f"postgresql://analyst:{PASSWORD}@/postgres?host={tmp_path}")
    with pytest.raises(Failure, match="cannot be reached"):
        snapshot(tmp_path)


@pytest.mark.parametrize(
    "session", [{}, {"PGTZ": "Asia/Tokyo", "PGDATESTYLE": "German", "PGOPTIONS": "-c IntervalStyle=sql_standard"}]
)
def test_times_do_not_depend_on_the_session(postgres, tmp_path, monkeypatch, session):
    for name, value in ({"BILLING": postgres} | session).items():
        monkeypatch.setenv(name, value)
    query = """SELECT id, timestamptz '2024-01-01 23:00+00' AS start, "end"::date, interval '1 month' AS term
        FROM (VALUES ($$a;$$, '2024-01-31'), ($x$b;$$;$x$, 'infinity')) AS rows (id, "end")"""
    data = DATES | {"sql": {"url_env": "BILLING", "query": query}}
    customers = read_customers(Config.model_validate({"data": data, "groups": "term"})).customers
    assert (list(customers.id), list(customers.duration)) == (["a;", "b;$$;"], [30, 365])
    assert list(customers.labels["term"]) == ["P1M", "P1M"]
