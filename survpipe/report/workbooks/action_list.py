"""The action list as a workbook. It names customers, so it belongs in `customers/`."""

from pathlib import Path

from survpipe.data.tables import read_csv
from survpipe.data.wording import count
from survpipe.report.measures import Measures
from survpipe.report.workbooks.writer import Column, workbook

MOST_ROWS = 50_000


def write_action_list(source: Path, path: Path, measures: Measures) -> None:
    table, period = read_csv(source, most=MOST_ROWS + 1), measures.unit.removesuffix("s")
    known = {
        "id": Column("Customer"),
        "tenure": Column(f"Tenure ({measures.unit})", "number"),
        "churn_probability": Column("Chance of leaving", "percent"),
        "extrapolated": Column("Past the longest tenure on record"),
        "risk_decile": Column("Tenth (1 is the riskiest)", "count"),
        "revenue": Column(f"Revenue, a {period}", "money"),
        "revenue_at_risk": Column(f"Revenue at risk, a {period}", "money"),
        "expected_remaining": Column(f"Expected stay ({measures.unit})", "number"),
        "value": Column("Value", "money"),
        "risk_factors_text": Column("Reasons"),
        "reason": Column("Why not scored"),
        "control": Column("Control group"),
        "as_of": Column("As of", "date"),
        "next_renewal": Column("Next renewal", "date"),
        "next_renewal_tenure": Column("Tenure at next renewal", "number"),
        "scheduled_end": Column("Scheduled end", "date"),
        "last_seen": Column("Last seen", "date"),
    }
    chances = [name for name in table.select_dtypes("number") if name.startswith("chance_")]
    known |= {name: Column(f"Chance of {name.removeprefix('chance_')}", "percent") for name in chances}
    is_cut = len(table) > MOST_ROWS
    with workbook(path, measures.currency) as book:
        name = f"First {count(MOST_ROWS)} of the list" if is_cut else "Action list"
        book.add_table(name, table.head(MOST_ROWS), {name: known.get(name, Column(name)) for name in table})
