"""Trained networks in the study's store."""

from pathlib import Path

import torch

from eigenage.learning.network import AgeNetwork
from eigenage.storage import Record, read_arrays, write_arrays


def write_network(path: Path, network: AgeNetwork, record: Record) -> None:
    """Store the weights. The record must hold the `grid_shape` and `channels` to rebuild from."""
    weights = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    write_arrays(path, weights, record)


def read_network(path: Path) -> tuple[AgeNetwork, Record]:
    weights, record = read_arrays(path)
    network = AgeNetwork(tuple(record["grid_shape"]), [len(names) for names in record["channels"]])
    network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    return network, record
