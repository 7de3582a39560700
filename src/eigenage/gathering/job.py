"""The `gather` job: check that the study can go on, and stack the scans' channels."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from eigenage.channels import AXES
from eigenage.cohort.splits import Design
from eigenage.errors import EigenageError
from eigenage.gathering.arrays import ensure_arrays
from eigenage.gathering.cohort import Cohort, Entry
from eigenage.gathering.screening import Screening
from eigenage.learning.card import images_seen_by
from eigenage.planning.study import Study
from eigenage.storage import PARTIAL_FILES, digest, write_record
from eigenage.store import image_key


def gather(screening: Screening, study: Study, output: Path, folds: Sequence[str]) -> list[Path]:
    """Write the cohort, its arrays and its folds, and return the files."""
    config = study.config
    study.check_usable(screening.rows)
    cohort = Cohort(list(_entries(screening, config.splits)), study.store)
    if study.start:
        _check_tests_only_new_scans(cohort, images_seen_by(*study.start))
    _remove_leftovers(cohort)
    files = [output, *ensure_arrays(cohort, config.channels_in_use)]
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


def _check_tests_only_new_scans(cohort: Cohort, seen: set[str]) -> None:
    tested = (entry for entry in cohort.entries if "test" in entry.sets)
    if count := sum(image_key(entry.map_key) in seen for entry in tested):
        raise EigenageError(
            f"training.start_from: the model was trained on {count:,} of this study's test scans, "
            "so their errors would be too low. Remove its cohort's people from the table."
        )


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
