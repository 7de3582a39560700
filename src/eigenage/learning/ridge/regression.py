"""Ridge regression, and the predictor that applies it to tissue volumes."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse.linalg import LinearOperator, lsmr

from eigenage.gathering.features import Features
from eigenage.imaging.volume import Doubles
from eigenage.learning.predictor import FitReport, Predictor, TrainingJob, Weights

# As a share of a scan's squared distance from the mean scan. It stands for noise over signal, so it
# suits any number of scans, and needs none of them to choose it.
PENALTY = 0.03
MAX_GRAM_SIDE = 6000
TOLERANCE = 1e-6
MAX_STRETCH = 1.5


def fit_ridge(
    features: NDArray[Any], ages: NDArray[Any], penalty: float = PENALTY
) -> tuple[Doubles, float]:
    """The weight of each feature, and the intercept."""
    if min(features.shape) > MAX_GRAM_SIDE:
        return _fitted_by_steps(features, ages, penalty)
    varies = np.ptp(features, axis=0) > 0  # most pixels are background in every scan
    centred = features[:, varies].astype(np.float64)
    means, targets = centred.mean(axis=0), ages - ages.mean(dtype=np.float64)
    centred -= means
    is_wide = centred.shape[1] > len(centred)
    gram = centred @ centred.T if is_wide else centred.T @ centred  # whichever is smaller
    gram[np.diag_indices_from(gram)] += penalty * gram.trace() / len(centred)
    weights = np.zeros(features.shape[1])
    if is_wide:
        weights[varies] = centred.T @ np.linalg.solve(gram, targets)
    else:
        weights[varies] = np.linalg.solve(gram, centred.T @ targets)
    return weights, float(ages.mean(dtype=np.float64) - means @ weights[varies])


def fit_stretched_ridge(
    features: NDArray[Any], ages: NDArray[Any], penalty: float
) -> tuple[Doubles, float]:
    """With far more features than scans, a ridge draws new scans too far towards the mean age.

    So its predictions are stretched, by the slope of age on its leave-one-out predictions.
    """
    weights, intercept = fit_ridge(features, ages, penalty)
    if len(ages) > MAX_GRAM_SIDE or not weights.any():  # so many scans need next to none
        return weights, intercept
    centred = features - features.mean(axis=0, dtype=np.float64)
    gram, targets = centred @ centred.T, ages - ages.mean()
    ridge = penalty * gram.trace() / len(ages)
    # What a fit leaves of any ages: the identity less the hat matrix, with an intercept.
    leaving = ridge * np.linalg.inv(gram + ridge * np.eye(len(ages))) - 1 / len(ages)
    left_out = targets - leaving @ targets / leaving.diagonal()
    stretch = float(np.clip(np.cov(left_out, targets)[0, 1] / left_out.var(ddof=1), 1, MAX_STRETCH))
    return stretch * weights, float(ages.mean() + stretch * (intercept - ages.mean()))


def _fitted_by_steps(
    features: NDArray[Any], ages: NDArray[Any], penalty: float
) -> tuple[Doubles, float]:
    """The same without a Gram matrix, whose cost grows with the cube of its side."""
    centred = features.astype(np.float32)
    means, mean_age = centred.mean(axis=0, dtype=np.float64), ages.mean(dtype=np.float64)
    centred -= means.astype(np.float32)
    penalty *= np.einsum("ij,ij->i", centred, centred).mean(dtype=np.float64)
    product = LinearOperator(
        centred.shape,
        matvec=lambda weights: (centred @ weights.astype(np.float32)).astype(np.float64),
        rmatvec=lambda errors: (errors.astype(np.float32) @ centred).astype(np.float64),
        dtype=np.float64,
    )
    weights = lsmr(product, ages - mean_age, penalty**0.5, TOLERANCE, TOLERANCE)[0]
    return weights, float(mean_age - means @ weights)


class TissueRidge(Predictor):
    """With no tissues, it guesses the mean age."""

    uses_channels = False

    def __init__(self, tissues: Sequence[str]) -> None:
        self._tissues, self._weights = tissues, dict[str, NDArray[Any]]()

    def fit(self, train: Features, validation: Features, job: TrainingJob) -> FitReport:
        volumes = self._volumes(train)
        scales = volumes.std(axis=0).clip(min=1e-9)
        slopes, intercept = fit_ridge(volumes / scales, train.ages)
        self.load({"scales": scales, "slopes": slopes, "intercept": np.array(intercept)})
        return {}

    def predict(self, scans: Features) -> Doubles:
        scales, slopes, intercept = itemgetter("scales", "slopes", "intercept")(self._weights)
        return np.asarray(self._volumes(scans) / scales @ slopes + intercept)

    def weights(self) -> Weights:
        return self._weights

    def load(self, weights: Weights) -> None:
        self._weights = dict(weights)

    def _volumes(self, scans: Features) -> Doubles:
        return np.array([[each[name] for name in self._tissues] for each in scans.tissue_ml])
