"""Trained networks, in a study's store or in a saved model."""

from pathlib import Path

import torch

from eigenage.learning.card import Card
from eigenage.learning.network import CHANNELS_LAST, AgeNetwork
from eigenage.learning.saved_weights import Weights, mismatched, read_weights
from eigenage.learning.tuned import new_network
from eigenage.preprocessing import Grid, Recipe
from eigenage.storage import Record, read_arrays, write_arrays


def write_network(path: Path, network: AgeNetwork, record: Record) -> None:
    """Store the weights. The record must hold the `channels` to rebuild from."""
    weights = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    write_arrays(path, weights, record)


def read_network(path: Path, recipe: Recipe, grid: Grid) -> tuple[AgeNetwork, Record]:
    weights, record = read_arrays(path)
    network = new_network(recipe, grid, [len(names) for names in record["channels"]])
    return with_weights(network, weights), record


def saved_members(folder: Path, card: Card) -> list[AgeNetwork]:
    """The networks of a saved model."""
    counts, members = list(map(len, card.experiment.channels)), []
    for weights in read_weights(folder, card):
        with torch.device("meta"):  # so that no weights are drawn only to be replaced
            empty = new_network(card.recipe, card.preprocessing.grid, counts)
        shapes = {name: tensor.shape for name, tensor in empty.state_dict().items()}
        if shapes != {name: array.shape for name, array in weights.items()}:
            raise mismatched(folder)
        members.append(with_weights(empty, weights, assign=True))
    return members


def with_weights(network: AgeNetwork, weights: Weights, assign: bool = False) -> AgeNetwork:
    network.load_state_dict({name: torch.tensor(weights[name]) for name in weights}, assign=assign)
    return network.to(memory_format=CHANNELS_LAST)  # type: ignore[call-overload, no-any-return]
