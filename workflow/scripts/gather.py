from pathlib import Path

from eigenage.gathering.job import gather
from eigenage.gathering.screening import screen
from eigenage.progress import job_log

with job_log(snakemake.log[0]):
    study, output = snakemake.params.study, snakemake.output
    screening = screen(study.rows, snakemake.input.projected)
    gather(screening, study.config, study.store, Path(output.cohort), output.folds)
