# One machine. Flags on the command line override these.
cores: all
# Where there is a GPU, trainings take turns on it.
resources:
  gpu: 1
# The default scheduler solves an optimisation problem before every job.
scheduler: greedy
# A job that was killed runs again; the scans that it finished are kept.
rerun-incomplete: true
# Count finished jobs without describing each one.
quiet: rules
