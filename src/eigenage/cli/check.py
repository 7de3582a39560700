"""`eigenage check`: what a study holds, and what running it will take."""

from pathlib import Path

from eigenage.cli.study_folder import inside_study
from eigenage.progress import say
from eigenage.upkeep.forecast import forecast


def check(folder: Path, configfile: Path | None, sdm: str | None) -> None:
    with inside_study(folder, configfile) as study:
        for line in forecast(study, conda=sdm == "conda"):
            say(line)
