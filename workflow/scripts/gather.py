from pathlib import Path

from eigenage.gathering.job import gather
from eigenage.gathering.screening import screen
from eigenage.progress import job_log

with job_log(snakemake.log[0]):
    jobs, output = snakemake.params.jobs, snakemake.output
    screening = screen(jobs.study.rows, jobs.projected)
    files = gather(screening, jobs.study, Path(output.cohort), output.folds)
    snakemake.params.receipt.write({}, files)
