from pathlib import Path

from eigenage.gathering.cohort import Cohort
from eigenage.learning.job import train
from eigenage.progress import job_log

with job_log(snakemake.log[0]):
    params = snakemake.params
    cohort = Cohort.read(Path(params.cohort), params.store)
    train(params.training, cohort, snakemake.threads, Path(snakemake.output[0]))
