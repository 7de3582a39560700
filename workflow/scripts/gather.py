from pathlib import Path

from eigenage.gathering.job import gather, write_cohort_files
from eigenage.model.card import images_seen_by
from eigenage.store.job_logs import job_log

with job_log(snakemake.log[0]):
    jobs, output = snakemake.params.jobs, snakemake.output
    study, screening = jobs.study, jobs.screening()
    study.check_usable(screening.rows)
    known_images = images_seen_by(*study.start) if study.start else ()
    cohort = gather(screening, study.design, study.store, known_images)
    channels = study.config.channels_in_use
    files = write_cohort_files(cohort, channels, Path(output.cohort), output.splits)
    snakemake.params.receipt.write({}, files)
