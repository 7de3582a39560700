"""The controller is the Snakemake process that starts a study's jobs. Is it, or any job, alive?"""

import os
import shutil
import socket
import subprocess
from pathlib import Path

from eigenage.errors import EigenageError
from eigenage.planning.study import FROZEN
from eigenage.store.files import sound_record, write_record
from eigenage.store.job_logs import writer_of
from eigenage.store.receipts import LOGS

RECORD = Path("work/controller.json")
LOCKS = Path(".snakemake/locks")
SLURM_LOGS = Path(".snakemake/slurm_logs")


def note_start() -> None:
    write_record(RECORD, {"host": socket.gethostname(), "pid": os.getpid()})


def note_end(succeeded: bool) -> None:
    RECORD.unlink(missing_ok=True)
    if succeeded:  # otherwise there may still be jobs that need it
        FROZEN.unlink(missing_ok=True)


def has_died() -> bool:
    """Whether it was killed, which only the machine that it ran on can know."""
    record = sound_record(RECORD)
    if not record or record["host"] != socket.gethostname():
        return False
    try:
        os.kill(record["pid"], 0)  # sends nothing
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def unlock_if_dead() -> None:
    if has_died():
        shutil.rmtree(LOCKS, ignore_errors=True)
        RECORD.unlink()


def whereabouts() -> str | None:
    """Where the controller that holds the study's lock runs, unless it is known to be dead."""
    if not any(LOCKS.glob("*")) or has_died():
        return None
    record = sound_record(RECORD)
    return f"process {record['pid']} on {record['host']}" if record else "just started"


def queued_jobs() -> list[str]:
    """The ids of the study's SLURM jobs that wait or run, known by where their logs go."""
    if not (FROZEN.exists() and shutil.which("squeue")):
        return []
    command = ["squeue", "--me", "--noheader", "--Format=JobID:0|,StdOut:0"]
    answer = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if answer.returncode:
        said = " ".join(answer.stderr.split())
        raise EigenageError(f"squeue failed ({said}). Try again when SLURM answers.")
    jobs = (line.partition("|") for line in answer.stdout.splitlines())
    logs = f"{SLURM_LOGS.resolve()}/"
    return [job for job, _, log in jobs if log.startswith(logs)]


def running_jobs() -> list[str]:
    """The process of each job that is at work."""
    return list(filter(None, map(writer_of, LOGS.rglob("*.log"))))


def check_path_suits_a_cluster(folder: Path) -> None:
    """Snakemake quotes it for each job's shell as Python would, which is not always the same."""
    path = str(folder)
    if repr(path)[1:-1] != path or ("'" in path and set(path) & set("$`")):
        raise EigenageError(
            f"Snakemake can't pass the path {path!r} to cluster jobs safely. Move the study to one "
            "without quotation marks or backslashes."
        )


def check_idle() -> None:
    if place := whereabouts():
        raise EigenageError(
            f"the study is running: its controller is {place}. Stop it first. If it is already "
            "gone, release the study with `eigenage run DIR --unlock`."
        )
    check_no_jobs_are_left()


def check_no_jobs_are_left() -> None:
    """Jobs outlive their controller, and would write over the work of new ones."""
    if jobs := queued_jobs():
        raise EigenageError(
            f"SLURM still has {len(jobs)} of this study's jobs from an earlier run. Wait for them, "
            f"or cancel them; either way their work is kept.\n  scancel {' '.join(jobs)}"
        )
    if processes := running_jobs():
        raise EigenageError(
            f"jobs from an earlier run are still at work: {', '.join(processes)}. Wait for them, "
            "or stop them with `kill`; either way their work is kept."
        )
