from eigenage.imaging.job import segment_batch
from eigenage.store.job_logs import job_log

with job_log(snakemake.log[0]):
    params = snakemake.params
    segment_batch(params.batch, params.store, params.fsl_module, params.receipt)
