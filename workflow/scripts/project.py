from pathlib import Path

from eigenage.progress import job_log
from eigenage.projection.job import project_batch

with job_log(snakemake.log[0]):
    params, axis = snakemake.params, snakemake.wildcards.axis
    segmented = Path(snakemake.input.segmented)
    project_batch(segmented, axis, params.channels[axis], params.store, params.receipt)
