#!/bin/bash
# Accepts the nodes of a Slurm allocation, with one rank for each GPU.
# Usage: sbatch --nodes=N [--partition=...] slurm.sh -m rocm [ACCEPT-OPTION...]
#SBATCH --job-name=perftest-accept
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --time=01:00:00
set -euo pipefail

accept=(perftest accept --json "accept-$SLURM_JOB_ID.jsonl" --junit "accept-$SLURM_JOB_ID.xml" "$@")
# The others must outlive a rank that dies, and IPC needs every rank to see all GPUs of its node.
launch=(srun --kill-on-bad-exit=0 --wait=0 --gpu-bind=none)

if [[ $(srun --mpi=list 2>&1) == *pmix* ]]; then
    exec "${launch[@]}" --mpi=pmix "${accept[@]}"
fi
PERFTEST_TOKEN=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
export PERFTEST_TOKEN
mapfile -t hosts < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
exec "${launch[@]}" --mpi=none "${accept[@]}" --rendezvous "${hosts[0]}"
