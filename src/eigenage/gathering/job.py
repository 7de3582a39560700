"""The `gather` job: deal the scans into their sets, and stack their channels."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from eigenage.cohort.designs import Design
from eigenage.config.channels import AXES, Channels
from eigenage.errors import EigenageError
from eigenage.gathering.arrays import ensure_arrays
from eigenage.gathering.cohort import Cohort, Entry
from eigenage.gathering.features import tissue_measures
from eigenage.gathering.screening import Screening
from eigenage.store.files import PARTIAL_FILES, digest, write_record
from eigenage.store.layout import Store, image_key


def gather(
    screening: Screening, design: Design, store: Store, known_images: Collection[str]
) -> Cohort:
    """`known_images` are those that the model to fine-tune was trained on."""
    cohort = Cohort(list(_entries(screening, design)), store)
    _check_tests_only_new_scans(cohort, known_images)
    return cohort


def write_cohort_files(
    cohort: Cohort, channels_by_axis: Sequence[Channels], output: Path, splits: Sequence[str]
) -> list[Path]:
    """Write the cohort, its arrays and its splits, and return the files."""
    _remove_leftovers(cohort)
    morphometry = cohort.store.preprocessing.has_morphometry
    files = [output, *ensure_arrays(cohort, channels_by_axis, morphometry)]
    cohort.write(output)
    for split, path in enumerate(splits):
        files += _write_split(cohort, split, Path(path))
    return files


def _entries(screening: Screening, design: Design) -> Iterator[Entry]:
    for scan in screening.scans:
        outcome = screening.outcomes[scan.key]
        boxes = [outcome[axis] for axis in AXES]
        person, tissues = digest(scan.identity.person), tissue_measures(outcome["measures"])
        sets = design.sets(scan)
        yield Entry(scan.key, scan.age, sets, outcome["map_key"], boxes, person, tissues)


def _check_tests_only_new_scans(cohort: Cohort, known_images: Collection[str]) -> None:
    tested = (entry for entry in cohort.entries if "test" in entry.sets)
    if count := sum(image_key(entry.map_key) in known_images for entry in tested):
        raise EigenageError(
            f"training.start_from: the model was trained on {count:,} of this study's test scans, "
            "so their errors would be too low. Remove its cohort's people from the table."
        )


def _write_split(cohort: Cohort, split: int, path: Path) -> list[Path]:
    """A file that changes only with the split's data, and the list that `prune` judges it by."""
    folder = cohort.split_folder(split)
    write_record(path, {"key": folder.path.name})
    images = {each.key: image_key(each.map_key) for each in cohort.fitted_on(split)}
    write_record(folder.scan_list, {"scans": images})
    return [path, folder.scan_list]


def _remove_leftovers(cohort: Cohort) -> None:
    """Earlier cohorts and half-written arrays: large, and only copies of the scans' own files."""
    for folder in cohort.store.gathered.glob("*/"):
        if folder != cohort.folder:
            shutil.rmtree(folder)
    for partial in cohort.folder.glob(PARTIAL_FILES):
        partial.unlink()
