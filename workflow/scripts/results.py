from pathlib import Path

from eigenage.evaluation import results
from eigenage.evaluation.summary import closing_summary
from eigenage.gathering.screening import screen
from eigenage.progress import job_log

with job_log(snakemake.log[0]):
    jobs, output = snakemake.params.jobs, snakemake.output
    table, predictions, curves = map(Path, (output.table, output.predictions, output.curves))
    screening = screen(jobs.study.rows, jobs.projected)
    experiments = results.read_experiments(jobs.config, snakemake.input.evaluated)
    results.write_curves(curves, experiments)
    results.write_predictions(predictions, experiments, screening.scans)
    rows = results.write_table(table, experiments, screening.scans, jobs.config)
    snakemake.params.receipt.write({}, [table, predictions, *curves.glob("*/*.csv")])
    print(closing_summary(rows, screening.rows, table.parent))
