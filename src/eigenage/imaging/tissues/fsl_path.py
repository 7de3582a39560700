"""Finding FSL's `fast`. Light enough for the Snakefile to import."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from eigenage.errors import EigenageError

# A login shell defines `module`. What its start-up files print comes before the first NUL.
LOAD_MODULES = 'module load "$@" >&2 && printf "\\0" && env -0'


def fsl_environment(modules: str | None) -> Mapping[str, str]:
    """The environment variables, as they would be with these environment modules loaded."""
    if not modules:
        return os.environ
    command = ["bash", "--login", "-c", LOAD_MODULES, "bash", *modules.split()]
    loaded = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if loaded.returncode:
        said = " ".join(os.fsdecode(loaded.stderr).split())[-300:]
        raise EigenageError(f"fsl_module: `module load {modules}` failed: {said}")
    return dict(entry.split("=", 1) for entry in os.fsdecode(loaded.stdout).split("\0")[1:-1])


def find_fast(environment: Mapping[str, str] = os.environ) -> Path:
    if found := shutil.which("fast", path=environment.get("PATH")):
        return Path(found).absolute()
    raise EigenageError(
        "the segmenter is fsl, but FSL's `fast` is not on PATH. Add $FSLDIR/bin to PATH, or choose "
        "`segmenter: builtin` (or --segmenter builtin), which needs no FSL. A study can also load "
        "it, with `fsl_module` in its config, or install it, when run with `--sdm conda`."
    )
