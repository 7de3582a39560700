rule project:
    input:
        rules.segment.output,
    output:
        "work/batches/{batch}/{axis}.json",
    log:
        "work/logs/project/{batch}.{axis}.log",
    conda:
        "../../envs/python.yaml"
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    params:
        stamp=lambda wildcards: study.project_stamp(wildcards.batch),
        store=study.store,
    script:
        "../scripts/project.py"
