rule train:
    input:
        fold_file,
    output:
        "work/trainings/{experiment}/{repeat}.json",
    log:
        "work/logs/train/{experiment}/{repeat}.log",
    conda:
        "../../envs/python.yaml"
    # On few cores, networks side by side train faster than threads within one.
    threads: min(4, max(1, (workflow.resource_settings.cores or 1) // 4))
    resources:
        gpu=int(study.expects_gpu),
        mem_mb=growing(16000),
        runtime=growing(720),
    params:
        stamp=lambda wildcards: record_stamp(fold_file(wildcards), [training(wildcards)]),
        training=training,
        store=study.store,
        # Not an input: it changes with the test set, which must start no training.
        cohort=str(rules.gather.output.cohort),
    script:
        "../scripts/train.py"
