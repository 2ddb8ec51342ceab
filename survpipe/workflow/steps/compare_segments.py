"""Sets the segments' headline figures side by side, in two tables and an index page."""

import numpy as np
import pandas as pd

from survpipe.report.indexes import segments_page
from survpipe.workflow.job import Job
from survpipe.workflow.plan import Plan
from survpipe.workflow.segments import LEVELS, segment_config


def run(job: Job) -> None:
    column = job.config.segments
    assert column is not None
    rows, curves = [], []
    for folder, level in job.read_json(LEVELS).items():
        segment = job.within(folder)
        rows.append(
            {
                "segment": level,
                "href": f"{folder}report.html",
                **_figures(segment),
                "reason": _why_not_modelled(segment),
            }
        )
        curves.append(_overall(segment.table("retention")).assign(segment=level))
    comparison = pd.DataFrame(rows)
    retention = pd.concat(curves, ignore_index=True)[["segment", "time", "survival", "lower", "upper"]]
    job.write_table("segments", comparison)
    job.write_table("segment_retention", retention)
    from_index = comparison.assign(href=comparison["href"].str.removeprefix("segments/"))
    page = segments_page(
        job.config.title, column, job.config.data.time_unit, from_index, retention, Plan.read(job.build).run_id
    )
    job.write_text("segments/index.html", page)


def _figures(segment: Job) -> dict[str, float]:
    counts = segment.table("data_summary").iloc[0]
    concordance = segment.optional_table("concordance")
    return {
        "customers": counts["customers"],
        "events": counts["events"],
        "median": _overall(segment.table("survival_summary"))["median"].iloc[0],
        "concordance": np.nan if concordance is None else concordance["concordance"].iloc[0],
    }


def _why_not_modelled(segment: Job) -> str:
    if segment.config.model and not segment_config(segment.config).model:
        return "The segment column is the model's only covariate."
    reasons = segment.optional_table("cox_not_estimable")
    return "" if reasons is None else reasons["reason"].iloc[0]


def _overall(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["variable"] == ""]
