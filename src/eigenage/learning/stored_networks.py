"""Trained networks in the study's store."""

from pathlib import Path

import torch

from eigenage.learning.network import CHANNELS_LAST, AgeNetwork
from eigenage.learning.saved_weights import Weights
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


def with_weights(network: AgeNetwork, weights: Weights, assign: bool = False) -> AgeNetwork:
    network.load_state_dict({name: torch.tensor(weights[name]) for name in weights}, assign=assign)
    return network.to(memory_format=CHANNELS_LAST)  # type: ignore[call-overload, no-any-return]
