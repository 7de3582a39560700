from eigenage.gathering.qc import find_same_brains, write_qc, write_splits
from eigenage.gathering.screening import screen
from eigenage.store.job_logs import job_log
from eigenage.store.results_folder import publish

with job_log(snakemake.log[0]):
    jobs = snakemake.params.jobs
    screening = screen(jobs.study.rows, jobs.qc().earlier_receipts)
    screening = screening.without(same_brains := find_same_brains(screening))

    def write(folder):
        write_qc(folder / "people/qc.csv", folder / "people/qc.html", screening, jobs.study.store)
        write_splits(folder / "people/splits.csv", screening, jobs.study.design)

    snakemake.params.receipt.write({"same_brains": same_brains}, publish("qc", write))
