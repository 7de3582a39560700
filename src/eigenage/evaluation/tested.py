"""The test scans, and what each repeat of an experiment predicted for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenage.cohort.scan import Scan
from eigenage.evaluation.statistics import Doubles, People
from eigenage.storage import Record

Members = Sequence[Record]  # as the `evaluate` job wrote them


@dataclass(frozen=True)
class Tested:
    scans: Sequence[Scan]

    @cached_property
    def ages(self) -> Doubles:
        return np.array([scan.age for scan in self.scans])

    @cached_property
    def people(self) -> People:
        return np.unique([scan.identity.person for scan in self.scans], return_inverse=True)[1]

    def by_repeat(self, members: Members) -> Doubles:
        """(repeats, scans). With kfold, a repeat's members cover the cohort between them."""
        repeats: dict[int, dict[str, float]] = {}
        for member in members:
            repeats.setdefault(member["repeat"], {}).update(member["test"])
        return np.array([[ages[scan.key] for scan in self.scans] for ages in repeats.values()])


def in_set(scans: Sequence[Scan], members: Members) -> Tested:
    keys = {key for member in members for key in member["test"]}
    return Tested([scan for scan in scans if scan.key in keys])
