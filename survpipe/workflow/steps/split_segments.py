"""Gives each level of the segment column a folder, with what `read_data` would have written for it."""

import json
from dataclasses import replace

import numpy as np

from survpipe.base.arrays import Ints
from survpipe.data.artefacts import CUSTOMER_TABLE, SEGMENT
from survpipe.data.customers import Customers
from survpipe.ingest.summary import summary_tables
from survpipe.workflow.job import Job
from survpipe.workflow.segments import LEVELS, adopt, inner_job, slug_of

_MISSING = "(missing)"


def run(job: Job) -> None:
    customers, column = job.customers, job.config.segments
    assert column is not None
    names = list(customers.labels[column].categories)
    if _MISSING not in names:
        names.append(_MISSING)
    codes = _segment_codes(customers, column)
    codes[codes < 0] = names.index(_MISSING)
    present = np.flatnonzero(np.bincount(codes))
    levels = {slug_of(names[code]): names[code] for code in present}
    for code, (slug, level) in zip(present, levels.items(), strict=True):
        inner = inner_job(job, slug, "read_data")
        _write_segment(inner, _narrowed(customers.take(codes == code), column))
        inner.write_text(SEGMENT, json.dumps({"variable": column, "level": level}))
        adopt(job, inner)
    job.write_text(LEVELS, json.dumps(levels, indent=1))


def _segment_codes(customers: Customers, column: str) -> Ints:
    """A history stays whole, in the segment where it began: a later level is not known at the start."""
    codes = customers.labels[column].codes.astype(np.int64)
    if customers.facts.repeats != "history":
        return codes
    by_time = np.argsort(customers.duration, kind="stable")
    who, first = np.unique(customers.customer[by_time], return_index=True)
    return codes[by_time[first]][np.searchsorted(who, customers.customer)]


def _narrowed(customers: Customers, column: str) -> Customers:
    """The horizons stay those of the whole report, so that the segments can be compared."""
    return replace(
        customers,
        facts=replace(customers.facts, groups=[name for name in customers.facts.groups if name != column]),
        numbers={name: values for name, values in customers.numbers.items() if name != column},
        labels={name: values.remove_unused_categories() for name, values in customers.labels.items() if name != column},
    )


def _write_segment(job: Job, customers: Customers) -> None:
    with job.output(CUSTOMER_TABLE) as path:
        customers.write(path)
    for name, table in summary_tables(customers, job.config).items():
        job.write_table(name, table)
