from pathlib import Path

from eigenage.projection.job import project_batch
from eigenage.store.job_logs import job_log

with job_log(snakemake.log[0]):
    params, axis = snakemake.params, snakemake.wildcards.axis
    segmented = Path(snakemake.input[0])
    project_batch(segmented, axis, params.channels[axis], params.store, params.receipt)
