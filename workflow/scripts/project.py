from pathlib import Path

from eigenage.progress import job_log
from eigenage.projection.job import project_batch

with job_log(snakemake.log[0]):
    segmented, output = Path(snakemake.input[0]), Path(snakemake.output[0])
    project_batch(segmented, snakemake.wildcards.axis, snakemake.params.store, output)
