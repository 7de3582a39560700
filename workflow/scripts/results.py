from eigenage.gathering.screening import screen
from eigenage.progress import job_log
from eigenage.report.job import publish_results

with job_log(snakemake.log[0]):
    jobs = snakemake.params.jobs
    screening = screen(jobs.study.rows, jobs.projected)
    files = publish_results(jobs.study, screening, snakemake.input.evaluated)
    snakemake.params.receipt.write({}, files)
