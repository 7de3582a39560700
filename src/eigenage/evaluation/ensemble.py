"""An experiment's ensemble: what it says of each scan that it didn't train on."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import fmean

from eigenage.cohort.designs import SETS, Design
from eigenage.cohort.scan import IDENTITY_COLUMNS, Scan
from eigenage.config.settings import Config
from eigenage.evaluation.members import Members, SetName
from eigenage.gathering.cohort import Cohort
from eigenage.gathering.screening import Screening
from eigenage.imaging.registration.template import shipped_template
from eigenage.model.calibration import Estimates, cross_fitted, estimates
from eigenage.model.card import Card
from eigenage.model.familiarity import known_scans, summarised_ages, unusual
from eigenage.model.scanners import UNFAMILIAR, known_scanners, recognised
from eigenage.store.spreadsheet import write_csv

# The order of the first eight is promised.
PREDICTION_COLUMNS = (
    dict.fromkeys((*IDENTITY_COLUMNS, "experiment", "split", "age", "predicted_age", "networks"))
    | Estimates.__annotations__
)


class FinishedStudy:
    """What all of a study's ensembles have in common. `start` is the model that they fine-tuned."""

    def __init__(
        self,
        config: Config,
        design: Design,
        screening: Screening,
        cohort: Cohort,
        start: Card | None,
    ) -> None:
        self.config, self.design, self.screening = config, design, screening
        self.cohort, self.store, self.start = cohort, cohort.store, start
        self.experiments = {experiment.name: experiment for experiment in config.experiments}
        self.scans = sorted(screening.scans, key=lambda scan: astuple(scan.identity))
        self.measures = {s.key: screening.outcomes[s.key]["measures"] for s in self.scans}
        splits = design.trained_splits
        trained = {e.key for e in cohort.entries if any(e.sets[n] == "train" for n in splits)}
        self.training_scans = [scan for scan in self.scans if scan.key in trained]
        self.training_ages = summarised_ages(self.training_scans)
        self.known_scans = known_scans(self.training_scans, self.measures)
        self.traits = {s.key: screening.outcomes[s.key]["traits"] for s in self.scans}
        template = shipped_template(self.store.preprocessing.methods["template"])
        self.scanners = known_scanners(self.training_scans, self.traits, template)
        sizes = design.set_sizes(screening.rows).values()
        self.fewest_people = {name: min(each[name] for each in sizes) for name in SETS}


@dataclass(frozen=True)
class Prediction:
    scan: Scan
    estimates: Estimates
    members: int = 1  # that predicted it


class Ensemble:
    def __init__(self, name: str, members: Members, study: FinishedStudy) -> None:
        self.name, self.members, self._study = name, members, study
        scans, ages, counts = self._votes("test")
        self.calibration, found = cross_fitted(scans, ages)
        self.by_set = {"test": self._flagged(scans, found, counts)}
        for other in ("validation", "applied"):
            scans, ages, counts = self._votes(other)
            found = [
                estimates(self.calibration, p, s.age) for s, p in zip(scans, ages, strict=True)
            ]
            self.by_set[other] = self._flagged(scans, found, counts)

    @property
    def test_people(self) -> int:
        return self.calibration.people

    def beats(self, mae: float) -> bool:
        return fmean(abs(each.estimates["gap"]) for each in self.by_set["test"]) < mae

    def _votes(self, name: SetName) -> tuple[list[Scan], list[float], list[int]]:
        """The scans in this set, the mean of the members that had each in it, and their number."""
        votes = defaultdict(list)
        for member in self.members:
            for key, age in member["predicted"].get(name, {}).items():
                votes[key].append(age)
        scans = [scan for scan in self._study.scans if scan.key in votes]
        return scans, [fmean(votes[s.key]) for s in scans], [len(votes[s.key]) for s in scans]

    def _flagged(
        self, scans: list[Scan], found: list[Estimates], counts: list[int]
    ) -> list[Prediction]:
        study, ranges = self._study, {"training": self._study.training_ages.range}
        for scan, each in zip(scans, found, strict=True):
            ages = scan.age, each["predicted_age"]
            flags = unusual(study.measures[scan.key], *ages, ranges, study.known_scans)
            if study.scanners and not recognised(study.traits[scan.key], study.scanners):
                flags.append(UNFAMILIAR)
            each["flags"] = "; ".join(flags)
        return list(map(Prediction, scans, found, counts, strict=True))


def write_predictions(path: Path, ensembles: Iterable[Ensemble]) -> None:
    rows = (
        {"experiment": ensemble.name, "split": name, "age": each.scan.age, "networks": each.members}
        | {**each.scan.identity.columns(), **each.estimates}
        for ensemble in ensembles
        for name, predictions in ensemble.by_set.items()
        for each in predictions
    )
    write_csv(path, list(PREDICTION_COLUMNS), rows)
