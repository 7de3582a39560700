# The whole study of the paper (J. Imaging 2023, 9(12), 271): 22 experiments, each trained 4
# times, and 4 ensembles, for the 26 rows of its Table 1. config.yaml describes every setting.
subjects: subjects.tsv
segmenter: fsl
grid: {shape: [208, 256, 256], voxel_mm: 1}
experiments:
  - moment1-2
  - moment1-3
  - moment1-4
  - moment1
  - moment2
  - moment3
  - moment4
  - eigen1-2
  - eigen1-3
  - eigen1-4
  - eigen1-5
  - eigen1-6
  - eigen1-7
  - eigen1-8
  - eigen1
  - eigen2
  - eigen3
  - eigen4
  - eigen5
  - eigen6
  - eigen7
  - eigen8
repeats: 4
ensembles: [eigen1-2, eigen1-3, eigen1-4, eigen1-5]
design: holdout
training: {recipe: paper, epochs: 400}
