# Runs the jobs on Slurm: `survpipe run CONFIG --slurm`, or `snakemake --profile workflow/profiles/slurm`.
# Every node must see the output folder, the export and the Python environment at the same paths.
executor: slurm
jobs: 50
# A shared file system may take a while to show one node's files to another.
latency-wait: 60
# The plugin's first look at the queue is otherwise after 40 seconds, and most jobs take a few.
slurm-init-seconds-before-status-checks: 5
seconds-between-status-checks: 5
