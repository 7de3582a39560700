"""Finding FSL's `fast`. Light enough for the Snakefile to import."""

import shutil
from pathlib import Path

from eigenage.errors import EigenageError


def find_fast() -> Path:
    if found := shutil.which("fast"):
        return Path(found).absolute()
    raise EigenageError(
        "the segmenter is fsl, but FSL's `fast` is not on PATH. Add $FSLDIR/bin to PATH (on a "
        "cluster, often `module load fsl`), or choose `segmenter: builtin`, which needs no FSL. "
        "A study can also install it, when run with `--sdm conda`."
    )
