"""What every predictor can do. Code outside this package knows no more of one than this."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, NamedTuple, TypedDict

from numpy.typing import NDArray

from eigenage.gathering.features import Features
from eigenage.imaging.volume import Doubles
from eigenage.learning.kinds import Blueprint
from eigenage.learning.plan import MemberPlan
from eigenage.store.layout import SplitFolder

Weights = Mapping[str, NDArray[Any]]


class Epoch(TypedDict):
    epoch: int
    train_loss: float
    validation_loss: float
    validation_mae: float
    seconds: float


class FitReport(TypedDict, total=False):
    """How a fit went. A predictor gives those that apply to it."""

    parameters: int
    trained_on: str  # the hardware
    curve: list[Epoch]
    best_epoch: int
    time_to_best_s: float
    time_total_s: float


class TrainingJob(NamedTuple):
    plan: MemberPlan
    folder: SplitFolder  # for checkpoints
    has_gpu: bool = False


class Predictor(ABC):
    uses_channels = True  # its experiment's. Otherwise its features hold no images
    uses_morphometry = False
    trains_on_validation = False  # then it is fitted on both sets, and given no other to validate

    @abstractmethod
    def fit(self, train: Features, validation: Features, job: TrainingJob) -> FitReport:
        """After `load`, this fine-tunes."""

    @abstractmethod
    def predict(self, scans: Features) -> Doubles: ...

    @abstractmethod
    def weights(self) -> Weights: ...

    @abstractmethod
    def load(self, weights: Weights) -> None:
        """Raises a ValueError for the weights of another blueprint."""

    def sensitivity(self, scans: Features) -> list[Doubles]:
        """For each axis, how much each pixel matters, summed over the scans. It may have none."""
        return []

    def weight_maps(self) -> dict[str, Doubles]:
        """By name, any weights that form a volume in the template's space."""
        return {}

    def forget_age_statistics(self) -> None:
        """Predict the same, with no weight that is the training ages' mean or SD."""
        return


def untrained(blueprint: Blueprint, seed: int | None) -> Predictor:
    """With no seed, it can only load weights."""
    predictor: Predictor = resolve_name(blueprint.kind.builder)(blueprint, seed)
    return predictor


def restored(blueprint: Blueprint, weights: Weights) -> Predictor:
    predictor = untrained(blueprint, None)
    predictor.load(weights)
    return predictor
