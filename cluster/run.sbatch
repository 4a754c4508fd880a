#!/usr/bin/env bash
# Runs a job inside SLURM, so that it outlives your terminal:
#
#     sbatch cluster/run.sbatch JOB.toml --out DIR --cluster cluster/slurm.toml
#
# Without --cluster it uses its own cores; ask for more with `sbatch --cpus-per-task N`.
# If its time runs out, submit the same line again.
#SBATCH --job-name=dask-al
#SBATCH --output=dask-al-%j.log
#SBATCH --time=24:00:00
#SBATCH --cpus-per-task=1
#SBATCH --mem=1500M

exec dask-al run "$@"
