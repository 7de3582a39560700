from pathlib import Path

from eigenage import provenance
from eigenage.evaluation import results
from eigenage.evaluation.summary import closing_summary
from eigenage.gathering.screening import screen
from eigenage.progress import job_log

with job_log(snakemake.log[0]):
    study, output = snakemake.params.study, snakemake.output
    screening = screen(study.rows, snakemake.input.projected)
    experiments = results.read_experiments(study.config, snakemake.input.evaluated)
    results.write_curves(Path(output.curves), experiments)
    results.write_predictions(Path(output.predictions), experiments, screening.scans)
    table = results.write_table(Path(output.table), experiments, screening.scans, study.config)
    provenance.mark_as_whole()
    print(closing_summary(table, screening.rows, Path(output.table).parent))
