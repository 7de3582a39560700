"""What the commands that take a study's folder have in common."""

from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from eigenage.config_file import read_settings
from eigenage.errors import EigenageError
from eigenage.planning.study import Study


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
