rule evaluate:
    input:
        cohort=rules.gather.output.cohort,
        trained=expand(rules.train.output, repeat=range(study.config.repeats), allow_missing=True),
    output:
        "work/predictions/{experiment}.json",
    log:
        "work/logs/evaluate/{experiment}.log",
    conda:
        "../../envs/python.yaml"
    resources:
        mem_mb=growing(4000),
        runtime=growing(120),
    params:
        stamp=lambda wildcards: record_stamp(rules.gather.output.cohort, members(wildcards)),
        trainings=members,
        store=study.store,
    script:
        "../scripts/evaluate.py"


rule results:
    input:
        rules.qc.output,
        projected=projected_batches,
        evaluated=expand(rules.evaluate.output, experiment=study.experiments),
    output:
        table="results/results.csv",
        predictions="results/people/predictions.csv",
        curves=directory("results/curves"),
    log:
        "work/logs/results.log",
    localrule: True
    conda:
        "../../envs/python.yaml"
    params:
        stamp=lambda wildcards: study.stamp,
        study=study,
    script:
        "../scripts/results.py"
