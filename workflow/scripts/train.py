from pathlib import Path

from eigenage.gathering.cohort import Cohort
from eigenage.learning.job import train
from eigenage.learning.predictor import TrainingJob
from eigenage.model.weights import read_members
from eigenage.store.job_logs import job_log

with job_log(snakemake.log[0]):
    params, has_gpu = snakemake.params, bool(snakemake.resources.get("gpu"))
    params.plan.blueprint.kind.tune_process(snakemake.threads)
    cohort = Cohort.read(Path(snakemake.input[0]), params.store)
    job = TrainingJob(params.plan, cohort.split_folder(params.plan.split), has_gpu)
    train(job, cohort, read_members(*params.start) if params.start else [], params.receipt)
