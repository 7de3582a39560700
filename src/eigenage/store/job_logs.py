"""A job's log file. The job holds a lock on it, which shows that the job is alive."""

import fcntl
import logging
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from eigenage.errors import EigenageError
from eigenage.progress import PREFIX, log, show_progress
from eigenage.startup import quicken_process


@contextmanager
def job_log(path: str) -> Iterator[None]:
    """Send a job's messages to the terminal and to its log file, and its failure to the file."""
    quicken_process()
    show_progress()
    log.addHandler(logging.StreamHandler(_claimed(Path(path))))
    try:
        yield
    except EigenageError as error:
        log.error("%s%s", PREFIX, error)
        raise SystemExit(1) from None
    except OSError as error:  # such as a full disk
        log.error("%s%s", PREFIX, " ".join([str(error), *getattr(error, "__notes__", ())]))
        raise SystemExit(1) from None
    except Exception:
        log.exception("%sthe job failed", PREFIX)
        raise SystemExit(1) from None


def _claimed(log_file: Path) -> TextIO:
    """The log, locked for as long as this process lives: a job can outlive its controller."""
    file = log_file.open("w", encoding="utf-8")
    print(f"process {os.getpid()} on {platform.node()}", file=file, flush=True)
    with suppress(OSError):  # a cluster's file system may have no locks
        fcntl.flock(file, fcntl.LOCK_EX)
    return file


def writer_of(log_file: Path) -> str | None:
    """The process that has claimed the log, if it is still alive."""
    with suppress(OSError), log_file.open(encoding="utf-8", errors="replace") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.readline().rstrip()
    return None


def failure_in(log_file: Path) -> str | None:
    """Why the job stopped, if it could say."""
    _, prefix, message = log_file.read_text("utf-8", errors="replace").partition(PREFIX)
    return message.rstrip() if prefix else None


def explain_failure(logs: Path, since: float, results: str) -> None:
    """Repeat why jobs stopped: the message is by now far up the screen, or on a cluster's node."""
    recent = (file for file in logs.rglob("*.log") if file.stat().st_mtime > since)
    for message in sorted(set(filter(None, map(failure_in, recent))))[:3]:
        print(f"\n{PREFIX}{message}", file=sys.stderr)
    if Path(results).exists():
        print(f"{results} is from an earlier run, and is out of date.", file=sys.stderr)
