"""Gives each level of the segment column a folder with a safe name."""

import json

import pandas as pd

from survpipe.data.customers import Customers
from survpipe.workflow.job import Job
from survpipe.workflow.segments import LEVELS, slug_of

MISSING = "(missing)"


def run(job: Job) -> None:
    assert job.config.segments
    levels = segment_of_rows(job.customers, job.config.segments).remove_unused_categories().categories
    job.write_text(LEVELS, json.dumps({f"segments/{slug_of(level)}/": level for level in levels}, indent=1))


def segment_of_rows(customers: Customers, column: str) -> pd.Categorical:
    """A history stays whole, in the segment where it began: a later level is not known at the start."""
    labels = customers.labels[column]
    labels = labels.set_categories(list(dict.fromkeys([*labels.categories, MISSING]))).fillna(MISSING)
    if not customers.has_histories():
        return labels
    return labels[pd.Series(customers.duration).groupby(customers.spells()).transform("idxmin").to_numpy()]
