"""A training: one network, for one experiment and repeat. The Snakefile imports this, not torch."""

from dataclasses import dataclass

from eigenage.cohort.splits import FOLDS
from eigenage.config import Experiment, TrainingSettings
from eigenage.storage import digest

# Raise when a change alters what a training produces: studies then retrain.
TRAINING_VERSION = 2


@dataclass(frozen=True)
class Training:
    experiment: Experiment
    repeat: int
    settings: TrainingSettings
    study_seed: int

    @property
    def label(self) -> str:
        return f"training {self.experiment.name}, repeat {self.repeat}"

    @property
    def fold(self) -> int:
        return self.repeat % FOLDS

    @property
    def seed(self) -> int:
        return int(digest("training", self.study_seed, self.repeat)[:15], 16)

    @property
    def key(self) -> str:
        """Stands for all but the data. A network stays valid on another device."""
        settings = self.settings.model_dump(exclude={"device"})
        return digest(TRAINING_VERSION, self.experiment.channels, settings, self.seed)
