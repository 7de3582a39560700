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
