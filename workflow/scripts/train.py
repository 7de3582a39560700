from pathlib import Path

from eigenage.gathering.cohort import Cohort
from eigenage.learning.job import train
from eigenage.progress import job_log

with job_log(snakemake.log[0]):
    params, has_gpu = snakemake.params, bool(snakemake.resources.get("gpu"))
    cohort = Cohort.read(Path(snakemake.input[0]), params.store)
    train(params.training, cohort, snakemake.threads, has_gpu, params.receipt)
