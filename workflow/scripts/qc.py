from pathlib import Path

from eigenage.gathering.qc import write_qc, write_splits
from eigenage.gathering.screening import screen
from eigenage.progress import job_log

with job_log(snakemake.log[0]):
    jobs, output = snakemake.params.jobs, snakemake.output
    screening = screen(jobs.study.rows, jobs.projected)
    files = write_qc(Path(output.qc), Path(output.page), screening, jobs.study.store)
    write_splits(Path(output.splits), screening, jobs.config.splits)
    snakemake.params.receipt.write({}, [*files, Path(output.splits)])
