from pathlib import Path

from eigenage.gathering.screening import screen, write_qc, write_splits
from eigenage.progress import job_log

with job_log(snakemake.log[0]):
    study = snakemake.params.study
    screening = screen(study.rows, snakemake.input.projected)
    write_qc(Path(snakemake.output.qc), screening)
    write_splits(Path(snakemake.output.splits), screening, study.config.seed)
