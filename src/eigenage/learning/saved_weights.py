"""A saved model's weights: all its members' in one safetensors file."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors.numpy import load, save

from eigenage.errors import EigenageError
from eigenage.learning.card import WEIGHTS, Card
from eigenage.storage import replacing

Weights = Mapping[str, NDArray[Any]]


def write_weights(folder: Path, members: Sequence[Weights]) -> str:
    """Returns the file's SHA-256."""
    content = save({f"{n}.{name}": each[name] for n, each in enumerate(members) for name in each})
    with replacing(folder / WEIGHTS) as partial:
        partial.write_bytes(content)
    return sha256(content).hexdigest()


def read_weights(folder: Path, card: Card) -> list[Weights]:
    path = folder / WEIGHTS
    content = path.read_bytes() if path.is_file() else b""
    if sha256(content).hexdigest() != card.weights_sha256:
        raise EigenageError(
            f"{path} is missing, damaged, or not the one that its card describes. Copy the model "
            "again."
        )
    members: list[dict[str, NDArray[Any]]] = [{} for _ in range(card.members)]
    for key, array in load(content).items():
        member, _, name = key.partition(".")
        members[int(member)][name] = array
    return list(members)
