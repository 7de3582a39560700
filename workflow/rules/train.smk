rule train:
    input:
        cohort_unless_done(jobs.train),
    output:
        "work/receipts/train/{experiment}/{member}.json",
    log:
        "work/logs/train/{experiment}/{member}.log",
    conda:
        "../../envs/python.yaml"
    threads: training_threads
    resources:
        **request(needs.train) | gpu_request(),
    params:
        plan=each(study.member),
        start=study.start,
        store=study.store,
        receipt=receipt_of(jobs.train),
    script:
        "../scripts/train.py"
