"""The paper's recipe: the one training loop, for CPU and GPU."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from eigenage.config import TrainingSettings
from eigenage.errors import EigenageError
from eigenage.learning.batches import ScanSet, shuffled_batches
from eigenage.learning.hardware import uses_bfloat16
from eigenage.learning.network import AgeNetwork
from eigenage.learning.plan import Training
from eigenage.learning.state import Epoch, TrainingState
from eigenage.progress import with_progress

LOSSES = {"mse": functional.mse_loss, "mae": functional.l1_loss}
PREDICTION_BATCH = 32

Tick = Callable[[], None]  # called after each batch, when the state could be saved


def fit(
    state: TrainingState, train: ScanSet, validation: ScanSet, training: Training, tick: Tick
) -> Epoch:
    """Train on from the state. Leave the network as it was at its best epoch, and return that."""
    settings = training.settings
    epochs = range(1, settings.epochs + 1)
    for number in with_progress(epochs, f"{training.label}: epoch", skip=len(state.curve)):
        train_loss = _train_epoch(state, train, settings, tick)
        predicted = predict(state.network, validation, tick)
        loss = LOSSES[settings.loss](predicted, validation.ages).item()
        mae = functional.l1_loss(predicted, validation.ages).item()
        state.end_epoch(Epoch(number, train_loss, loss, mae, state.seconds))
    if (best := state.best) is None:
        raise EigenageError(
            f"{training.label} diverged: no loss was finite. Lower training.learning_rate."
        )
    state.network.load_state_dict(state.best_weights)
    return best


@torch.no_grad()
def predict(network: AgeNetwork, scans: ScanSet, tick: Tick = lambda: None) -> Tensor:
    """Each scan's age, computed in float32."""
    network.eval()
    ages = []
    for batch in torch.arange(len(scans), device=scans.device).split(PREDICTION_BATCH):
        ages.append(network(scans.views(batch)))
        tick()
    return torch.cat(ages)


def _train_epoch(
    state: TrainingState, train: ScanSet, settings: TrainingSettings, tick: Tick
) -> float:
    network = state.network.train()
    bfloat16 = uses_bfloat16(settings.precision, train.device)
    if state.batches is None:
        state.batches = shuffled_batches(train, settings.batch_size)
    while state.batches:
        batch = state.batches.pop(0)
        loss = LOSSES[settings.loss](network(train.views(batch), bfloat16), train.ages[batch])
        state.optimiser.zero_grad()
        loss.backward()
        state.optimiser.step()
        state.loss_sum += loss.detach() * len(batch)
        tick()
    return state.loss_sum.item() / len(train)
