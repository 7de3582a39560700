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
        table=update("results/results.csv"),
        predictions=update("results/people/predictions.csv"),
        scatter=update("results/people/scatter.html"),
        report=update("results/report.html"),
        # Files, and not their folders, which may also hold files of the user's.
        models=[update(f"{MODELS}/{n}/{f}") for n in study.experiments for f in (CARD, WEIGHTS)],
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
