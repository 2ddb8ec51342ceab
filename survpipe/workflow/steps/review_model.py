"""The verdict on the Cox model and, where a check fails, the one mend to offer."""

import numpy as np
import pandas as pd

from survpipe.data.rewind import observed
from survpipe.model.absurdity import absurd_terms
from survpipe.model.config_lines import config_lines
from survpipe.model.folds import sample_of
from survpipe.model.judgement import model_doubts, model_verdict
from survpipe.model.mend import SEARCH_ROWS, find_mend
from survpipe.model.rows import complete_rows
from survpipe.workflow.job import Job
from survpipe.workflow.stored_model import load_model


def run(job: Job) -> None:
    config, settings = job.config, job.config.model
    if not (settings and (model := load_model(job))):
        return
    customers, tables = complete_rows(observed(job.customers), settings), job.tables()
    absurd = absurd_terms(model, sample_of(customers, SEARCH_ROWS, config.seed))
    doubts = pd.DataFrame(model_doubts(tables, absurd), columns=["doubt", "variable"])
    job.write_table("model_verdict", pd.DataFrame([model_verdict(tables, set(doubts["doubt"]))]))
    if len(doubts):
        job.write_table("model_doubts", doubts)
    if not doubts["doubt"].isin(["drift", "bend"]).any():
        return
    row = {"verdict": "none_found", "config_text": "", "rows": np.nan, "held_out_gain": np.nan}
    if mend := find_mend(customers, config):
        lines = config_lines(settings, mend.settings)
        row = {"verdict": "found", "config_text": lines, "rows": mend.rows, "held_out_gain": mend.held_out_gain}
        job.write_table("mend_changes", pd.DataFrame(mend.remedies, columns=["variable", "remedy"]))
    job.write_table("mend", pd.DataFrame([row]))
