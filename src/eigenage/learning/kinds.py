"""The kinds of predictor, and what their jobs ask for. docs/cluster.md gives the grounds.

The Snakefile imports this, and not torch.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection
from math import ceil, prod
from typing import NamedTuple

from eigenage.config.channels import AXES
from eigenage.config.experiments import Experiment, PredictorName
from eigenage.config.preprocessing import PAPER_GRID, Grid
from eigenage.config.recipes import BATCH_SIZE, RECIPES, SMALL_COHORT, Recipe
from eigenage.config.settings import TrainingSettings
lazy from eigenage.learning.network.hardware import tune_process  # it brings torch

# For a network with two channels on the paper's grid.
SCANS_A_SECOND = {"gpu": 717, "cpu": 40, "predicting": 100, "morphometry": 50}
CPU_STEP_MB_A_SCAN = 30
RIDGE_MB_A_SCAN, MORPHOMETRY_MB_A_SCAN = 0.08, 0.2
TRAINING_SHARE = 0.7


class Schedule(NamedTuple):
    epochs: int
    batch_size: int


def schedule(settings: TrainingSettings, scans: int) -> Schedule:
    """What `auto` stands for, with so many training scans."""
    recipe, epochs, batch_size = RECIPES[settings.recipe], settings.epochs, settings.batch_size
    if batch_size == "auto":
        batch_size = recipe.small_batch_size if scans < SMALL_COHORT else BATCH_SIZE
    if epochs == "auto":
        epochs = max(recipe.epochs, recipe.min_steps // ceil(max(scans, 1) / batch_size))
    return Schedule(epochs, batch_size)


class Blueprint(NamedTuple):
    """All that decides the form of a predictor."""

    experiment: Experiment
    recipe: Recipe
    grid: Grid
    template: int = 1  # its method

    @property
    def parts(self) -> list[Blueprint]:
        return [self._replace(experiment=part) for part in self.experiment.parts]

    @property
    def kind(self) -> Kind:
        return KINDS[self.experiment.predictor]

    @property
    def channel_counts(self) -> list[int]:
        return list(map(len, self.experiment.channels))


class Effort(NamedTuple):
    """Beyond what any job needs to start, and to read its features."""

    mem_mb: float
    seconds: float


class Kind(ABC):
    builder: str  # MODULE:FUNCTION, which makes the predictor from a blueprint and a seed
    noun: str  # for the report
    can_use_gpu = False
    has_repeats = True  # it draws random numbers, so a fold has several members
    holds_on_other_scanners = False

    @abstractmethod
    def training(self, blueprint: Blueprint, settings: TrainingSettings, scans: int) -> Effort:
        """For one member, in a cohort of so many scans."""

    @abstractmethod
    def predicting(self, blueprint: Blueprint, scans: int) -> Effort: ...

    @abstractmethod
    def describe(self, settings: TrainingSettings, training_scans: Collection[int]) -> str:
        """Ends the report's sentence "4 NOUNs were trained", on so many scans each."""

    def tune_process(self, threads: int) -> None:
        """Set up a process that is all ours, before it makes any predictor."""
        return


class NetworkKind(Kind):
    builder = "eigenage.learning.three_views:build"
    noun = "three-view convolutional network"
    can_use_gpu = True

    def training(self, blueprint: Blueprint, settings: TrainingSettings, scans: int) -> Effort:
        epochs, batch_size = schedule(settings, round(TRAINING_SHARE * scans))
        cost, ridge_mb = _cost(blueprint), RIDGE_MB_A_SCAN * scans * blueprint.recipe.has_ridge
        if settings.device == "cpu":
            rate, step_mb = SCANS_A_SECOND["cpu"], batch_size * cost * CPU_STEP_MB_A_SCAN
        else:
            rate, step_mb = SCANS_A_SECOND["gpu"], 2000  # the GPU's libraries
        return Effort(step_mb + ridge_mb, epochs * scans * cost / rate)

    def predicting(self, blueprint: Blueprint, scans: int) -> Effort:
        cost = _cost(blueprint)
        return Effort(500 * cost, scans * cost / SCANS_A_SECOND["predicting"])

    def describe(self, settings: TrainingSettings, training_scans: Collection[int]) -> str:
        epochs, sizes = zip(*(schedule(settings, each) for each in training_scans), strict=True)
        return (
            f"for {_span(epochs)} epochs, in batches of {_span(sizes)}, on the mean "
            f"{'squared' if settings.loss == 'mse' else 'absolute'} error. "
            + RECIPES[settings.recipe].description.format(settings.learning_rate)
        )

    def tune_process(self, threads: int) -> None:
        tune_process(threads)


class MorphometryKind(Kind):
    builder = "eigenage.learning.ridge.morphometry:MorphometryRidge"
    noun = "ridge regression"
    has_repeats = False
    holds_on_other_scanners = True

    def training(self, blueprint: Blueprint, settings: TrainingSettings, scans: int) -> Effort:
        return Effort(MORPHOMETRY_MB_A_SCAN * scans, scans / SCANS_A_SECOND["morphometry"])

    def predicting(self, blueprint: Blueprint, scans: int) -> Effort:
        return Effort(MORPHOMETRY_MB_A_SCAN * scans / 2, scans / 1000)

    def describe(self, settings: TrainingSettings, training_scans: Collection[int]) -> str:
        return (
            "for morphometry, on the training and validation sets together. Each T1 was registered "
            "to eigenage's template. Its features were maps of fine edges, gradient and local "
            "volume, at 4 mm, less the directions in which simulated scanners changed them most."
        )


class BlendKind(NetworkKind):
    """Its members are put together from those of its parts, and need no `train` job."""

    builder = "eigenage.learning.blend:Blend"

    def predicting(self, blueprint: Blueprint, scans: int) -> Effort:
        efforts = (part.kind.predicting(part, scans) for part in blueprint.parts)
        return Effort(*map(sum, zip(*efforts, strict=True)))


KINDS: dict[PredictorName, Kind] = {
    "network": NetworkKind(),
    "morphometry": MorphometryKind(),
    "blend": BlendKind(),
}


def _cost(blueprint: Blueprint) -> float:
    """A scan's cost to a network, against that of two channels on the paper's grid."""
    # Small grids cost more a pixel, and only the first layer grows with the channels.
    pixels = max(0.1, _pixels(blueprint.grid) / _pixels(PAPER_GRID))
    return pixels * (0.8 + 0.1 * sum(blueprint.channel_counts) / len(AXES))


def _pixels(grid: Grid) -> int:
    return sum(prod(grid.image_shape(axis)) for axis in range(len(AXES)))


def _span(values: Collection[int]) -> str:
    return " to ".join(map(str, sorted({min(values), max(values)})))
