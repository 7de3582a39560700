rule segment:
    input:
        unless_done(jobs.segment),
    output:
        "work/receipts/segment/{batch}.json",
    log:
        "work/logs/segment/{batch}.log",
    conda:
        "../../envs/fsl.yaml" if study.config.segmenter == "fsl" else "../../envs/python.yaml"
    resources:
        **request(needs.segment),
    params:
        batch=lambda wildcards: study.batches[wildcards.batch],
        store=study.store,
        fsl_module=study.config.fsl_module,
        receipt=receipt_of(jobs.segment),
    script:
        "../scripts/segment.py"
