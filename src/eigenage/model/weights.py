"""A saved model's weights: all its members' in one safetensors file."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors.numpy import load, save

from eigenage.errors import EigenageError
from eigenage.learning.predictor import Predictor, Weights, restored
from eigenage.model.card import CARD, WEIGHTS, Card
from eigenage.store.files import replacing


def write_weights(folder: Path, members: Sequence[Weights]) -> str:
    """Returns the file's SHA-256."""
    arrays = {f"{n}.{name}": each[name] for n, each in enumerate(members) for name in each}
    content = save({name: array.copy() for name, array in arrays.items()})  # it needs C order
    with replacing(folder / WEIGHTS) as partial:
        partial.write_bytes(content)
    return sha256(content).hexdigest()


def read_members(folder: Path, card: Card) -> list[Predictor]:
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
    if len(members) == card.members:
        with suppress(ValueError):
            return [restored(card.blueprint, members[number]) for number in range(card.members)]
    raise EigenageError(
        f"{folder / CARD} does not describe the weights beside it: its members, recipe, grid or "
        "channels have been changed. Copy the model again."
    )
