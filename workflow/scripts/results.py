from pathlib import Path

from eigenage.evaluation.outputs import write_results
from eigenage.gathering.screening import screen
from eigenage.progress import job_log

with job_log(snakemake.log[0]):
    jobs, output = snakemake.params.jobs, snakemake.output
    screening = screen(jobs.study.rows, jobs.projected)
    paths = map(Path, (output.table, output.predictions, output.curves))
    files = write_results(screening, jobs.config, snakemake.input.evaluated, *paths)
    snakemake.params.receipt.write({}, files)
