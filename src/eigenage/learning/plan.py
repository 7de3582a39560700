"""The plan of one member: its experiment, fold and repeat. A `train` job carries it out."""

from dataclasses import dataclass, replace

from eigenage.cohort.designs import split_of
from eigenage.config.channels import Channels
from eigenage.config.experiments import MORPHOMETRY
from eigenage.config.settings import TrainingSettings
from eigenage.learning.kinds import Blueprint, schedule
from eigenage.store.files import digest

# Raise when a change alters what a training produces: studies then retrain.
TRAINING_VERSION = 2


@dataclass(frozen=True)
class MemberPlan:
    blueprint: Blueprint
    settings: TrainingSettings
    study_seed: int
    repeat: int
    fold: int | None = None  # None where the design has only one
    start: str | None = None  # the SHA-256 of the weights to fine-tune

    @property
    def channels(self) -> tuple[Channels, ...]:
        return self.blueprint.experiment.channels

    @property
    def parts(self) -> list[MemberPlan]:
        """The members that are trained for it: itself, or those that it blends."""
        return [
            replace(self, blueprint=part, repeat=self.repeat * part.kind.has_repeats)
            for part in self.blueprint.parts
        ]

    @property
    def name(self) -> str:
        """Among its experiment's."""
        return str(self.repeat) if self.fold is None else f"fold{self.fold}-{self.repeat}"

    @property
    def label(self) -> str:
        fold = "" if self.fold is None else f"fold {self.fold}, "
        return f"training {self.blueprint.experiment.name}, {fold}repeat {self.repeat}"

    @property
    def split(self) -> int:
        return split_of(self.fold or 0, self.repeat)

    @property
    def seed(self) -> int:
        return int(digest("training", self.study_seed, self.repeat)[:15], 16)

    @property
    def key(self) -> str:
        """Stands for all but the data. A member stays valid on another device."""
        if self.blueprint.experiment.predictor == MORPHOMETRY:  # no setting of `training` moves it
            return digest(TRAINING_VERSION, MORPHOMETRY, self.blueprint.template, self.start)
        settings = self.settings.model_dump(exclude={"device", "start_from"})
        settings |= self.blueprint.experiment.model_dump(
            include={"predictor"}
        )  # if not the default
        if self.start:
            settings["start"] = self.start
        if self.blueprint.recipe.has_fixed_schedule:  # `auto` is then the same as its numbers
            settings |= schedule(self.settings, scans=0)._asdict()
        return digest(TRAINING_VERSION, self.channels, settings, self.seed)
