rule evaluate:
    input:
        cohort_unless_done(jobs.evaluate),
        lambda wildcards: expand(
            rules.train.output, member=study.trainings(**wildcards), **wildcards
        ),
    output:
        "work/receipts/evaluate/{experiment}.json",
    log:
        "work/logs/evaluate/{experiment}.log",
    conda:
        "../../envs/python.yaml"
    resources:
        **request(needs.evaluate),
    params:
        trainings=each(study.trainings),
        store=study.store,
        receipt=each(jobs.evaluate),
    script:
        "../scripts/evaluate.py"


rule results:
    input:
        unless_done(jobs.results),
        rules.gather.output.receipt,
        evaluated=expand(rules.evaluate.output, experiment=study.experiments),
    output:
        receipt="work/receipts/results.json",
        table="results/results.csv",
        predictions="results/people/predictions.csv",
        scatter="results/people/scatter.html",
        report="results/report.html",
        # Files, and not their folder, which may also hold models that users have calibrated.
        models=expand("results/models/{name}/{file}", name=study.experiments, file=(CARD, WEIGHTS)),
        curves=directory("results/curves"),
    log:
        "work/logs/results.log",
    localrule: True
    conda:
        "../../envs/python.yaml"
    params:
        jobs=jobs,
        receipt=each(jobs.results),
    script:
        "../scripts/results.py"
