"""Setting up a process that is all ours: a command, or a job."""

import atexit
import gc
import os
import sys
from io import TextIOWrapper
from typing import cast


def use_utf8() -> None:
    """Start again in Python's UTF-8 mode if the locale can't spell the names of users' files."""
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONUTF8": "1"})
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")


def quicken_process() -> None:
    # As Snakemake does for a job. One scan is too little work for more threads to pay.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Or a fifth of a short job goes on searching numba's and torch's objects for cycles.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
