"""`eigenage check`, `status` and `run`, which each take a study's folder."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import NoReturn

from eigenage.config.file import read_settings
from eigenage.errors import EigenageError
from eigenage.planning import controller
from eigenage.planning.study import Study
from eigenage.planning.upkeep.forecast import forecast
from eigenage.planning.upkeep.status import describe_status
from eigenage.progress import say

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the Snakefile and its folders inside the package. In a clone they are at the top.
WORKFLOW_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]
WRITTEN_TO = (".", ".snakemake", "work", "results")


def config_in(folder: Path) -> Path:
    config = folder.absolute() / "config.yaml"
    if not config.is_file():
        raise EigenageError(
            f"{folder} is not a study's folder: it has no config.yaml. `eigenage init` writes one."
        )
    return config


@contextmanager
def inside_study(folder: Path, configfile: Path | None) -> Iterator[Study]:
    """Work in the study's folder, as its jobs do."""
    config = configfile or config_in(folder)
    study = Study(read_settings(config), config)
    with chdir(folder):
        yield study


def check(folder: Path, configfile: Path | None, sdm: str | None) -> None:
    with inside_study(folder, configfile) as study:
        for line in forecast(study, conda=sdm == "conda"):
            say(line)


def status(folder: Path, configfile: Path | None) -> None:
    with inside_study(folder, configfile) as study:
        say("\n".join(describe_status(study)))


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
