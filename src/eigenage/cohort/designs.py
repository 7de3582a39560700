"""Which people train, validate and test. Nobody's set depends on anybody else."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

from eigenage.cohort.people.exclusions import describe_causes
from eigenage.cohort.scan import Row, Scan
from eigenage.config.settings import Config, DesignName
from eigenage.errors import EigenageError
from eigenage.store.files import digest

SETS = ("train", "validation", "test")
VALIDATION_SETS = 3  # for each fold; repeats take them in turn
HELD_OUT_SHARE = 0.15
MIN_PEOPLE_IN_A_SET = 2


@dataclass(frozen=True)
class Design(ABC):
    """A fold is one test set. A split is a fold with one of its validation sets.

    People lie round a circle. A fold's validation sets are the arcs that follow its test set.
    Everyone else trains.
    """

    folds: int
    repeats: int
    seed: int

    @classmethod
    @abstractmethod
    def for_cohort(cls, config: Config, scans: Sequence[Scan]) -> Self: ...

    @abstractmethod
    def distances(self, scan: Scan) -> Iterable[float]:
        """For each fold, how far past its test set the person lies. Inside it, that is negative."""

    @abstractmethod
    def describe(self) -> str:
        """For the report."""

    @property
    def tests_everyone(self) -> bool:
        return self.folds > 1

    @property
    def split_names(self) -> list[str]:
        pairs = product(range(self.folds), range(VALIDATION_SETS))
        return [f"{fold}_{inner}" if self.tests_everyone else str(inner) for fold, inner in pairs]

    @property
    def members(self) -> list[tuple[int, int]]:
        """The fold and the repeat of each of an experiment's members."""
        return list(product(range(self.folds), range(self.repeats)))

    @property
    def trained_splits(self) -> list[int]:
        return sorted({split_of(*member) for member in self.members})

    def sets(self, scan: Scan) -> tuple[str, ...]:
        """The set that the scan's person is in, for each split."""
        if not scan.is_control:  # predicted by the members that would have tested them
            as_control = self._drawn(scan) if self.tests_everyone else ("test",) * VALIDATION_SETS
            return tuple("applied" if name == "test" else "unused" for name in as_control)
        if scan.fixed_split:
            return (scan.fixed_split,) * (self.folds * VALIDATION_SETS)
        return self._drawn(scan)

    def test_fold(self, scan: Scan) -> int:
        return self._drawn(scan).index("test") // VALIDATION_SETS

    def place(self, scan: Scan) -> float:
        """On the circle, from 0 to 1."""
        person = scan.identity.dealt_as or scan.identity.person
        return int(digest("split", self.seed, person)[:12], 16) / 16**12

    def _drawn(self, scan: Scan) -> tuple[str, ...]:
        arcs = [distance // HELD_OUT_SHARE for distance in self.distances(scan)]
        return tuple(
            "test" if arc < 0 else "validation" if arc == inner else "train"
            for arc, inner in product(arcs, range(VALIDATION_SETS))
        )

    def set_sizes(self, rows: Sequence[Row]) -> dict[str, Counter[str]]:
        """The people in each set, by the name of each split that will be trained."""
        people = {row.identity.person: self.sets(row.scan) for row in rows if row.scan}
        names = self.split_names
        return {names[n]: Counter(sets[n] for sets in people.values()) for n in self.trained_splits}

    def check(self, rows: Sequence[Row]) -> None:
        """Refuse a cohort that leaves a set nearly empty in a split that will be trained."""
        has_column = any(row.scan.fixed_split for row in rows if row.scan)
        if has_column and self.tests_everyone:
            raise EigenageError(
                "the config's `design` trains on everyone in turn, but the table has a split "
                "column. Remove the column, or choose `design: holdout`."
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
        if self.tests_everyone:
            return "Add people, or try another seed, fewer folds or fewer repeats."
        return (
            "Add people, try another seed, or give the table a split column "
            "(train, validation, test)."
        )


class Holdout(Design):
    @classmethod
    def for_cohort(cls, config: Config, scans: Sequence[Scan]) -> Self:
        return cls(1, config.repeats, config.seed)

    def distances(self, scan: Scan) -> Iterable[float]:
        return [self.place(scan) - HELD_OUT_SHARE]

    def describe(self) -> str:
        return (
            "People were divided at random into training, validation and test sets of about 70, "
            "15 and 15%."
        )


class KFold(Design):
    @classmethod
    def for_cohort(cls, config: Config, scans: Sequence[Scan]) -> Self:
        return cls(config.folds, config.repeats, config.seed)

    def distances(self, scan: Scan) -> Iterable[float]:
        place, share = self.place(scan), 1 / self.folds
        return [(place - fold * share) % 1 - share for fold in range(self.folds)]

    def describe(self) -> str:
        return (
            f"People were divided at random into {self.folds} folds. Each fold was tested once, "
            "with 15% of all people drawn from the other folds for validation."
        )


DESIGNS: dict[DesignName, type[Design]] = {"holdout": Holdout, "kfold": KFold}


def split_of(fold: int, repeat: int) -> int:
    return fold * VALIDATION_SETS + repeat % VALIDATION_SETS
