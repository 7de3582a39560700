"""With this folder on PYTHONPATH, every process of a study suffers the fault named in FAULT."""

import errno
import itertools
import os
import signal
import sys
from pathlib import Path

kind, _, detail = os.environ["FAULT"].partition(":")
is_job = ".snakemake/scripts" in sys.orig_argv[-1]
write_bytes, open_path, writes = Path.write_bytes, Path.open, itertools.count()


def write_until_fault(path, content):
    """Let some stored files through, and then stop half-way through one."""
    if next(writes) < int(detail):
        return write_bytes(path, content)
    write_bytes(path, content[: len(content) // 2])
    if kind == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def open_all_but_one(path, *arguments, **options):
    if path.name == detail:
        raise OSError(getattr(errno, kind), os.strerror(getattr(errno, kind)))
    return open_path(path, *arguments, **options)


if kind == "upgraded" and detail == "training":
    from eigenage.learning import plan

    plan.TRAINING_VERSION += 1
elif kind == "upgraded":
    from eigenage.config.preprocessing import FIXES, METHODS
    from eigenage.imaging.tissues.segmentation import SEGMENTERS
    from eigenage.projection.project import PROJECTORS

    if detail in FIXES:
        FIXES[detail] += 1
    else:  # a new method, which does what the last one did
        METHODS[detail].append(99)
        SEGMENTERS["builtin", 99], PROJECTORS[99] = SEGMENTERS["builtin", 2], PROJECTORS[2]
elif is_job and kind in ("killed", "full"):
    Path.write_bytes = write_until_fault
elif is_job:
    Path.open = open_all_but_one
