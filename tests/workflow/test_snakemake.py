"""What users of plain Snakemake expect."""

import re

import yaml

from survpipe.base.bundled import bundled
from tests.workflow.support import PAGE_JOBS, bare_snakemake, contents_of, results_of, snakemake


def test_a_dry_run_lists_what_a_change_touches_and_writes_nothing(done):
    done.configure(bootstrap={"replicates": 5})
    before = contents_of(done.folder)
    listed = set(re.findall(r"^(?:local)?rule (\w+):", done.run("--", "--dry-run").stdout, re.MULTILINE))
    assert {"estimate_curves", *PAGE_JOBS} <= listed
    assert not {"read_data", "time_churn"} & listed
    done.configure(seed=-1)
    done.run("--", "-n", status=2)
    done.configure(bootstrap={"replicates": 5})
    assert contents_of(done.folder) == before


def test_looking_at_a_new_workflow_makes_no_output_folder(project):
    assert project.run("--", "--dag").stdout.strip().endswith("}")
    assert "good condition" in snakemake(project, "--lint").stderr
    assert not project.out.exists()


def test_snakemakes_own_report_goes_where_it_was_asked_for(done):
    done.run("--", "--report", "workflow.html", cwd=done.folder)
    assert "estimate_curves" in (done.folder / "workflow.html").read_text()
    done.assert_current()


def test_the_recorded_graph_is_the_one_that_snakemake_builds(done):
    dot = snakemake(done, "--rulegraph").stdout
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', dot))
    edges = {(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", dot)}
    graph = done.latest.manifest["rule_graph"]
    assert graph.keys() == set(names.values()) - {"all"}
    assert {(earlier, step) for step, needs in graph.items() for earlier in needs} <= edges
    assert graph["estimate_curves"] == ["read_data"]


def test_a_table_is_a_target_and_the_catalogues_entry_point_finishes_the_run(project, first_run):
    snakemake(project, "tables/retention.csv", "--cores", "2")
    assert (project.jobs, project.run_ids) == ({"read_data", "estimate_curves"}, [])
    snakemake(project, "--cores", "2", snakefile="workflow/Snakefile")
    assert "read_data" not in project.jobs
    assert results_of(project.latest) == results_of(first_run.latest)
    assert "usage" in yaml.safe_load(bundled(".snakemake-workflow-catalog.yml").read_bytes())


def test_another_workflow_imports_ours_with_its_own_config(project, first_run):
    (project.folder / "Snakefile").write_text(f"""
configfile: "churn.yaml"

module churn:
    snakefile: "{bundled("workflow/Snakefile")}"
    config: config

use rule * from churn as churn_*

rule mail:
    default_target: True
    input: rules.churn_all.input
    output: "mailed.html"
    shell: "cp results/report.html {{output}}"
""")
    bare_snakemake(project.folder, "--cores", "2")
    project.out = project.folder / "results"
    assert results_of(project.latest) == results_of(first_run.latest)
    assert project.latest.id in (project.folder / "mailed.html").read_text()
