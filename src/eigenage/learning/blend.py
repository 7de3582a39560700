"""The mean of morphometry and a network, which are trained apart."""

from collections.abc import Sequence

import numpy as np

from eigenage.gathering.features import Features
from eigenage.imaging.volume import Doubles
from eigenage.learning.kinds import Blueprint
from eigenage.learning.predictor import FitReport, Predictor, TrainingJob, Weights, untrained


class Blend(Predictor):
    """The shares are equal. Morphometry has seen the validation set, which so can't choose them."""

    uses_morphometry = True
    trains_on_validation = True

    def __init__(self, blueprint: Blueprint, seed: int | None) -> None:
        self._parts = [untrained(part, seed) for part in blueprint.parts]

    def fit(self, train: Features, validation: Features, job: TrainingJob) -> FitReport:
        raise TypeError("a blend's parts are each fitted by a job of their own")

    def predict(self, scans: Features) -> Doubles:
        return np.asarray(np.mean([part.predict(scans) for part in self._parts], axis=0))

    def weights(self) -> Weights:
        return joined([part.weights() for part in self._parts])

    def load(self, weights: Weights) -> None:
        for number, part in enumerate(self._parts):
            prefix = f"{number}/"
            part.load({n.removeprefix(prefix): weights[n] for n in weights if n.startswith(prefix)})

    def sensitivity(self, scans: Features) -> list[Doubles]:
        return [image for part in self._parts for image in part.sensitivity(scans)]

    def weight_maps(self) -> dict[str, Doubles]:
        return {name: each for part in self._parts for name, each in part.weight_maps().items()}

    def forget_age_statistics(self) -> None:
        for part in self._parts:
            part.forget_age_statistics()


def joined(parts: Sequence[Weights]) -> Weights:
    """The weights of a member, from those of its parts."""
    if len(parts) == 1:
        return parts[0]
    return {f"{number}/{name}": part[name] for number, part in enumerate(parts) for name in part}
