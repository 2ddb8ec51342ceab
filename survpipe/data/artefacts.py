"""The files through which one part of the workflow hands over to another, relative to a build or run folder."""

SIMULATED = "work/simulated.parquet"
QUERY_SNAPSHOT = "work/query.parquet"
CUSTOMER_TABLE = "customers/customers.parquet"
COX_MODEL = "model/cox.npz"
COMPARISONS = "work/comparisons.csv"
FORECASTER = "model/forecaster.npz"
SIDE_TABLES = "customers/side_tables.parquet"
SCORES = "work/scores.feather"
SIDE_FEATURES = "customers/side_features.parquet"
CALCULATOR = "work/calculator.json"
HEADLINE = "work/headline.txt"
PROVENANCE = "work/provenance.json"
PREVIOUS = "work/previous.json"
COMPARED_WITH = "work/compared_with.json"


def side_snapshot(place: int) -> str:
    """Of the query in `events` at this place."""
    return f"work/events-{place}.parquet"
