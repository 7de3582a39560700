"""An experiment's ensemble: what it says of each scan that it didn't train on."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import fmean

from eigenage.cohort.scan import IDENTITY_COLUMNS, Scan
from eigenage.cohort.splits import SETS, Design
from eigenage.evaluation.calibration import ESTIMATES, cross_fitted, estimates
from eigenage.evaluation.familiarity import known_scans, summarised_ages, unfamiliar
from eigenage.evaluation.tested import Members
from eigenage.gathering.screening import Screening
from eigenage.spreadsheet import write_csv
from eigenage.storage import Record

# The order of the first eight is promised.
PREDICTION_COLUMNS = dict.fromkeys(
    (*IDENTITY_COLUMNS, "experiment", "split", "age", "predicted_age", "networks")
) | dict.fromkeys((*ESTIMATES, "flags"))


class Seen:
    """What all of a study's ensembles were trained on."""

    def __init__(self, screening: Screening, design: Design) -> None:
        self.scans = sorted(screening.scans, key=lambda scan: astuple(scan.identity))
        self.measures = {s.key: screening.outcomes[s.key]["measures"] for s in self.scans}
        folds = design.trained_folds
        sets = ((scan, design.sets(scan)) for scan in self.scans)
        self.trained = [scan for scan, each in sets if any(each[n] == "train" for n in folds)]
        self.ages = summarised_ages(self.trained)
        self.known_scans = known_scans(self.trained, self.measures)
        sizes = design.set_sizes(screening.rows).values()
        self.fewest_people = {name: min(each[name] for each in sizes) for name in SETS}


@dataclass(frozen=True)
class Prediction:
    scan: Scan
    cells: Record


class Ensemble:
    def __init__(self, name: str, members: Members, seen: Seen) -> None:
        self.name, self.members, self._seen = name, members, seen
        scans, ages, networks = self._votes("test")
        self.calibration, told = cross_fitted(scans, ages)
        self.by_split = {"test": self._predictions("test", scans, told, networks)}
        for split in ("validation", "applied"):
            scans, ages, networks = self._votes(split)
            told = [estimates(self.calibration, p, s.age) for s, p in zip(scans, ages, strict=True)]
            self.by_split[split] = self._predictions(split, scans, told, networks)

    @property
    def test_people(self) -> int:
        return self.calibration.people

    def beats(self, mae: float) -> bool:
        return fmean(abs(each.cells["gap"]) for each in self.by_split["test"]) < mae

    def _votes(self, split: str) -> tuple[list[Scan], list[float], list[int]]:
        """The scans in this set, the mean of the members that had each in it, and their number."""
        votes = defaultdict(list)
        for member in self.members:
            for key, age in member[split].items():
                votes[key].append(age)
        scans = [scan for scan in self._seen.scans if scan.key in votes]
        return scans, [fmean(votes[s.key]) for s in scans], [len(votes[s.key]) for s in scans]

    def _predictions(
        self, split: str, scans: list[Scan], told: list[Record], networks: list[int]
    ) -> list[Prediction]:
        seen, ages = self._seen, {"training": self._seen.ages.range}
        for scan, cells, count in zip(scans, told, networks, strict=True):
            cells |= {"experiment": self.name, "split": split, "age": scan.age, "networks": count}
            cells["flags"] = unfamiliar(seen.measures[scan.key], cells, ages, seen.known_scans)
        return list(map(Prediction, scans, told))


def write_predictions(path: Path, ensembles: Iterable[Ensemble]) -> None:
    each = (p for ensemble in ensembles for split in ensemble.by_split.values() for p in split)
    write_csv(path, list(PREDICTION_COLUMNS), (p.scan.identity.columns() | p.cells for p in each))
