"""The `gather` job: check that the study can go on, and stack the scans' channels."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from eigenage.channels import AXES, Channels
from eigenage.cohort.exclusions import check_excluded_share
from eigenage.cohort.splits import Design
from eigenage.config import Config
from eigenage.errors import EigenageError
from eigenage.gathering.cohort import Cohort, Entry
from eigenage.gathering.screening import Screening
from eigenage.progress import with_progress
from eigenage.projection.view import read_view
from eigenage.storage import PARTIAL_FILES, digest, replacing, write_record
from eigenage.store import Store, image_key


def gather(
    screening: Screening, config: Config, store: Store, output: Path, folds: Sequence[str]
) -> list[Path]:
    """Write the cohort, its arrays and its folds, and return the files."""
    check_excluded_share(screening.rows, config.max_excluded_share)
    config.splits.check(screening.rows)
    cohort = Cohort(list(_entries(screening, config.splits)), store)
    _remove_leftovers(cohort)
    files = [output]
    for axis, channels in zip(AXES, config.channels_in_use, strict=True):
        if missing := tuple(name for name in channels if not _is_stacked(cohort, axis, name)):
            _stack(cohort, axis, missing)
        files += [cohort.array_path(axis, name) for name in channels]
    cohort.write(output)
    for fold, path in enumerate(folds):
        files += _write_fold(cohort, fold, Path(path))
    return files


def _entries(screening: Screening, design: Design) -> Iterator[Entry]:
    for scan in screening.scans:
        outcome = screening.outcomes[scan.key]
        boxes = [outcome[axis] for axis in AXES]
        person = digest(scan.identity.person)
        yield Entry(scan.key, scan.age, design.sets(scan), outcome["map_key"], boxes, person)


def _write_fold(cohort: Cohort, fold: int, path: Path) -> list[Path]:
    """A file that changes only with the fold's data, and the list that `prune` judges it by."""
    key = cohort.fold_key(fold)
    write_record(path, {"key": key})
    seen = cohort.store.fold(key).seen
    write_record(seen, {"scans": {each.key: image_key(each.map_key) for each in cohort.seen(fold)}})
    return [path, seen]


def _remove_leftovers(cohort: Cohort) -> None:
    """Earlier cohorts and half-written arrays: large, and only copies of the scans' own files."""
    for folder in cohort.store.gathered.glob("*/"):
        if folder != cohort.folder:
            shutil.rmtree(folder)
    for partial in cohort.folder.glob(PARTIAL_FILES):
        partial.unlink()


def _is_stacked(cohort: Cohort, axis: str, channel: str) -> bool:
    try:
        cohort.array(axis, channel)
    except EigenageError:
        return False
    return True


def _stack(cohort: Cohort, axis: str, channels: Channels) -> None:
    """Append one scan at a time, so that memory doesn't grow with the cohort."""
    shape = (cohort.starts(axis)[-1],)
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
                file.write(view.images[channel].data)
