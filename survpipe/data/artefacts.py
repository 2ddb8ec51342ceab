"""The files through which one part of the workflow hands over to another, relative to a build or run folder."""

SIMULATED = "work/simulated.parquet"
QUERY_SNAPSHOT = "work/query.parquet"
CUSTOMER_TABLE = "customers/customers.parquet"
COX_MODEL = "model/cox.npz"
FORECASTER = "model/forecaster.npz"
CALCULATOR = "work/calculator.json"
PROVENANCE = "work/provenance.json"
PREVIOUS = "work/previous.json"
SEGMENT = "work/segment.json"  # only in a segment's folder
