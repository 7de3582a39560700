"""The paper's recipe: the one training loop, for CPU and GPU."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from eigenage.config import TrainingSettings
from eigenage.errors import EigenageError
from eigenage.learning.batches import ScanSet, shuffled_batches
from eigenage.learning.cuda import Replayed, Step
from eigenage.learning.hardware import uses_bfloat16
from eigenage.learning.network import AgeNetwork
from eigenage.learning.plan import Training
from eigenage.learning.state import Epoch, TrainingState
from eigenage.progress import with_progress

LOSSES = {"mse": functional.mse_loss, "mae": functional.l1_loss}
PREDICTION_BATCH = {"cpu": 32, "cuda": 128}

Tick = Callable[[], None]  # called after each batch, when the state could be saved


def fit(
    state: TrainingState, train: ScanSet, validation: ScanSet, training: Training, tick: Tick
) -> Epoch:
    """Train on from the state. Leave the network as it was at its best epoch, and return that."""
    settings = training.settings
    step = training_step(state, settings)
    epochs = range(1, settings.epochs + 1)
    for number in with_progress(epochs, f"{training.label}: epoch", skip=len(state.curve)):
        train_loss = train_epoch(state, train, settings.batch_size, step, tick)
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
    for batch in scans.serve(torch.arange(len(scans)).split(PREDICTION_BATCH[scans.device.type])):
        ages.append(network(batch.views))
        tick()
    return torch.cat(ages)


def training_step(state: TrainingState, settings: TrainingSettings) -> Step:
    """What learns from one batch, given as its ages and then its views."""
    bfloat16 = uses_bfloat16(settings.precision, state.device)

    def step(batch: Sequence[Tensor]) -> None:
        ages, *views = batch
        state.optimiser.zero_grad()
        loss = LOSSES[settings.loss](state.network(views, bfloat16), ages)
        loss.backward()
        state.optimiser.step()
        state.loss_sum.add_(loss.detach(), alpha=len(ages))

    return Replayed(step) if state.device.type == "cuda" else step


def train_epoch(state: TrainingState, train: ScanSet, size: int, step: Step, tick: Tick) -> float:
    """Finish the epoch under way, or run a new one, and return its mean loss."""
    state.network.train()
    if state.batches is None:
        state.batches = shuffled_batches(train, size)
    for batch in train.serve(tuple(state.batches)):
        step([batch.ages, *batch.views])
        del state.batches[0]
        tick()
    return state.loss_sum.item() / len(train)
