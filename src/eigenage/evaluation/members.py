"""What the `evaluate` job records about each member, and the scans that members are scored on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypedDict

import numpy as np

from eigenage.cohort.scan import Scan
from eigenage.evaluation.statistics import People
from eigenage.gathering.cohort import Cohort
from eigenage.imaging.volume import Doubles
from eigenage.learning.job import features_for, fitting_rows
from eigenage.learning.plan import MemberPlan
from eigenage.learning.predictor import Epoch, FitReport, Predictor
from eigenage.privacy import shareable
from eigenage.store.files import Record

CURVE_COLUMNS = list(Epoch.__annotations__)


SetName = Literal["test", "validation", "applied"]


class MemberResult(TypedDict):
    name: str
    repeat: int
    parts: list[tuple[str, str]]  # the keys of each stored part's split, and of the part
    n_train: int
    fit: FitReport
    predicted: dict[SetName, dict[str, float]]  # ages, by scan key


Members = Sequence[MemberResult]


class Evaluation(TypedDict):
    members: Members
    saliency: list[list[list[int]]]  # a picture for each axis
    weights: dict[str, list[list[list[int]]]]  # the same, for each map that the members weigh


def member_result(
    member: Predictor, fit: FitReport, plan: MemberPlan, cohort: Cohort, sets: Iterable[SetName]
) -> MemberResult:
    predicted: dict[SetName, dict[str, float]] = {}
    for name in sets:
        if rows := cohort.rows(plan.split, name):
            ages = member.predict(features_for(member, plan, cohort, rows))
            keys = (cohort.entries[row].key for row in rows)
            predicted[name] = dict(zip(keys, ages.tolist(), strict=True))
    return MemberResult(
        name=plan.name,
        repeat=plan.repeat,
        parts=[(cohort.split_folder(part.split).path.name, part.key) for part in plan.parts],
        n_train=len(fitting_rows(member, plan, cohort)[0]),
        fit=fit,
        predicted=predicted,
    )


@dataclass(frozen=True)
class ScoredScans:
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
            repeats.setdefault(member["repeat"], {}).update(member["predicted"]["test"])
        return np.array([[ages[scan.key] for scan in self.scans] for ages in repeats.values()])


def scored_scans(scans: Sequence[Scan], members: Members) -> ScoredScans:
    keys = {key for member in members for key in member["predicted"]["test"]}
    return ScoredScans([scan for scan in scans if scan.key in keys])


def shared_curves(members: Members, people: Mapping[str, int]) -> list[list[Record]]:
    """What may be shared of each member's curve. `people` is the size of each set."""

    def shared(epoch: Mapping[str, object]) -> Record:
        cells = {name: epoch[name] for name in ("epoch", "seconds")}
        for of_set in ("train", "validation"):
            figures = {name: value for name, value in epoch.items() if name.startswith(of_set)}
            cells |= shareable(figures, people[of_set])
        return cells

    return [list(map(shared, member["fit"]["curve"])) for member in members]
