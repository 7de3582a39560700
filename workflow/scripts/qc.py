from pathlib import Path

from eigenage.gathering.screening import screen, write_qc, write_splits
from eigenage.progress import job_log

with job_log(snakemake.log[0]):
    jobs, qc, splits = (
        snakemake.params.jobs,
        Path(snakemake.output.qc),
        Path(snakemake.output.splits),
    )
    screening = screen(jobs.study.rows, jobs.projected)
    write_qc(qc, screening)
    write_splits(splits, screening, jobs.config.seed)
    snakemake.params.receipt.write({}, [qc, splits])
