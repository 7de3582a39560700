from pathlib import Path

from eigenage.evaluation.job import evaluate
from eigenage.gathering.cohort import Cohort
from eigenage.progress import job_log

with job_log(snakemake.log[0]):
    cohort = Cohort.read(Path(snakemake.input.cohort), snakemake.params.store)
    evaluate(snakemake.params.trainings, cohort, snakemake.threads, Path(snakemake.output[0]))
