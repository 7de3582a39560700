rule project:
    input:
        unless_done(jobs.project),
        earlier_receipts(jobs.project),
    output:
        "work/receipts/project/{axis}/{batch}.json",
    log:
        "work/logs/project/{axis}/{batch}.log",
    conda:
        "../../envs/python.yaml"
    resources:
        **request(needs.project),
    params:
        channels=study.config.stored_channels,
        store=study.store,
        receipt=receipt_of(jobs.project),
    script:
        "../scripts/project.py"
