"""What a run says at its start and at its end, outside Snakemake's own output."""

import sys
from collections.abc import Iterable

from eigenage.cohort.people.exclusions import describe_use
from eigenage.errors import EigenageError
from eigenage.planning.jobs import Jobs
from eigenage.planning.study import Study
from eigenage.store.results_folder import set_aside_since


def at_start(study: Study) -> None:
    _tell(study.reading.withdrawals)


def about_set_aside_files(since: float) -> None:
    _tell(set_aside_since(since))


def about_scans(jobs: Jobs) -> None:
    """For a run that got as far as QC, but not to the results and their summary."""
    if jobs.results().receipt().holds() or not jobs.qc().receipt().holds():
        return
    rows = jobs.screening().rows
    _tell(describe_use(rows))
    try:
        jobs.study.check_usable(rows)
    except EigenageError as error:
        _tell([f"The study can't go on to training: {str(error).splitlines()[0]}"])


def _tell(lines: Iterable[object]) -> None:
    for line in lines:
        print(line, file=sys.stderr)  # Snakemake's --dag and --summary write to stdout
