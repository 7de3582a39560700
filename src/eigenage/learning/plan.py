"""A training: one network, for one experiment, test set and repeat.

The Snakefile imports this, and not torch.
"""

from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import NamedTuple

from eigenage.cohort.splits import fold_of
from eigenage.config import Experiment, TrainingSettings
from eigenage.learning.card import Card
from eigenage.storage import digest

# Raise when a change alters what a training produces: studies then retrain.
TRAINING_VERSION = 2
MIN_TUNED_EPOCHS, MIN_TUNED_STEPS = 60, 900
SMALL_BATCHES_UNDER = 1000  # training scans


class Schedule(NamedTuple):
    epochs: int
    batch_size: int


PAPER_SCHEDULE = Schedule(400, 32)


def schedule(settings: TrainingSettings, scans: int) -> Schedule:
    """What `auto` stands for, with so many training scans."""
    epochs, batch_size = PAPER_SCHEDULE
    if settings.batch_size != "auto":
        batch_size = settings.batch_size
    elif settings.recipe == "tuned" and scans < SMALL_BATCHES_UNDER:
        batch_size = 16
    if settings.epochs != "auto":
        epochs = settings.epochs
    elif settings.recipe == "tuned":
        epochs = max(MIN_TUNED_EPOCHS, MIN_TUNED_STEPS // ceil(max(scans, 1) / batch_size))
    return Schedule(epochs, batch_size)


class Start(NamedTuple):
    """A saved model to fine-tune."""

    folder: Path
    card: Card


@dataclass(frozen=True)
class Training:
    experiment: Experiment
    repeat: int
    settings: TrainingSettings
    study_seed: int
    test_set: int | None = None  # with kfold
    start: Start | None = None

    @property
    def name(self) -> str:
        """Among its experiment's."""
        return str(self.repeat) if self.test_set is None else f"fold{self.test_set}-{self.repeat}"

    @property
    def label(self) -> str:
        fold = "" if self.test_set is None else f"fold {self.test_set}, "
        return f"training {self.experiment.name}, {fold}repeat {self.repeat}"

    @property
    def fold(self) -> int:
        return fold_of(self.test_set or 0, self.repeat)

    @property
    def seed(self) -> int:
        return int(digest("training", self.study_seed, self.repeat)[:15], 16)

    @property
    def key(self) -> str:
        """Stands for all but the data. A network stays valid on another device."""
        settings = self.settings.model_dump(exclude={"device", "start_from"})
        if self.start:
            settings["start"] = self.start.card.weights_sha256
        if self.settings.recipe == "paper":  # `auto` is then the same as its numbers
            settings |= schedule(self.settings, scans=0)._asdict()
        return digest(TRAINING_VERSION, self.experiment.channels, settings, self.seed)
