"""Ridge regression."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# As a share of a scan's squared distance from the mean scan. It stands for noise over signal, so it
# suits any number of scans, and needs none of them to choose it.
PENALTY = 0.03


def fit_ridge(features: NDArray[Any], ages: NDArray[Any]) -> tuple[NDArray[np.float64], float]:
    """The weight of each feature, and the intercept."""
    varies = np.ptp(features, axis=0) > 0  # most pixels are background in every scan
    centred = features[:, varies].astype(np.float64)
    means, targets = centred.mean(axis=0), ages - ages.mean(dtype=np.float64)
    centred -= means
    is_wide = centred.shape[1] > len(centred)
    gram = centred @ centred.T if is_wide else centred.T @ centred  # whichever is smaller
    gram[np.diag_indices_from(gram)] += PENALTY * gram.trace() / len(centred)
    weights = np.zeros(features.shape[1])
    if is_wide:
        weights[varies] = centred.T @ np.linalg.solve(gram, targets)
    else:
        weights[varies] = np.linalg.solve(gram, centred.T @ targets)
    return weights, float(ages.mean(dtype=np.float64) - means @ weights[varies])
