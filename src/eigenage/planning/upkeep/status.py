"""What `eigenage status` says: how far a study has come, and what has failed."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from eigenage.cohort.people.exclusions import describe_causes
from eigenage.errors import EigenageError
from eigenage.learning.plan import MemberPlan
from eigenage.planning import controller
from eigenage.planning.jobs import SPLIT, Jobs, Survey, finished
from eigenage.planning.study import Study
from eigenage.progress import duration
from eigenage.store.files import read_record, sound_record
from eigenage.store.job_logs import failure_in

FAILURES_SHOWN = 10


def describe_status(study: Study) -> Iterator[str]:
    study.check_cohort()
    done = (all_jobs := Jobs(study)).survey()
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
    for rule, jobs in done.items():
        yield f"{rule:9}{len(finished(jobs)):5} of {len(jobs)} jobs done"

    screening = all_jobs.screening_so_far(study.rows, done)
    read = sum(bool(screening.outcomes[row.scan.key]) for row in screening.rows if row.scan)
    left_out = sum(not row.scan for row in screening.rows)
    waiting = len(study.rows) - read - left_out
    yield f"\nScans: {read:,} ready, {waiting:,} in jobs yet to finish, {left_out:,} left out."
    yield from describe_causes(screening.rows).splitlines()

    is_active = bool(place or queued or running or not is_queue_known)
    if finished(done["gather"]) and not all(done["train"].values()):
        yield ""
        for job, is_done in done["train"].items():
            plan = study.member(*job.name.split("/")[1:])
            yield f"{plan.label}: {'done' if is_done else _training_state(plan, study, is_active)}"
    yield from _failures(done, is_active)


def _headline(done: Survey, place: str | None) -> str:
    if place:
        return f"The study is running: its controller is {place}."
    if finished(done["results"]):
        return f"The study is finished and up to date: {Path('results/results.csv').absolute()}"
    if controller.has_died():
        return "The study's controller was killed. `eigenage run` goes on from where it was."
    return "The study is not running, and has work to do. `eigenage run` does it."


def _training_state(plan: MemberPlan, study: Study, is_active: bool) -> str:
    folder = study.store.split(read_record(Path(SPLIT.format(split=plan.split)))["key"])
    if not (progress := sound_record(folder.progress(plan.key))):
        return "waiting"
    state = f"{'' if is_active else 'stopped in '}epoch {progress['epoch']} of {progress['of']}"
    left = progress["seconds_left"]
    return state if left is None else f"{state}, about {duration(left)} left"


def _failures(done: Survey, is_active: bool) -> Iterator[str]:
    """From the logs of the jobs that began and left no receipt."""
    silent = None if is_active else "it was killed, perhaps for its time or memory"
    logs = defaultdict(list)
    for job in (job for jobs in done.values() for job in jobs):
        has_failed = job.log.exists() and not job.path.exists()
        if has_failed and (message := failure_in(job.log) or silent):
            logs[message].append(job.log)
    if logs:
        yield f"\nJobs that failed when last tried: {sum(map(len, logs.values()))}"
    for message, alike in list(logs.items())[:FAILURES_SHOWN]:
        others = f" and {len(alike) - 1} more" if alike[1:] else ""
        yield f"{alike[0]}{others}: {message}"
