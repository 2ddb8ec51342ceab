# From a customer export to a finished churn report. `config/README.md` lists the settings.


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/curves.smk"
include: "workflow/rules/model.smk"
include: "workflow/rules/forecast.smk"
include: "workflow/rules/segments.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        EVERY_RECEIPT,


onerror:
    explain_failure(workflow, PLAN)
