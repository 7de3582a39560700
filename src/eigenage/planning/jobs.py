"""A study's jobs, each as the receipt that it would leave if it ran now."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from eigenage.channels import AXES
from eigenage.planning.study import Study
from eigenage.receipts import Receipt, fingerprint, receipt_path
from eigenage.storage import digest

COHORT = Path("work/cohort.json")
FOLD = "work/folds/{fold}.json"
# Raise when a change alters what qc, gather, evaluate or results write: studies then redo them.
TABLES_VERSION = 4


class Jobs:
    """A method for each rule, which takes the rule's wildcards."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.config = study.config

    def segment(self, batch: str) -> Receipt:
        return Receipt(f"segment/{batch}", self.study.batch_stamps[batch])

    def project(self, axis: str, batch: str) -> Receipt:
        settings = (self.study.store.preprocessing.channel_settings(), self._stored_channels[axis])
        return _receipt(f"project/{axis}/{batch}", settings, [self.segment(batch).path])

    def qc(self) -> Receipt:
        design = (self.config.seed, self.config.splits.test_sets)
        return _receipt("qc", (TABLES_VERSION, self._table, design), self.projected)

    def gather(self) -> Receipt:
        config, start = self.config, self.study.start and self.study.start.card.weights_sha256
        settings = (config.channels_in_use, config.max_excluded_share, config.repeats, start)
        return _receipt("gather", settings, [receipt_path("qc")])

    def train(self, experiment: str, member: str) -> Receipt:
        training = self.study.training(experiment, member)
        fold = Path(FOLD.format(fold=training.fold))
        return _receipt(f"train/{experiment}/{member}", training.key, [fold])

    def evaluate(self, experiment: str) -> Receipt:
        trained = [self.train(experiment, name).path for name in self.study.trainings(experiment)]
        return _receipt(f"evaluate/{experiment}", TABLES_VERSION, [COHORT, *trained])

    def results(self) -> Receipt:
        rows = (list(self.study.experiments), self.config.ensemble_names)
        evaluated = [receipt_path(f"evaluate/{name}") for name in self.study.experiments]
        return _receipt("results", rows, [receipt_path("qc"), *evaluated])

    @property
    def projected(self) -> list[Path]:
        batches = sorted(self.study.batches)
        return [receipt_path(f"project/{axis}/{batch}") for batch in batches for axis in AXES]

    @cached_property
    def _stored_channels(self) -> dict[str, tuple[str, ...]]:
        return self.config.stored_channels

    @cached_property
    def _table(self) -> str:
        return digest(
            [(row.line, row.identity.columns(), row.reason) for row in self.study.rows],
            [
                (scan.age, scan.fixed_split, scan.sex, scan.site, scan.group, scan.is_control)
                for row in self.study.rows
                if (scan := row.scan)
            ],
        )


def _receipt(job: str, settings: object, inputs: Iterable[Path]) -> Receipt:
    return Receipt(job, digest(settings, list(map(fingerprint, inputs))))
