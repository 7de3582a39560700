"""`eigenage run`: hand a study over to Snakemake."""

import os
import sys
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path
from typing import NoReturn

from eigenage.bundle import WORKFLOW_ROOT
from eigenage.cli.study_folder import config_in
from eigenage.config_file import read_settings
from eigenage.errors import EigenageError
from eigenage.planning import controller

WRITTEN_TO = (".", ".snakemake", "work", "results")


def run(folder: Path, profile: str = "local", flags: Sequence[str] = ()) -> NoReturn:
    config = config_in(folder)
    read_settings(config)  # Snakemake's own message about bad YAML doesn't say where it is
    for each in filter(Path.exists, (folder / name for name in WRITTEN_TO)):
        if not os.access(each, os.W_OK):
            raise EigenageError(
                f"can't write to {each}. Get permission, or run a copy of the study's folder. "
                "`eigenage check` and `eigenage status` need no permission to write."
            )
    with chdir(folder):
        controller.unlock_if_dead()
    if profile in ("local", "slurm"):
        profile = str(WORKFLOW_ROOT / "profiles" / profile)
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(WORKFLOW_ROOT / "Snakefile")]
    command += ["--configfile", str(config), "--directory", str(config.parent)]
    command += ["--profile", profile]
    sys.stdout.flush()
    os.execv(sys.executable, [*command, *flags])
