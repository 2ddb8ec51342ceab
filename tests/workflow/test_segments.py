import re

import numpy as np
import pandas as pd
import pytest

from survpipe.config.schema import Config
from survpipe.data.tables import read_csv
from survpipe.ingest.limits import MAX_SEGMENTS
from survpipe.workflow.segments import segment_config, slug_of
from survpipe.workflow.steps.list_segments import segment_of_rows
from tests.pipeline import config_of, run_steps
from tests.workflow.support import MODEL, Project, export

ODD = "../{x} <b>'"


def with_odd_regions():
    """Besides north and south: one too small to model, one without churn, and some customers with none."""
    table = export().reset_index(drop=True)
    active, churned = table.index[table["left"] == ""], table.index[table["left"] != ""]
    table.loc[[*active[:4], *churned[:3]], "region"] = ODD
    table.loc[active[4:7], "region"] = "東京"
    table.loc[[active[7], churned[3]], "region"] = ""
    return table


def test_every_level_gets_a_report_equal_to_a_run_on_its_rows_alone(project, command, tmp_path):
    table = with_odd_regions()
    project.write(table)
    project.configure(model=MODEL, groups=["plan", "region"], segments="region")
    command(*project.arguments())
    run = project.latest.folder
    index = read_csv(run / "tables/segments.csv").set_index("segment")
    assert index["customers"].to_dict() == table["region"].replace("", "(missing)").value_counts().to_dict()
    assert set(index.index[index["reason"] == ""]) == {"north", "south"}
    assert all((project.out / href).is_file() for href in index["href"])
    assert "<b>" not in (run / "segments/index.html").read_text()

    with_ids = {path.relative_to(run).parts[0] for path in run.rglob("*.*") if b"CUST0" in path.read_bytes()}
    assert with_ids == {"customers"}

    alone = Project(tmp_path / "alone", model=MODEL, groups=["plan"])
    alone.write(table[table["region"] == "north"])
    command(*alone.arguments())
    for name in ("tables/retention.csv", "tables/cox_coefficients.csv"):
        assert (run / "segments" / slug_of("north") / name).read_bytes() == (alone.latest.folder / name).read_bytes()


def test_a_new_title_analyses_no_segment_again_and_the_run_reproduces(project, command):
    project.write(export().assign(region="south"))
    project.configure(segments="region")
    command(*project.arguments())
    project.configure(segments="region", title="Renamed")
    command(*project.arguments())
    assert not [job for job in project.jobs if job.endswith(("read_segment", "estimate_curves"))]
    assert "Renamed" in (project.out / "segments" / slug_of("south") / "report.html").read_text()
    project.data.unlink()
    assert f"{slug_of('south')}/estimate_curves" in command("reproduce", project.latest.folder).out


def test_too_many_levels_are_refused(project, command):
    table = export()
    project.write(table.assign(region=[f"r{row % (MAX_SEGMENTS + 1)}" for row in range(len(table))]))
    project.configure(segments="region")
    refusal = command(*project.arguments(), status=2).err
    assert "segments" in refusal
    assert f"{MAX_SEGMENTS + 1}" in refusal


def test_a_history_stays_in_the_segment_where_it_began(tmp_path):
    rows = [("a", 2, 5, 1, "south"), ("a", 0, 2, 0, "north"), ("b", 0, 4, 1, "south"), ("c", 0, 3, 0, "north")]
    table = pd.DataFrame(rows, columns=["id", "entry", "tenure", "churn", "region"])
    config = config_of(table, tmp_path, data={"id": "id", "entry": "entry"}, segments="region")
    customers = run_steps(config, tmp_path, "read_data").customers
    north = customers.take(segment_of_rows(customers, "region") == "north")
    assert sorted(north.id) == ["a", "a", "c"]
    assert np.sum(north.event) == 1


@pytest.mark.parametrize("level", ["", ".", "..", "a/b", "CON", "-rf", "{x}", "東京", "é" * 500, "a\nb"])
def test_a_slug_is_short_and_plain(level):
    assert re.fullmatch("[a-z0-9][a-z0-9-]{7,40}", slug_of(level))


def test_similar_levels_get_different_slugs():
    assert len({slug_of(level) for level in ("a b", "a-b", "A b", "a/b", "á b")}) == 5


def test_the_segment_column_leaves_the_model():
    model = {"covariates": ["a", "b"], "reference": {"a": "x"}, "interactions": [["a", "b"]], "cluster": "a"}
    config = Config.model_validate({"data": {}, "groups": ["a"], "model": model, "segments": "a"})
    expected = Config.model_validate({"data": {}, "groups": [], "model": {"covariates": ["b"]}})
    assert segment_config(config) == expected
    assert segment_config(expected.model_copy(update={"segments": "b"})).model is None
