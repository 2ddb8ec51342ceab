"""The benchmark's customers, written where every peer can read them: `python -m benchmarks.workload KIND ROWS DIR`."""

import sys
from pathlib import Path

import numpy as np

COLUMNS = [f"x{j:02}" for j in range(1, 21)]
KINDS = {
    "days": "whole days",
    "distinct": "all times distinct",
    "start-stop": "start-stop rows",
    "strata": "strata of about 10 rows",
}


def simulate(kind: str, rows: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(rows)
    customers = rows // 2 if kind == "start-stop" else rows
    X = np.hstack([rng.normal(size=(customers, 10)), rng.random((customers, 10)) < 0.3])
    churn = rng.exponential(900 * np.exp(-X @ np.linspace(-0.4, 0.4, 20)))
    censoring = rng.uniform(30, 1460, customers)
    time = np.minimum(churn, censoring)
    data = {"duration": np.ceil(time), "event": churn <= censoring, "X": X}
    if kind == "distinct":
        # Evenly spaced, since the peers differ in whether they merge times that nearly tie.
        data["duration"] = (np.argsort(np.argsort(time)) + 1) * (1460 / rows)
    elif kind == "strata":
        data["strata"] = rng.integers(0, rows // 10, rows)
    elif kind == "start-stop":
        data = _in_two_pieces(data, rng)
    return data


def _in_two_pieces(data: dict[str, np.ndarray], rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Two rows for each customer, between which the first covariate changes a little."""
    end = data["duration"] + 1
    change = rng.integers(1, end)
    X = data["X"].repeat(2, axis=0)
    X[::2, 0] += rng.normal(0, 0.3, len(end))
    pieces = {"entry": (0 * end, change), "duration": (change, end), "event": (0 * end, data["event"])}
    return {name: np.column_stack(pair).ravel() for name, pair in pieces.items()} | {"X": X}


def write_arrays(kind: str, rows: int, folder: Path) -> None:
    """Raw float64 files; X row by row, which is NumPy's default and not the order that survpipe prefers."""
    for name, values in simulate(kind, rows).items():
        np.asarray(values, dtype=float).tofile(folder / name)


def write_export(rows: int, folder: Path, is_priced: bool = False) -> None:
    """A CSV file with covariates to six decimals, and a config that leaves every other setting at its default."""
    import pyarrow as pa
    import pyarrow.csv

    data = simulate("days", rows)
    table = {"id": np.arange(1, rows + 1), "days": data["duration"], "churn": data["event"].astype(int)}
    table |= {name: column.round(6) for name, column in zip(COLUMNS, data["X"].T, strict=True)}
    table |= {"fee": np.random.default_rng(0).choice([9, 19, 49], rows)} if is_priced else {}
    revenue = ", revenue: fee" * is_priced
    pyarrow.csv.write_csv(pa.table(table), folder / "customers.csv")
    (folder / "config.yaml").write_text(
        f"data: {{path: customers.csv, id: id, duration: days, event: churn, time_unit: days{revenue}}}\n"
        f"groups: [{COLUMNS[10]}]\n"
        f"model:\n  covariates: [{', '.join(COLUMNS)}]\n"
    )


def write_levels(rows: int, folder: Path) -> None:
    """Two covariates of 401 levels each, which make a model of 800 terms."""
    import pandas as pd

    rng = np.random.default_rng(rows)
    level = rng.integers(0, 401, (2, rows))
    churn = rng.exponential(900 * np.exp(rng.normal(0, 0.2, 401)[level].sum(axis=0)))
    censoring = rng.uniform(30, 1460, rows)
    table = {"days": np.ceil(np.minimum(churn, censoring)), "churn": (churn <= censoring).astype(int)}
    table |= {
        name: np.char.add(name, codes.astype(str)) for name, codes in zip(("store", "seller"), level, strict=True)
    }
    pd.DataFrame(table).to_csv(folder / "customers.csv", index=False)
    (folder / "config.yaml").write_text(
        "data: {path: customers.csv, duration: days, event: churn, time_unit: days}\n"
        "groups: []\n"
        "model: {covariates: [store, seller]}\n"
    )


def write_payments(rows: int, folder: Path) -> None:
    """About this many monthly payments, 16.7 for each customer, in the order in which they were made."""
    import duckdb
    import pyarrow as pa

    rng, size = np.random.default_rng(rows), round(rows * 0.06)
    plan, joined = rng.integers(0, 3, size), rng.integers(0, 1826, size)
    months_open = (1826 - joined) // 30.4375 + 1
    payments = np.minimum(np.ceil(rng.exponential(np.array([20.0, 27.0, 38.0])[plan])), months_open).astype(int)
    customers = {"id": np.arange(size), "plan": plan, "joined": joined, "payments": payments}
    with duckdb.connect() as db:
        db.register("customers", pa.table(customers))
        db.sql("""
            SELECT 'cus_' || id AS customer, (DATE '2021-01-01' + joined::INT + to_months(month::INT))::DATE AS paid_on,
                   ['basic', 'plus', 'pro'][plan + 1] AS plan, [9.0, 19.0, 49.0][plan + 1]::DOUBLE AS amount
            FROM (SELECT *, unnest(range(payments)) AS month FROM customers)
            WHERE paid_on <= DATE '2025-12-31' ORDER BY paid_on, hash(id)
        """).write_parquet(str(folder / "payments.parquet"))
    (folder / "config.yaml").write_text(
        "data: {path: payments.parquet, rows: payments, id: customer, date: paid_on, revenue: amount,\n"
        "       as_of: 2025-12-31}\n"
        "model: {covariates: [plan]}\n"
    )


if __name__ == "__main__":
    kind, rows, folder = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])
    if kind in ("export", "priced"):
        write_export(rows, folder, is_priced=kind == "priced")
    elif write := {"levels": write_levels, "payments": write_payments}.get(kind):
        write(rows, folder)
    else:
        write_arrays(kind, rows, folder)
