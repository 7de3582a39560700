"""Steps 7 and 8: which tissues a voxel mixes, and how much of each."""

from collections.abc import Callable

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from eigenage.imaging.kernels import kernel
from eigenage.imaging.tissues.builtin.brain import Brain
from eigenage.imaging.tissues.builtin.tissues import Tissues, log_density
from eigenage.imaging.volume import Doubles, Floats

CSF, GM, WM = range(3)
LABELS = ((CSF,), (GM,), (WM,), (CSF, GM), (CSF, WM), (GM, WM))
OUTSIDE = len(LABELS)
COUPLING = 0.3
TABLE_BINS = 8192
FRACTIONS = np.arange(101) / 100


def fractions(
    brain: Brain, intensities: Floats, tissues: Tissues
) -> tuple[Callable[[int], Floats], list[float]]:
    """Each voxel's share of any tissue, and each tissue's total. They are in order of mean."""
    # All that depends on intensity alone is computed once, in a table.
    bin_width = (tissues.means[WM] + 10 * np.sqrt(tissues.variances[WM])) / (TABLE_BINS - 1)
    fits, shares = _tables(np.arange(TABLE_BINS) * bin_width, tissues)
    bins = np.rint(intensities / np.float32(bin_width)).clip(max=TABLE_BINS - 1).astype(np.uint16)

    labels = np.full(brain.mask.shape, OUTSIDE, np.uint8)
    labels[brain.mask] = fits.argmax(axis=1).astype(np.uint8)[bins]
    pulls = (COUPLING * brain.couplings[:, None, None] * _affinities()).astype(np.float32)
    _relabel(labels.ravel(), bins, fits, brain.runs, tuple(brain.neighbours), pulls)
    entries = (bins * len(LABELS) + labels[brain.mask]).astype(np.intp)
    totals = shares.reshape(3, -1) @ np.bincount(entries, minlength=fits.size)
    return lambda tissue: shares[tissue].take(entries), totals.tolist()


def _tables(levels: Doubles, tissues: Tissues) -> tuple[Floats, Floats]:
    """By intensity and label: the log likelihood, and the likeliest share of each tissue."""
    fits = np.empty((levels.size, len(LABELS)), np.float32)
    likeliest = np.zeros((3, *fits.shape), np.float32)
    for label, members in enumerate(LABELS):
        is_pure = len(members) == 1
        shares = np.ones((1, 1)) if is_pure else np.array([FRACTIONS, FRACTIONS[::-1]])
        mean = tissues.means[list(members)] @ shares
        variance = tissues.variances[list(members)] @ shares**2
        densities = log_density(levels[:, None], mean, variance)
        best = densities.max(axis=1)
        total = np.exp((densities - best[:, None]).astype(np.float32)).sum(axis=1)
        fits[:, label] = best + np.log(total if is_pure else 0.01 * total)
        likeliest[members, :, label] = shares[:, densities.argmax(axis=1)]
    return fits, likeliest


def _affinities() -> Doubles:
    """J of step 7, by a neighbour's label and one's own. A neighbour outside the brain gives 0."""
    affinities = np.zeros((OUTSIDE + 1, len(LABELS)))
    for i, one in enumerate(map(set, LABELS)):
        for j, other in enumerate(map(set, LABELS)):
            affinities[i, j] = 2 if one == other else 1 if one < other or other < one else -1
    return affinities


@kernel
def _relabel(
    labels: NDArray[np.uint8],
    bins: NDArray[np.uint16],
    fits: Floats,
    runs: NDArray[np.int64],
    neighbours: tuple[int, ...],
    pulls: Floats,
) -> None:
    """Step 7's one pass of iterated conditional modes. It is in place, so the order matters."""
    scores = np.empty(OUTSIDE, np.float32)
    for in_box, in_list, length in runs:
        for step in range(length):
            for label in range(OUTSIDE):
                scores[label] = fits[bins[uint64(in_list + step)], label]
            for n in range(len(neighbours)):
                theirs = labels[uint64(in_box + step + neighbours[n])]
                for label in range(OUTSIDE):
                    scores[label] += pulls[n, theirs, label]
            best, top = 0, scores[0]
            for label in range(1, OUTSIDE):
                best, top = label if scores[label] > top else best, max(top, scores[label])
            labels[uint64(in_box + step)] = best
