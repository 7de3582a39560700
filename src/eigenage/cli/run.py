"""`eigenage run`: hand a study over to Snakemake."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from eigenage import provenance
from eigenage.bundle import WORKFLOW_ROOT
from eigenage.config import read_settings
from eigenage.errors import EigenageError


def run(folder: Path, profile: str = "local", flags: Sequence[str] = ()) -> NoReturn:
    config = folder.absolute() / "config.yaml"
    if not config.is_file():
        raise EigenageError(
            f"{folder} is not a study's folder: it has no config.yaml. `eigenage init` writes one."
        )
    read_settings(config)  # Snakemake's own message about bad YAML doesn't say where it is
    if profile in ("local", "slurm"):
        profile = str(WORKFLOW_ROOT / "profiles" / profile)
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(WORKFLOW_ROOT / "Snakefile")]
    command += ["--configfile", str(config), "--directory", str(config.parent)]
    command += ["--profile", profile]
    if provenance.is_lost(folder):
        command.append("--forceall")  # cheap: jobs find in the store all that is still valid
    sys.stdout.flush()
    os.execv(sys.executable, [*command, *flags])
