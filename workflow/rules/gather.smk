# Apart from gather, so that qc.csv is still there when gather stops the study.
# Without `update`, Snakemake would delete a file that a user has changed.
rule qc:
    input:
        unless_done(jobs.qc),
        earlier_receipts(jobs.qc),
    output:
        receipt="work/receipts/qc.json",
        qc=update("results/people/qc.csv"),
        page=update("results/people/qc.html"),
        splits=update("results/people/splits.csv"),
    log:
        "work/logs/qc.log",
    localrule: True
    conda:
        "../../envs/python.yaml"
    params:
        jobs=jobs,
        receipt=receipt_of(jobs.qc),
    script:
        "../scripts/qc.py"


# A checkpoint, so that a split whose file comes out the same starts no training job.
checkpoint gather:
    input:
        unless_done(jobs.gather),
        earlier_receipts(jobs.gather),
    output:
        receipt="work/receipts/gather.json",
        cohort=COHORT,
        splits=expand(SPLIT, split=range(len(study.design.split_names))),
    log:
        "work/logs/gather.log",
    conda:
        "../../envs/python.yaml"
    resources:
        **request(needs.gather),
    params:
        jobs=jobs,
        receipt=receipt_of(jobs.gather),
    script:
        "../scripts/gather.py"
