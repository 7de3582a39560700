rule evaluate:
    input:
        cohort_unless_done(jobs.evaluate),
        earlier_receipts(jobs.evaluate),
    output:
        "work/receipts/evaluate/{experiment}.json",
    log:
        "work/logs/evaluate/{experiment}.log",
    conda:
        "../../envs/python.yaml"
    resources:
        **request(needs.evaluate),
    params:
        plans=each(study.members),
        store=study.store,
        receipt=receipt_of(jobs.evaluate),
    script:
        "../scripts/evaluate.py"


rule results:
    input:
        unless_done(jobs.results),
        earlier_receipts(jobs.results),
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
        receipt=receipt_of(jobs.results),
    script:
        "../scripts/results.py"
