from eigenage.gathering.qc import write_qc, write_splits
from eigenage.gathering.screening import screen
from eigenage.progress import job_log
from eigenage.results_folder import publish

with job_log(snakemake.log[0]):
    jobs = snakemake.params.jobs
    screening = screen(jobs.study.rows, jobs.projected)

    def write(folder):
        write_qc(folder / "people/qc.csv", folder / "people/qc.html", screening, jobs.study.store)
        write_splits(folder / "people/splits.csv", screening, jobs.config.splits)

    snakemake.params.receipt.write({}, publish("qc", write))
