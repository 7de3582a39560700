"""Which people train, validate and test. Nobody's set depends on anybody else."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from eigenage.cohort.exclusions import describe_causes
from eigenage.cohort.scan import Row, Scan
from eigenage.errors import EigenageError
from eigenage.storage import digest

SETS = ("train", "validation", "test")
VALIDATION_SETS = 3  # for each test set; repeats take them in turn
HELD_OUT_SHARE = 0.15
MIN_PEOPLE_IN_A_SET = 2


@dataclass(frozen=True)
class Design:
    """People lie round a circle. Each test set is an arc, followed by its validation sets' arcs.

    A fold is one test set with one of its validation sets. Everyone else trains.
    """

    test_sets: int  # 1 for holdout
    repeats: int
    seed: int

    @property
    def is_kfold(self) -> bool:
        return self.test_sets > 1

    @property
    def fold_names(self) -> list[str]:
        pairs = product(range(self.test_sets), range(VALIDATION_SETS))
        return [f"{test}_{inner}" if self.is_kfold else str(inner) for test, inner in pairs]

    @property
    def members(self) -> list[tuple[int, int]]:
        """The test set and the repeat of each of an experiment's trainings."""
        return list(product(range(self.test_sets), range(self.repeats)))

    @property
    def trained_folds(self) -> list[int]:
        return sorted({fold_of(*member) for member in self.members})

    def sets(self, scan: Scan) -> tuple[str, ...]:
        """The set that the scan's person is in, for each fold."""
        if not scan.is_control:  # predicted by the networks that would have tested them
            as_control = self._drawn(scan) if self.is_kfold else ("test",) * VALIDATION_SETS
            return tuple("applied" if name == "test" else "unused" for name in as_control)
        if scan.fixed_split:
            return (scan.fixed_split,) * (self.test_sets * VALIDATION_SETS)
        return self._drawn(scan)

    def test_set(self, scan: Scan) -> int:
        return self._drawn(scan).index("test") // VALIDATION_SETS

    def _drawn(self, scan: Scan) -> tuple[str, ...]:
        person = scan.identity.dealt_as or scan.identity.person
        place = int(digest("split", self.seed, person)[:12], 16) / 16**12
        test_share = 1 / self.test_sets if self.is_kfold else HELD_OUT_SHARE
        sets = []
        for test_set in range(self.test_sets):
            arc = ((place - test_set * test_share) % 1 - test_share) // HELD_OUT_SHARE
            for inner in range(VALIDATION_SETS):
                sets.append("test" if arc < 0 else "validation" if arc == inner else "train")
        return tuple(sets)

    def set_sizes(self, rows: Sequence[Row]) -> dict[str, Counter[str]]:
        """The people in each set, by the name of each fold that will be trained."""
        people = {row.identity.person: self.sets(row.scan) for row in rows if row.scan}
        names = self.fold_names
        return {names[n]: Counter(sets[n] for sets in people.values()) for n in self.trained_folds}

    def check(self, rows: Sequence[Row]) -> None:
        """Refuse a cohort that leaves a set nearly empty in a fold that will be trained."""
        has_column = any(row.scan.fixed_split for row in rows if row.scan)
        if has_column and self.is_kfold:
            raise EigenageError(
                "`design: kfold` trains on everyone in turn, but the table has a split column. "
                "Remove the column, or choose `design: holdout`."
            )
        for sizes in self.set_sizes(rows).values():
            smallest = min(SETS, key=lambda name: sizes[name])
            if sizes[smallest] < MIN_PEOPLE_IN_A_SET:
                usable = sum(sizes[name] for name in SETS)
                who = "people" if usable == sizes.total() else "controls"
                causes = describe_causes(rows)
                raise EigenageError(
                    f"the cohort is too small to split: of {usable} usable {who}, the "
                    f"{smallest} set gets {sizes[smallest]} and needs {MIN_PEOPLE_IN_A_SET}. "
                    f"{self._cure(has_column)}" + (causes and f"\nRows left out:\n{causes}")
                )

    def _cure(self, has_column: bool) -> str:
        if has_column:
            return "Change the table's split column."
        if self.is_kfold:
            return "Add people, or try another seed, fewer folds or fewer repeats."
        return (
            "Add people, try another seed, or give the table a split column "
            "(train, validation, test)."
        )


def fold_of(test_set: int, repeat: int) -> int:
    return test_set * VALIDATION_SETS + repeat % VALIDATION_SETS
