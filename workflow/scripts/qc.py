from eigenage.gathering.qc import write_qc, write_splits
from eigenage.store.job_logs import job_log
from eigenage.store.results_folder import publish

with job_log(snakemake.log[0]):
    jobs = snakemake.params.jobs
    screening = jobs.screening()

    def write(folder):
        write_qc(folder / "people/qc.csv", folder / "people/qc.html", screening, jobs.study.store)
        write_splits(folder / "people/splits.csv", screening, jobs.study.design)

    snakemake.params.receipt.write({}, publish("qc", write))
