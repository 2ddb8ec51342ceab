#!/usr/bin/env bash
# Runs the demo with segments on a one-node Slurm cluster of its own, and compares the results with a local run.
#
# It needs root, Debian's slurm-wlm and munge, and the `slurm` extra. The cluster keeps everything in a temporary
# folder, and ends with the script.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
survpipe=${SURVPIPE:-$project/.venv/bin/survpipe}
work=$(mktemp -d)
chmod 755 "$work"
daemons=()
trap 'kill "${daemons[@]}"; wait; rm -rf "$work"' EXIT
cd "$work"

node=$(hostname -s)
export SLURM_CONF=$work/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=trial
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$work/munge.socket
SlurmUser=root
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
NodeName=$node NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=8000
PartitionName=trial Nodes=$node Default=YES State=UP
CONF
mkdir state spool bin
# Inside a job, the plugin clears Slurm's variables before it calls srun.
printf '#!/bin/sh\nSLURM_CONF=%s exec %s "$@"\n' "$SLURM_CONF" "$(command -v srun)" >bin/srun
chmod +x bin/srun
PATH=$work/bin:$PATH
(umask 077 && head -c 1024 /dev/urandom >munge.key)
munged --foreground --key-file="$work/munge.key" --socket="$work/munge.socket" --pid-file="$work/munge.pid" \
    --seed-file="$work/munge.seed" >munged.log 2>&1 &
daemons+=($!)
until [[ -S munge.socket ]]; do kill -0 "${daemons[0]}" && sleep 0.2; done
for daemon in slurmctld slurmd; do
    $daemon -D >$daemon.log 2>&1 &
    daemons+=($!)
done
timeout 60 bash -c 'until sinfo -h -o %T | grep -q idle; do sleep 1; done' || { tail ./*.log && exit 1; }

cat "$project/config/config.yaml" - >churn.yaml <<<"segments: Contract"
"$survpipe" run churn.yaml --out local >/dev/null
"$survpipe" run churn.yaml --out cluster --slurm -- --slurm-status-command squeue >cluster.log 2>&1 ||
    { tail -n 40 cluster.log $(find cluster/build/.snakemake/slurm_logs -name '*.log') && exit 1; }
diff -r --exclude '*.html' --exclude '*.json' --exclude '*.xlsx' local/latest/ cluster/latest/
echo "$(grep -c 'has been submitted' cluster.log) jobs ran on Slurm, and every table and figure equals the local run's."
