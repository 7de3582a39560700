"""What `eigenage check` says: who is in a study, and what running it will take."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from eigenage.cohort.designs import SETS
from eigenage.planning.jobs import Jobs, Survey, finished
from eigenage.planning.needs import Needs
from eigenage.planning.study import Study
from eigenage.planning.upkeep.description import describe_cohort, with_files_checked
from eigenage.progress import amount, duration


def forecast(study: Study, conda: bool) -> Iterator[str]:
    """Yield lines, and then raise what would stop the study. With `conda`, jobs bring FSL."""
    done = (jobs := Jobs(study)).survey()
    screening = jobs.screening_so_far(with_files_checked(study.rows), done)
    rows = screening.rows

    yield from describe_cohort(study, rows)
    if unread := sum(not screening.outcomes[row.scan.key] for row in rows if row.scan):
        yield f"{unread:,} images are yet to be read; any that are unusable will be left out then."
    study.check_usable(rows)

    yield f"\nPeople   {''.join(f'{name:>12}' for name in SETS)}"
    for split, sizes in study.design.set_sizes(rows).items():
        yield f"fold {split:3} {''.join(f'{sizes[name]:12,}' for name in SETS)}"
    yield from _costs(study, done)
    if not conda:
        segmented = {job.name for job in finished(done["segment"])}
        study.check_fast(name for name in study.batches if f"segment/{name}" not in segmented)


def _costs(study: Study, done: Survey) -> Iterator[str]:
    needs, line = Needs(study), "{:9}{:>7}{:>7}   {}".format
    yield "\n" + line("Jobs", "in all", "to do", "largest request to SLURM")
    for rule, jobs in done.items():
        request = "runs beside the controller"
        if need_of := getattr(needs, rule, None):
            each = [need_of(*job.name.split("/")[1:]) for job in jobs]
            memory = max(need.memory(attempt=1) for need in each)
            minutes = max(need.minutes(1, study.config.slurm.max_hours) for need in each)
            has_gpu = any(need.wants_gpu for need in each)
            request = f"{amount(memory * 1e6)}, {duration(minutes * 60)}" + ", a GPU" * has_gpu
        yield line(rule, len(jobs), len(jobs) - len(finished(jobs)), request)
    free = amount(shutil.disk_usage(next(filter(Path.exists, study.store.root.parents))).free)
    yield f"\nThe finished study will take about {amount(needs.disk_bytes())}; {free} is free."
