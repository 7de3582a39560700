# One machine: all its cores, and a training on each of its GPUs. Flags on the command line
# override these.
cores: all
# The default scheduler solves an optimisation problem before every job.
scheduler: greedy
# The jobs' receipts decide what is stale, so Snakemake needs no records of its own.
rerun-triggers: mtime
drop-metadata: true
# A job that was killed runs again; what it had finished is kept.
rerun-incomplete: true
# Count finished jobs without describing each one.
quiet: rules
