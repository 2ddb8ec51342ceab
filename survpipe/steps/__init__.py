"""One module per Snakemake rule: read artefacts, call the estimators, write artefacts."""
