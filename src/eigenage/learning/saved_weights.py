"""A saved model's weights: all its members' in one safetensors file."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from eigenage.errors import EigenageError
from eigenage.learning.card import CARD, WEIGHTS, Card
from eigenage.storage import replacing

Weights = Mapping[str, NDArray[Any]]
ANY_MEAN_AGE, ANY_AGE_SD = 50, 15


def write_weights(folder: Path, members: Sequence[Weights]) -> str:
    """Returns the file's SHA-256."""
    content = save({f"{n}.{name}": each[name] for n, each in enumerate(members) for name in each})
    with replacing(folder / WEIGHTS) as partial:
        partial.write_bytes(content)
    return sha256(content).hexdigest()


def without_age_statistics(weights: Weights) -> Weights:
    """The same function, with the training ages' mean and SD folded into the last layer."""
    if "age_mean" not in weights:
        return weights
    mean, sd = (np.array(years, np.float32) for years in (ANY_MEAN_AGE, ANY_AGE_SD))
    gain = weights["age_sd"] / sd
    return {**weights, "age_mean": mean, "age_sd": sd} | {
        "head.2.weight": weights["head.2.weight"] * gain,
        "head.2.bias": weights["head.2.bias"] * gain + (weights["age_mean"] - mean) / sd,
    }


def read_weights(folder: Path, card: Card) -> list[Weights]:
    path = folder / WEIGHTS
    content = path.read_bytes() if path.is_file() else b""
    if sha256(content).hexdigest() != card.weights_sha256:
        raise EigenageError(
            f"{path} is missing, damaged, or not the one that its card describes. Copy the model "
            "again."
        )
    members: dict[int, dict[str, NDArray[Any]]] = defaultdict(dict)
    for key, array in load(content).items():
        member, _, name = key.partition(".")
        members[int(member)][name] = array
    if len(members) != card.members:
        raise mismatched(folder)
    return [members[number] for number in range(card.members)]


def mismatched(folder: Path) -> EigenageError:
    return EigenageError(
        f"{folder / CARD} does not describe the weights beside it: its members, recipe, grid or "
        "channels have been changed. Copy the model again."
    )
