"""Trained networks in the study's store."""

from pathlib import Path

import torch

from eigenage.learning.network import AgeNetwork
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
    network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    return network, record
