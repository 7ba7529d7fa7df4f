#!/usr/bin/env bash
# Distributes one `clearslice filter` command over a Slurm job array. Each task processes one part independently.
#
#   sbatch --array=1-8 examples/slurm-array.sh scan.nii.gz filtered/ --sigma-space 1.5 --sigma-range 40
#   sbatch --array=1-8 examples/slurm-array.sh scans/*.nii.gz --output-dir filtered
#
# The array range must be 1-N. To rerun only task 3 of 8: PARTS=8 sbatch --array=3 ...
# Add any sbatch options that your cluster requires, such as --gpus=1. Set CLEARSLICE if the executable is not on PATH.
#SBATCH --job-name=clearslice
#SBATCH --cpus-per-task=2
#SBATCH --mem=4G
set -euo pipefail

exec "${CLEARSLICE:-clearslice}" filter --part "$SLURM_ARRAY_TASK_ID/${PARTS:-$SLURM_ARRAY_TASK_COUNT}" "$@"
