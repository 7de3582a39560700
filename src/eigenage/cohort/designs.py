"""Which people train, validate and test. Nobody's draw depends on anybody else."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

from eigenage.cohort.people.exclusions import describe_causes
from eigenage.cohort.scan import Row, Scan, count_people
from eigenage.config.settings import Config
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
        dealt = {(row.identity.person, self.sets(row.scan)) for row in rows if row.scan}
        return {
            self.split_names[n]: Counter(
                name for _, name in {(who, sets[n]) for who, sets in dealt}
            )
            for n in self.trained_splits
        }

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


@dataclass(frozen=True)
class LeaveOneSiteOut(Design):
    """A fold's members see no scan from its site, and no person who was scanned there."""

    sites: Sequence[str]  # of the folds
    visited: Mapping[str, set[str]]  # by person

    @classmethod
    def for_cohort(cls, config: Config, scans: Sequence[Scan]) -> Self:
        sites = sorted({scan.site for scan in scans if scan.is_control})
        visited = defaultdict(set)
        for scan in scans:
            visited[scan.identity.dealt_as or scan.identity.person].add(scan.site)
        return cls(len(sites), config.repeats, config.seed, sites, dict(visited))

    def distances(self, scan: Scan) -> Iterable[float]:
        visited = self.visited[scan.identity.dealt_as or scan.identity.person]
        visited = visited | {self._tested_with(scan)}
        return [-1 if site in visited else self.place(scan) for site in self.sites]

    def describe(self) -> str:
        return (
            f"Each of {self.folds} sites was tested once, by models that saw none of its scans or "
            "people. Of the other sites' people, 15% were drawn for validation."
        )

    def check(self, rows: Sequence[Row]) -> None:
        scans = [row.scan for row in rows if row.scan]
        if lacking := sum(not scan.site for scan in scans):
            raise EigenageError(
                f"`design: leave-one-site-out` needs a site for every scan, and {lacking:,} have "
                "none. Fill in the table's site column, or choose another design."
            )
        if self.folds < 2:
            raise EigenageError(
                "`design: leave-one-site-out` needs controls from two sites or more. Choose "
                "another design."
            )
        for site in self.sites:
            controls = count_people(s for s in scans if s.is_control and s.site == site)
            if controls < MIN_PEOPLE_IN_A_SET:
                raise EigenageError(
                    f"the site {site} has {controls} usable controls, and a test set needs "
                    f"{MIN_PEOPLE_IN_A_SET}. Join it with a similar site, or remove its rows."
                )
        super().check(rows)

    def _drawn(self, scan: Scan) -> tuple[str, ...]:
        own = self.sites.index(self._tested_with(scan))
        return tuple(
            "unused" if name == "test" and split // VALIDATION_SETS != own else name
            for split, name in enumerate(super()._drawn(scan))
        )

    def _tested_with(self, scan: Scan) -> str:
        """A site with no controls has no fold, and is new to all of them."""
        if scan.site in self.sites:
            return scan.site
        visited = self.visited[scan.identity.dealt_as or scan.identity.person]
        anywhere = self.sites[int(self.place(scan) * self.folds)]
        return min(visited.intersection(self.sites), default=anywhere)

    def _cure(self, has_column: bool) -> str:
        return "Add people, try another seed or fewer repeats, or choose another design."


DESIGNS: dict[str, type[Design]] = {
    "holdout": Holdout,
    "kfold": KFold,
    "leave-one-site-out": LeaveOneSiteOut,
}


def split_of(fold: int, repeat: int) -> int:
    return fold * VALIDATION_SETS + repeat % VALIDATION_SETS
