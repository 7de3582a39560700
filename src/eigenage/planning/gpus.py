"""Counting this machine's GPUs without loading torch."""

import os
import shutil
import subprocess
from functools import cache
from itertools import takewhile


@cache
def local_gpus() -> int:
    if not shutil.which("nvidia-smi"):
        return 0
    listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    count = sum(line.startswith("GPU ") for line in listed.splitlines())
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return count
    # CUDA stops reading the list at the first entry that names no GPU, such as -1.
    named = takewhile(lambda name: name.strip()[:1].isalnum(), visible.split(","))
    return min(count, len(list(named)))
