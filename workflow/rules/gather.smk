# Apart from gather, so that qc.csv is still there when gather stops the study.
rule qc:
    input:
        projected=projected_batches,
    output:
        qc="results/people/qc.csv",
        splits="results/people/splits.csv",
    log:
        "work/logs/qc.log",
    localrule: True
    conda:
        "../../envs/python.yaml"
    params:
        stamp=lambda wildcards: study.stamp,
        study=study,
    script:
        "../scripts/qc.py"


# A checkpoint, so that a fold whose file comes out the same starts no training job.
checkpoint gather:
    input:
        rules.qc.output.qc,
        projected=projected_batches,
    output:
        cohort="work/cohort.json",
        folds=expand("work/folds/{fold}.json", fold=range(FOLDS)),
    log:
        "work/logs/gather.log",
    conda:
        "../../envs/python.yaml"
    resources:
        mem_mb=growing(2000),
        runtime=growing(240),
    params:
        stamp=lambda wildcards: study.stamp,
        study=study,
    script:
        "../scripts/gather.py"
