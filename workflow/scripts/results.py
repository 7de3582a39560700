from pathlib import Path

from eigenage.evaluation.results import write_results
from eigenage.evaluation.summary import closing_summary
from eigenage.gathering.screening import screen
from eigenage.progress import job_log

with job_log(snakemake.log[0]):
    study = snakemake.params.study
    table, predictions = Path(snakemake.output.table), Path(snakemake.output.predictions)
    screening = screen(study.rows, snakemake.input.projected)
    rows = write_results(
        snakemake.input.evaluated, screening.scans, study.config, table, predictions
    )
    print(closing_summary(rows, screening.rows, table.parent))
