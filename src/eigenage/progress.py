"""What a command or a job says while it works."""

import logging
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from eigenage.errors import EigenageError

PREFIX = "eigenage: "
SECONDS_BETWEEN_REPORTS = 20

log = logging.getLogger("eigenage")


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


def with_progress[T](items: Sequence[T], label: str, skip: int = 0) -> Iterator[T]:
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
