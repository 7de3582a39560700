"""What `eigenage status` says: how far a study has come, and what has failed."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from eigenage.cohort.exclusions import describe_causes
from eigenage.errors import EigenageError
from eigenage.gathering.screening import screen
from eigenage.learning.plan import Training
from eigenage.planning import controller
from eigenage.planning.jobs import FOLD, Jobs
from eigenage.planning.study import Study
from eigenage.progress import duration, failure_in
from eigenage.storage import read_record, sound_record
from eigenage.upkeep.survey import Survey, finished, survey

FAILURES_SHOWN = 10


def describe_status(study: Study) -> Iterator[str]:
    study.check_cohort()
    jobs = Jobs(study)
    done = survey(jobs)
    place, running = controller.whereabouts(), controller.running_jobs()
    yield _headline(done, place)
    try:
        queued, is_queue_known = controller.queued_jobs(), True
    except EigenageError as error:
        queued, is_queue_known = [], False
        yield f"SLURM may still have some of its jobs: {error}"
    if queued:
        yield f"SLURM has {len(queued)} of its jobs." + (
            "" if place else f" To cancel them: scancel {' '.join(queued)}"
        )
    elif running and not place:
        yield f"Some of its jobs are still at work: {', '.join(running)}."
    yield ""
    for rule, receipts in done.items():
        yield f"{rule:9}{len(finished(receipts)):5} of {len(receipts)} jobs done"

    screening = screen(study.rows, [receipt.path for receipt in finished(done["project"])])
    read = sum(bool(screening.outcomes[row.scan.key]) for row in screening.rows if row.scan)
    left_out = sum(not row.scan for row in screening.rows)
    waiting = len(study.rows) - read - left_out
    yield f"\nScans: {read:,} ready, {waiting:,} in jobs yet to finish, {left_out:,} left out."
    yield from describe_causes(screening.rows).splitlines()

    is_active = bool(place or queued or running or not is_queue_known)
    if finished(done["gather"]) and not all(done["train"].values()):
        yield ""
        for name in study.experiments:
            for training in study.trainings(name).values():
                is_done = done["train"][jobs.train(name, training.name)]
                state = "done" if is_done else _training_state(training, study, is_active)
                yield f"{training.label}: {state}"
    yield from _failures(done, is_active)


def _headline(done: Survey, place: str | None) -> str:
    if place:
        return f"The study is running: its controller is {place}."
    if finished(done["results"]):
        return f"The study is finished and up to date: {Path('results/results.csv').absolute()}"
    if controller.has_died():
        return "The study's controller was killed. `eigenage run` goes on from where it was."
    return "The study is not running, and has work to do. `eigenage run` does it."


def _training_state(training: Training, study: Study, is_active: bool) -> str:
    folder = study.store.fold(read_record(Path(FOLD.format(fold=training.fold)))["key"])
    if not (progress := sound_record(folder.progress(training.key))):
        return "waiting"
    state = f"{'' if is_active else 'stopped in '}epoch {progress['epoch']}"
    state += f" of {progress.get('of', training.settings.epochs)}"
    left = progress["seconds_left"]
    return state if left is None else f"{state}, about {duration(left)} left"


def _failures(done: Survey, is_active: bool) -> Iterator[str]:
    """From the logs of the jobs that began and left no receipt."""
    silent = None if is_active else "it was killed, perhaps for its time or memory"
    logs = defaultdict(list)
    for receipt in (receipt for receipts in done.values() for receipt in receipts):
        has_failed = receipt.log.exists() and not receipt.path.exists()
        if has_failed and (message := failure_in(receipt.log) or silent):
            logs[message].append(receipt.log)
    if logs:
        yield f"\nJobs that failed when last tried: {sum(map(len, logs.values()))}"
    for message, alike in list(logs.items())[:FAILURES_SHOWN]:
        others = f" and {len(alike) - 1} more" if alike[1:] else ""
        yield f"{alike[0]}{others}: {message}"
