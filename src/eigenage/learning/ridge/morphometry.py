"""Ridge regression on a scan's maps in the template's space."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenage.gathering.features import Features
from eigenage.imaging.registration.morphometry import MAP_NAMES, as_volumes
from eigenage.imaging.registration.template import shipped_template
from eigenage.imaging.volume import Doubles
from eigenage.learning.kinds import Blueprint
from eigenage.learning.predictor import FitReport, Predictor, TrainingJob, Weights
from eigenage.learning.ridge.regression import fit_stretched_ridge

SLOPES, INTERCEPT = "morphometry_slopes", "morphometry_intercept"
PENALTY = 0.2  # a higher one holds better on other scanners, and the stretch undoes its shrinking
SCANS_AT_ONCE = 256


class MorphometryRidge(Predictor):
    uses_channels = False
    uses_morphometry = True
    trains_on_validation = True

    def __init__(self, blueprint: Blueprint, seed: int | None) -> None:
        self._template = shipped_template(blueprint.template)
        self._slopes = np.zeros_like(self._template.feature_means)
        self._intercept = np.zeros(())

    def fit(self, train: Features, validation: Features, job: TrainingJob) -> FitReport:
        """Fit what the model gets wrong so far, which for a new one is everything."""
        slopes, intercept = fit_stretched_ridge(
            _rows(train), train.ages - self.predict(train), PENALTY
        )
        self._slopes = (self._slopes + slopes).astype(np.float32)
        self._intercept = np.array(self._intercept + intercept)
        return {"parameters": len(slopes) + 1}

    def predict(self, scans: Features) -> Doubles:
        parts = np.split(_rows(scans), range(SCANS_AT_ONCE, len(scans), SCANS_AT_ONCE))
        ages = [part.astype(np.float64) @ self._slopes for part in parts]
        return np.asarray(np.concatenate(ages) + self._intercept)

    def weights(self) -> Weights:
        return {SLOPES: self._slopes, INTERCEPT: self._intercept}

    def load(self, weights: Weights) -> None:
        if weights.keys() != {SLOPES, INTERCEPT} or weights[SLOPES].shape != self._slopes.shape:
            raise ValueError("these are the weights of another predictor")
        self._slopes, self._intercept = weights[SLOPES], weights[INTERCEPT]

    def weight_maps(self) -> dict[str, Doubles]:
        volumes = as_volumes(self._slopes, self._template).astype(np.float64)
        return dict(zip(MAP_NAMES, volumes, strict=True))


def _rows(scans: Features) -> NDArray[Any]:
    assert scans.morphometry is not None
    return scans.morphometry
