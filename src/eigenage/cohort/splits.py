"""Which people train, validate and test. Nobody's set depends on anybody else."""

from collections import Counter
from collections.abc import Sequence

from eigenage.cohort.exclusions import describe_causes
from eigenage.cohort.scan import Row, Scan
from eigenage.errors import EigenageError
from eigenage.storage import digest

SETS = ("train", "validation", "test")
FOLDS = 3
HELD_OUT_SHARE = 0.15
MIN_PEOPLE_IN_A_SET = 2


def sets_by_fold(scan: Scan, seed: int) -> tuple[str, ...]:
    """The set that the scan's person is in, for each fold."""
    if scan.fixed_split:
        return (scan.fixed_split,) * FOLDS
    draw = int(digest("split", seed, scan.identity.person)[:12], 16) / 16**12
    # Band 0 is the test set, and the next three are the folds' validation sets.
    band = int(draw / HELD_OUT_SHARE)
    if band == 0:
        return ("test",) * FOLDS
    return tuple("validation" if band == fold + 1 else "train" for fold in range(FOLDS))


def set_sizes(rows: Sequence[Row], seed: int, repeats: int) -> list[Counter[str]]:
    """The people in each set, for each fold that will be trained."""
    people = {row.identity.person: sets_by_fold(row.scan, seed) for row in rows if row.scan}
    return [Counter(sets[fold] for sets in people.values()) for fold in range(min(repeats, FOLDS))]


def check_set_sizes(rows: Sequence[Row], seed: int, repeats: int) -> None:
    """Refuse a cohort that leaves a set nearly empty in a fold that will be trained."""
    for sizes in set_sizes(rows, seed, repeats):
        smallest = min(SETS, key=lambda name: sizes[name])
        if sizes[smallest] < MIN_PEOPLE_IN_A_SET:
            cure = (
                "Change the table's split column."
                if any(row.scan.fixed_split for row in rows if row.scan)
                else "Add people, try another seed, or give the table a split column "
                "(train, validation, test)."
            )
            if causes := describe_causes(rows):
                cure += f"\nRows left out:\n{causes}"
            raise EigenageError(
                f"the cohort is too small to split: of {sizes.total()} usable people, the "
                f"{smallest} set gets {sizes[smallest]} and needs {MIN_PEOPLE_IN_A_SET}. {cure}"
            )
