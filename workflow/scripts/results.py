from pathlib import Path

from eigenage.evaluation.ensemble import FinishedStudy
from eigenage.gathering.cohort import Cohort
from eigenage.planning.jobs import COHORT
from eigenage.report.job import publish_results
from eigenage.store.job_logs import job_log

with job_log(snakemake.log[0]):
    jobs, evaluated = snakemake.params.jobs, list(map(Path, snakemake.input[1:]))
    study, start = jobs.study, jobs.study.start and jobs.study.start.card
    cohort = Cohort.read(COHORT, study.store)
    finished = FinishedStudy(study.config, study.design, jobs.screening(), cohort, start)
    plans = study.plans(study.config.experiments[0].name)
    snakemake.params.receipt.write({}, publish_results(finished, plans, evaluated))
