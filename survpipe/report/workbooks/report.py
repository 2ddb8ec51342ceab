"""`report.xlsx`: the findings of the first screen, and a sheet for each of the main tables. It holds no customer id."""

from pathlib import Path

from survpipe.data.tables import Tables
from survpipe.data.wording import day
from survpipe.report.findings import standing, trust
from survpipe.report.measures import Measures
from survpipe.report.workbooks.writer import Column, Kind, workbook


def write_workbook(path: Path, title: str, tables: Tables, measures: Measures) -> None:
    as_of = tables.first("data_summary").as_of_text
    lines = [
        *([f"As of {day(as_of)}."] if as_of else []),
        standing.headline(tables, measures),
        *(verdict.text for verdict in trust.overall(tables, measures)),
        "",
        *(
            f"{each.label}: {each.value} ({each.note})" if each.note else f"{each.label}: {each.value}"
            for each in standing.key_figures(tables, measures)
        ),
        "",
        "Limits are 95% limits. A row without a column or a level is for all customers.",
    ]
    with workbook(path, measures.currency) as book:
        book.add_text("Summary", title, lines)
        for name, (source, columns) in _sheets(measures.unit).items():
            if len(tables.rows(source)):
                book.add_table(name, tables[source], columns)
        steps = tables["reconciliation"].replace({"item": trust.RECONCILIATION})
        book.add_table("Reconciliation", steps, {"item": Column("Item"), "value": Column("Value", "count")})


def _limited(heading: str, kind: Kind, name: str, stem: str = "") -> dict[str, Column]:
    """A value and its limits, which are the columns `STEMlower` and `STEMupper`."""
    limits = {f"{stem}lower": Column("Lower limit", kind), f"{stem}upper": Column("Upper limit", kind)}
    return {name: Column(heading, kind), **limits}


def _sheets(unit: str) -> dict[str, tuple[str, dict[str, Column]]]:
    """Each sheet's name, table and columns."""
    period = unit.removesuffix("s")
    group = {"variable": Column("Column"), "level": Column("Level")}
    customers, tenure = {"customers": Column("Customers", "count")}, {"time": Column(f"Tenure ({unit})", "number")}
    ahead = {"date_text": Column("Date", "date"), "time": Column(f"{unit.capitalize()} ahead", "number")}
    leavers = _limited("Expected to leave", "number", "expected_churners", "churners_")
    at_risk = _limited(f"Revenue at risk, a {period}", "money", "revenue_at_risk", "revenue_")
    forecast = {"active": Column("Active", "count"), "churn_probability": Column("Chance of leaving", "percent")}
    forecast |= leavers | at_risk | _limited("Value of today’s customers", "money", "total_value", "value_")
    ratios = group | {
        "reference": Column("Against"),
        "per": Column("Per", "number"),
        "period_start": Column("From tenure", "number"),
        "period_end": Column("To tenure", "number"),
        **_limited("Hazard ratio", "fine", "hazard_ratio"),
        "p_value": Column("p", "fine"),
        "status": Column("Status"),
    }
    movements = {"opening": "Opening", **standing.MOVEMENTS, "closing": "Closing"}
    return {
        "Retention": ("retention", group | tenure | _limited("Retained", "percent", "survival")),
        "Tenure": (
            "survival_summary",
            group
            | {"n": Column("Count", "count"), "events": Column("Churned", "count")}
            | _limited(f"Median ({unit})", "number", "median", "median_"),
        ),
        "Revenue movements": (
            "revenue_movements",
            {"month": Column("Month’s end", "date")}
            | {name: Column(heading, "money") for name, heading in movements.items()}
            | customers
            | {f"{kind}_retention": Column(f"{kind.capitalize()} retention", "percent") for kind in ("net", "gross")},
        ),
        "Churn by month": (
            "calendar_churn",
            {"month_text": Column("Month"), "active_at_start": Column("Active at start", "count")}
            | {"new": Column("New", "count"), "churned": Column("Churned", "count")}
            | _limited("Churn rate", "percent", "rate")
            | {"partial": Column("Partly on record")},
        ),
        "Cohorts": (
            "cohort_retention",
            {"cohort_text": Column("Signed up"), **customers, **tenure, "survival": Column("Retained", "percent")},
        ),
        "Forecast": ("forecast_summary", {"horizon": Column(f"Within ({unit})", "number")} | forecast),
        "Forecast by group": ("forecast_groups", group | forecast),
        "Forecast over time": (
            "forecast_path",
            ahead
            | _limited("Still here", "number", "customers", "customers_")
            | _limited(f"Revenue, a {period}", "money", "revenue", "revenue_"),
        ),
        "Renewals": ("forecast_renewals", ahead | {"renewals": Column("Due", "count")} | leavers | at_risk),
        "Lifetime value": (
            "lifetime_value",
            group
            | {"horizon": Column(f"Over ({unit})", "number"), "expected_lifetime": Column("Expected stay", "number")}
            | _limited("Lifetime value", "money", "lifetime_value", "value_"),
        ),
        "Causes": (
            "incidence",
            group | {"cause": Column("Cause")} | tenure | _limited("Left for this cause", "percent", "incidence"),
        ),
        "Drivers": (
            "drivers",
            {"variable": Column("Column"), "comparison_text": Column("Comparison"), **customers}
            | _limited("More leavers", "number", "excess_churners", "excess_")
            | _limited(f"{unit.capitalize()} lost", "number", "time_lost", "time_lost_")
            | {"verdict": Column("Evidence")},
        ),
        "Hazard ratios": ("cox_coefficients", ratios),
        "Past forecasts": (
            "forecast_backtests",
            {"origin_text": Column("From", "date"), "fold": Column("Fold", "count"), "method": Column("Method")}
            | _limited("Forecast to leave", "number", "predicted")
            | {"actual": Column("Left", "number"), "error": Column("Error", "percent"), "chosen": Column("Used")},
        ),
        "Experiment": (
            "experiment",
            {"arm": Column("Arm"), **customers, "churn_probability": Column("Churned", "percent")}
            | _limited("Difference", "percent", "difference")
            | {"p_value": Column("p", "fine"), "revenue_saved": Column("Revenue saved", "money")},
        ),
    }
