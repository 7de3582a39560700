from pathlib import Path

from eigenage.evaluation.job import evaluate
from eigenage.gathering.cohort import Cohort
from eigenage.store.job_logs import job_log

with job_log(snakemake.log[0]):
    params = snakemake.params
    cohort = Cohort.read(Path(snakemake.input[0]), params.store)
    evaluate(list(params.plans.values()), cohort, snakemake.threads, params.receipt)
