# From a customer export to a finished churn report. `config/README.md` lists the settings.


include: "workflow/rules/common.smk"
include: "workflow/rules/targets.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/curves.smk"
include: "workflow/rules/model.smk"
include: "workflow/rules/forecast.smk"
include: "workflow/rules/changes.smk"
include: "workflow/rules/segments.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        # With the last file alone, Snakemake would not miss one that comes before it.
        lambda _: [*everything(), *outputs(rules.publish)] if PLAN.makes_pages else all_shown(),


SESSION.ready(workflow.rules)
