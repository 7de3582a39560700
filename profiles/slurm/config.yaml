# A SLURM cluster. Your account, partitions and GPU model go under `slurm` in the study's
# config.yaml. Flags on the command line override the settings here.
executor: slurm
# Jobs submitted at once. Keep it under your limit: a refused submission counts as a failure.
jobs: 100
set-threads:
  train: 4

# Each retry asks for more memory and time, and goes on from where the job was.
retries: 2
keep-going: true
rerun-incomplete: true
# SLURM itself restarts a job that was preempted or lost its node, which costs no retry.
slurm-requeue: true
# With sacct, a cancelled job is never noticed.
slurm-status-command: squeue
# Otherwise a second shell reads the command, and with it the study's path.
slurm-pass-command-as-script: true
# Seconds for a job's files to show up on the shared file system.
latency-wait: 60

scheduler: greedy
# The jobs' receipts decide what is stale, so Snakemake needs no records of its own.
rerun-triggers: mtime
drop-metadata: true
# No `quiet: rules` here: it would hide why sbatch refused a job.
