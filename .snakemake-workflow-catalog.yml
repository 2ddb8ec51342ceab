usage:
  mandatory-flags:
    desc: >-
      Install the survpipe package into the environment that holds Snakemake first, since every job runs there.
      Without `--configfile` the workflow builds a demo report from simulated customers.
    flags: --configfile config/config.yaml
  software-stack-deployment:
    conda: true
    singularity: false
    singularity+conda: false
  report: false
