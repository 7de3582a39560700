"""The eigenslice channels."""

import numpy as np

from eigenage.imaging.volume import Doubles

MIN_EIGENVALUE_SHARE = 1e-6
MIN_DECISIVE_SUM = 1e-4


def eigenslices(slices: Doubles, count: int) -> Doubles:
    """The first `count` eigenslices of the rows of `slices`, one a row."""
    eigenvalues, eigenvectors = np.linalg.eigh(slices @ slices.T)
    rank = int(np.sum(eigenvalues >= MIN_EIGENVALUE_SHARE * eigenvalues[-1]))
    mixtures = np.zeros((count, len(slices)))
    for k in range(min(count, rank)):
        mixtures[k] = _signed(eigenvectors[:, -1 - k])
    return mixtures @ slices


def _signed(vector: Doubles) -> Doubles:
    """Make the sum positive or, where it is too near zero to tell, the first large entry."""
    decider = vector.sum()
    if abs(decider) < MIN_DECISIVE_SUM:
        decider = vector[np.argmax(np.abs(vector) > np.abs(vector).max() / 2)]
    return vector if decider > 0 else -vector
