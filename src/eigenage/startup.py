"""Setting up a process that is all ours: a command, or a job."""

import atexit
import gc
import os


def quicken_process() -> None:
    # As Snakemake does for a job. One scan is too little work for more threads to pay.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Or a fifth of a short job goes on searching numba's and torch's objects for cycles.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
