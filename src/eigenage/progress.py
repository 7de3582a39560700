"""What a command or a job says while it works, and when it has to stop."""

import fcntl
import logging
import os
import platform
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO, TypeVar

from eigenage.errors import EigenageError
from eigenage.startup import quicken_process

PREFIX = "eigenage: "
SECONDS_BETWEEN_REPORTS = 20

log = logging.getLogger("eigenage")
T = TypeVar("T")


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn an error that is meant for the user into one message and a failing exit status."""
    try:
        yield
    except EigenageError as error:
        print(f"{PREFIX}{error}", file=sys.stderr)
        raise SystemExit(1) from None


def say(text: str = "", end: str = "\n") -> None:
    """Print. If the reader has gone, as `head` does, the command goes on in silence."""
    try:
        print(text, end=end, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def show_progress() -> None:
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    log.propagate = False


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


def with_progress(items: Sequence[T], label: str, skip: int = 0) -> Iterator[T]:
    """Yield the items, saying now and then how far the work has come. Quick work says nothing."""
    started = reported = time.monotonic()
    for done, item in enumerate(items[skip:], start=skip):
        now = time.monotonic()
        if done > skip and now - reported >= SECONDS_BETWEEN_REPORTS:
            left = (now - started) / (done - skip) * (len(items) - done)
            log.info("%s %d of %d, about %s left", label, done, len(items), duration(left))
            reported = now
        yield item


def amount(size: float) -> str:
    """Of memory or disk, given in bytes."""
    return f"{size / 1e6:.0f} MB" if size < 1e9 else f"{size / 1e9:,.1f} GB"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
