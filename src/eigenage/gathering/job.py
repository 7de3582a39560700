"""The `gather` job: check that the study can go on, and stack the scans' channels."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from eigenage.channels import AXES, Channels
from eigenage.cohort.exclusions import check_excluded_share
from eigenage.cohort.splits import check_set_sizes, sets_by_fold
from eigenage.config import Config
from eigenage.errors import EigenageError
from eigenage.gathering.cohort import Cohort, Entry
from eigenage.gathering.screening import Screening
from eigenage.progress import with_progress
from eigenage.projection.view import read_view
from eigenage.storage import replacing, write_record
from eigenage.store import Store


def gather(
    screening: Screening, config: Config, store: Store, output: Path, folds: Sequence[str]
) -> None:
    """Write the cohort, and for each fold a file that changes only when that fold's data does."""
    check_excluded_share(screening.rows, config.max_excluded_share)
    check_set_sizes(screening.rows, config.seed, config.repeats)
    entries = [
        Entry(
            scan.identity,
            scan.age,
            sets_by_fold(scan, config.seed),
            screening.outcomes[scan.key]["map_key"],
        )
        for scan in screening.scans
    ]
    cohort = Cohort(entries, store)
    _remove_earlier_cohorts(cohort)
    for axis, channels in zip(AXES, config.channels_in_use, strict=True):
        if missing := tuple(name for name in channels if not _is_stacked(cohort, axis, name)):
            _stack(cohort, axis, missing)
    cohort.write(output)
    for fold, path in enumerate(folds):
        write_record(Path(path), {"key": cohort.fold_key(fold)})


def _remove_earlier_cohorts(cohort: Cohort) -> None:
    """They are large, and only copies of what the store holds scan by scan."""
    for folder in cohort.folder.parent.glob("*/"):
        if folder != cohort.folder:
            shutil.rmtree(folder)


def _is_stacked(cohort: Cohort, axis: str, channel: str) -> bool:
    try:
        cohort.array(axis, channel)
    except EigenageError:
        return False
    return True


def _stack(cohort: Cohort, axis: str, channels: Channels) -> None:
    """Append one scan at a time, so that memory doesn't grow with the cohort."""
    shape = (len(cohort.entries), *cohort.grid.image_shape(AXES.index(axis)))
    header = {"descr": np.dtype(np.float16).str, "fortran_order": False, "shape": shape}
    with ExitStack() as stack:
        files = {}
        for channel in channels:
            partial = stack.enter_context(replacing(cohort.array_path(axis, channel)))
            files[channel] = stack.enter_context(partial.open("wb"))
            np.lib.format.write_array_header_1_0(files[channel], header)
        for entry in with_progress(cohort.entries, f"gathering, {axis}: scan"):
            view = read_view(cohort.store.channels_path(entry.map_key, axis), channels)
            for channel, file in files.items():
                file.write(view.full(channel).data)
