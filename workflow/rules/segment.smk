rule segment:
    output:
        "work/batches/{batch}/segment.json",
    log:
        "work/logs/segment/{batch}.log",
    conda:
        "../../envs/fsl.yaml" if study.config.segmenter == "fsl" else "../../envs/python.yaml"
    resources:
        mem_mb=growing(3000),
        runtime=lambda wildcards, attempt: attempt * study.segment_minutes(wildcards.batch),
    params:
        stamp=lambda wildcards: study.segment_stamp(wildcards.batch),
        batch=lambda wildcards: study.batches[wildcards.batch],
        store=study.store,
    script:
        "../scripts/segment.py"
