"""The built-in segmenter: a hidden Markov random field with a bias field and partial volumes."""

import numpy as np

from eigenage.imaging.tissues.builtin.bias import BiasField
from eigenage.imaging.tissues.builtin.brain import Brain
from eigenage.imaging.tissues.builtin.mean_field import MeanField
from eigenage.imaging.tissues.builtin.partial_volume import fractions
from eigenage.imaging.tissues.builtin.tissues import refit, start
from eigenage.imaging.volume import TISSUES, TissueMaps, Volume

# Step 6: each round's spatial coupling, and whether it updates the bias.
SCHEDULE = [(0.02, True)] * 4 + [(0.02, False)] + [(0.1, False)] * 3
SWEEPS_A_ROUND = 2  # enough, as each round starts from the weights of the last


def segment(t1: Volume) -> TissueMaps:
    """For a standardised T1."""
    brain = Brain(t1)
    field, bias = MeanField(brain), BiasField(brain)
    observed = np.log(1 + brain.intensities)

    tissues = start(observed)
    field.sweep(observed, tissues, beta=0)
    corrected = observed - bias.estimate(observed, field.weights, tissues)
    for beta, updates_bias in SCHEDULE:
        for _ in range(SWEEPS_A_ROUND):
            field.sweep(corrected, tissues, beta)
        if updates_bias:
            corrected = observed - bias.estimate(observed, field.weights, tissues)
        tissues = refit(corrected, field.weights)

    linear = np.exp(corrected)
    tissues = refit(linear, field.weights[np.argsort(tissues.means)])
    shares, voxels = fractions(brain, linear, tissues)
    return TissueMaps(
        lambda name: t1.with_values(brain.to_ras(shares(TISSUES.index(name)))),
        {name: count * t1.voxel_ml for name, count in zip(TISSUES, voxels, strict=True)},
    )
