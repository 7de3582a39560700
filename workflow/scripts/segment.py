from pathlib import Path

from eigenage.imaging.job import segment_batch
from eigenage.progress import job_log

with job_log(snakemake.log[0]):
    segment_batch(snakemake.params.batch, snakemake.params.store, Path(snakemake.output[0]))
