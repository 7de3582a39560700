"""The eigenslice channels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenage.imaging.volume import Doubles, Floats

MIN_EIGENVALUE_SHARE = 1e-6
MIN_DECISIVE_SUM = 1e-4
# An estimate of an eigenslice's error in float32, as a share of its range, times its eigenvalue's
# gap, as a share of the largest. Real maps give about a fifth of it.
FLOAT32_ERROR = 1e-8
MAX_ERROR = 4e-4


def eigenslices(slices: Floats, count: int) -> Floats:
    """The first `count` eigenslices of the rows of `slices`, one a row."""
    for precision in (np.float32, np.float64):  # the first is twice as fast
        matrix: NDArray[Any] = slices.astype(precision, copy=False)
        eigenvalues, eigenvectors = np.linalg.eigh(np.asarray(matrix @ matrix.T, np.float64))
        shares, vectors = eigenvalues[::-1] / eigenvalues[-1], eigenvectors.T[::-1][:count]
        if _is_clear(shares, vectors):
            break
    mixtures = np.zeros((count, len(slices)), precision)
    for k, vector in enumerate(vectors):
        if shares[k] >= MIN_EIGENVALUE_SHARE:
            mixtures[k] = _signed(vector)
    return np.asarray(mixtures @ matrix, np.float32)


def _is_clear(shares: Doubles, vectors: Doubles) -> bool:
    """Whether float32 was enough to tell the vectors apart, and to fix their signs."""
    steps = -np.diff(shares, prepend=np.inf, append=0)
    gaps = np.minimum(steps[:-1], steps[1:])[: len(vectors)]
    to_other_sign = np.abs(vectors.sum(axis=1)) - MIN_DECISIVE_SUM
    room = np.clip(to_other_sign / 10, 0, MAX_ERROR)  # a wrong sign is no small error
    return bool((gaps * room >= FLOAT32_ERROR).all())


def _signed(vector: Doubles) -> Doubles:
    """Make the sum positive or, where it is too near zero to tell, the first large entry."""
    decider = vector.sum()
    if abs(decider) < MIN_DECISIVE_SUM:
        decider = vector[np.argmax(np.abs(vector) > np.abs(vector).max() / 2)]
    return vector if decider > 0 else -vector
