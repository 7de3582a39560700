"""The paper's recipe: the one training loop, for CPU and GPU."""

import copy
import math
import time
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from eigenage.config import TrainingSettings
from eigenage.errors import EigenageError
from eigenage.learning.batches import ScanSet, shuffled_batches
from eigenage.learning.hardware import uses_bfloat16
from eigenage.learning.network import AgeNetwork
from eigenage.progress import with_progress

LOSSES = {"mse": functional.mse_loss, "mae": functional.l1_loss}
PREDICTION_BATCH = 32


@dataclass(frozen=True)
class Epoch:
    epoch: int
    train_loss: float
    validation_loss: float
    validation_mae: float
    seconds: float


def fit(
    network: AgeNetwork, train: ScanSet, validation: ScanSet, settings: TrainingSettings, label: str
) -> tuple[list[Epoch], Epoch]:
    """Train, and leave the network as it was at its best epoch. Returns all epochs and that one."""
    optimiser = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)
    curve: list[Epoch] = []
    best, best_state = None, {}
    started = time.monotonic()
    for number in with_progress(range(1, settings.epochs + 1), f"{label}: epoch"):
        train_loss = _train_epoch(network, optimiser, train, settings)
        predicted = predict(network, validation)
        loss = LOSSES[settings.loss](predicted, validation.ages).item()
        mae = functional.l1_loss(predicted, validation.ages).item()
        curve.append(Epoch(number, train_loss, loss, mae, time.monotonic() - started))
        if loss < (best.validation_loss if best else math.inf):
            best, best_state = curve[-1], copy.deepcopy(network.state_dict())
    if best is None:
        raise EigenageError(f"{label} diverged: no loss was finite. Lower training.learning_rate.")
    network.load_state_dict(best_state)
    return curve, best


@torch.no_grad()
def predict(network: AgeNetwork, scans: ScanSet) -> Tensor:
    """Each scan's age, computed in float32."""
    network.eval()
    batches = torch.arange(len(scans), device=scans.device).split(PREDICTION_BATCH)
    return torch.cat([network(scans.views(batch)) for batch in batches])


def _train_epoch(
    network: AgeNetwork,
    optimiser: torch.optim.Optimizer,
    train: ScanSet,
    settings: TrainingSettings,
) -> float:
    network.train()
    bfloat16 = uses_bfloat16(settings.precision, train.device)
    total = torch.zeros((), device=train.device)
    for batch in shuffled_batches(train, settings.batch_size):
        loss = LOSSES[settings.loss](network(train.views(batch), bfloat16), train.ages[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        total += loss.detach() * len(batch)
    return total.item() / len(train)
