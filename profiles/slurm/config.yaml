# A SLURM cluster. Copy this folder, set your site's names, and pass the copy to --profile.
executor: slurm

# default-resources:
#   slurm_account: my-account
#   slurm_partition: cpu

# Only training asks for a GPU. With `device: cpu` in the study's config, remove `gpu`.
set-resources:
  train:
    gpu: 1
    # slurm_partition: gpu
set-threads:
  train: 4

# Keep this under your limit of submitted jobs: a refused submission counts as a failure.
jobs: 100
# Each retry asks for more memory and time.
retries: 2
keep-going: true
rerun-incomplete: true
# With sacct, a cancelled job is never noticed.
slurm-status-command: squeue
# Seconds for a job's files to show up on the shared file system.
latency-wait: 60
scheduler: greedy
