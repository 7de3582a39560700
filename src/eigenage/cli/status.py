"""`eigenage status`: how far a study has come."""

from pathlib import Path

from eigenage.cli.study_folder import inside_study
from eigenage.progress import say
from eigenage.upkeep.status import describe_status


def status(folder: Path, configfile: Path | None) -> None:
    with inside_study(folder, configfile) as study:
        say("\n".join(describe_status(study)))
