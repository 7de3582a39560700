from pathlib import Path

from eigenage.gathering.screening import screen
from eigenage.progress import job_log
from eigenage.report.job import write_results

with job_log(snakemake.log[0]):
    jobs, folder = snakemake.params.jobs, Path(snakemake.output.table).parent
    screening = screen(jobs.study.rows, jobs.projected)
    files = write_results(folder, jobs.study, screening, snakemake.input.evaluated)
    snakemake.params.receipt.write({}, files)
