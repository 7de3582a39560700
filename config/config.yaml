# A table with the columns participant_id, age, and t1 or gm; a BIDS folder; or a UK Biobank
# table. A path is relative to the file that holds it.
subjects: subjects.tsv

# How the subjects are read.
inputs:
  # The table's own headers for our columns, where they differ: {participant_id: IXI_ID, age: Age
  # at scan}.
  columns: {}
  # What the ages count: years, months, weeks or days. null is years, or what a BIDS sidecar says.
  age_unit: null
  # Each T1's path, made from the table's columns, in place of a t1 column:
  # "t1/{participant_id}.nii.gz".
  t1_pattern: null
  # The same, in place of a gm column.
  gm_pattern: null
  # Use a ready grey-matter map wherever there is one. false segments all.
  ready_maps: true
  # BIDS: the output folder of sMRIPrep or fMRIPrep. null looks in derivatives/.
  derivatives: null
  # BIDS: true if each person's sessions are close enough to share an age.
  one_age_for_all_sessions: false
  # UK Biobank: the folder with field 20252. null is the table's folder.
  archives: null
  # A file with one id a line. These people are left out, without a trace.
  withdrawals: null

# The labels in the group column of the people to train and test on, in any letter case.
# Everyone else is only predicted. With all, everyone is a control.
control_group: [control, controls, ctrl, healthy, hc, cn]

# What finds grey matter in a T1: builtin, or fsl for FSL's `fast`.
segmenter: builtin

# The environment modules to load for `fast`, such as fsl/6.0.7. With null, it must be on PATH.
fsl_module: null

# The box that every map is placed on.
grid:
  # Voxels from left to right, back to front, and bottom to top.
  shape: [208, 256, 256]
  # The side of a voxel. Maps with other voxels are resampled.
  voxel_mm: 1.0

# How a map is put on the grid: padded (as it lay in the scanner), centred, or upright (centred
# and turned). auto is padded for the recipe paper, and upright for tuned.
placement: auto

# What to compare: morphometry, a network's channels from moment1-4 and eigen1-16, or a blend of
# both. Examples: eigen3, moment2+eigen1-2, morphometry+eigen1-2, {name: mine, sagittal: eigen1,
# coronal: eigen1-2, axial: moment2}. auto is [morphometry, eigen1-2, moment1-2], without
# morphometry if any scan is a ready map.
experiments: auto

# Networks for each experiment and test set, on three validation sets in turn.
repeats: 4

# all, or a list of the experiments that get an ensemble row.
ensembles: all

# holdout (70% of people train, 15% validate and 15% test), kfold (everyone is tested once,
# which takes a set of trainings for each fold), or leave-one-site-out (each site is a fold).
# auto is kfold under 300 controls, if they fill every fold and the table has no split column.
# Otherwise it is holdout.
design: auto

# With kfold, the number of test sets.
folds: 5

# How a network is trained.
training:
  # tuned (upright brains, flips and warps, a schedule, and a blend with a ridge model), or paper
  # (exactly as published, for about 20,000 people).
  recipe: tuned
  # Passes over the training set. auto is 400 for paper; for tuned it is 60, or more in a small
  # cohort.
  epochs: auto
  # mse (mean squared error) or mae (mean absolute error).
  loss: mse
  # Scans in a training step. auto is 32, or 16 for tuned in a small cohort.
  batch_size: auto
  # Adam's step size; for tuned, its peak.
  learning_rate: 0.003
  # auto (a GPU where there is one; on SLURM, always), cpu or cuda.
  device: auto
  # Of the convolutions in training: auto (bfloat16 where the hardware has it), float32 or
  # bfloat16.
  precision: auto
  # A saved model to fine-tune, of which no test person may have been part.
  start_from: null

# How scans are shared among jobs: auto, per-subject, or a number of batches.
batches: auto

# The study stops if it must leave out more of the table's rows.
max_excluded_share: 0.1

# Decides the splits and each network's random numbers.
seed: 0

# Your cluster, for `--profile slurm`. It changes no result.
slurm:
  # Whom to charge. null is your default.
  account: null
  # For jobs without a GPU. null is the cluster's default.
  partition: null
  # For trainings, which ask for one GPU each. null is the partition above.
  gpu_partition: null
  # As `sinfo -o %G` spells it, such as a100. null is any.
  gpu_model: null
  # No job asks for more time: keep it within the partitions' limits. A job that runs out of time
  # goes on from where it was.
  max_hours: 24
