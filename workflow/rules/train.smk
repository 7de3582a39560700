def gpu_request():
    """On a cluster a training asks for a GPU unless told not to; here, if the machine has one."""
    slurm = study.config.slurm
    if study.config.training.device == "cpu":
        return {}
    return dict(
        gpu=lambda wildcards: int(on_cluster() or local_gpus() > 0),
        gpu_model=lambda wildcards: slurm.gpu_model,
        slurm_partition=lambda wildcards: slurm.gpu_partition or slurm.partition,
    )


rule train:
    input:
        cohort_unless_done(jobs.train),
    output:
        "work/receipts/train/{experiment}/{repeat}.json",
    log:
        "work/logs/train/{experiment}/{repeat}.log",
    conda:
        "../../envs/python.yaml"
    # On few cores, networks side by side train faster than threads within one.
    threads: min(4, max(1, (workflow.resource_settings.cores or 1) // 4))
    resources:
        **request(needs.train) | gpu_request(),
    params:
        training=each(study.training),
        store=study.store,
        receipt=each(jobs.train),
    script:
        "../scripts/train.py"
