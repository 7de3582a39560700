"""The one training loop, for both recipes, on CPU and GPU."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from eigenage.errors import EigenageError
from eigenage.learning.network.cuda import Replayed, Step
from eigenage.learning.network.hardware import uses_bfloat16
from eigenage.learning.network.minibatches import ScanSet, batch_starts, shuffled_batches
from eigenage.learning.network.state import TrainingState
from eigenage.learning.predictor import Epoch
from eigenage.progress import with_progress

LOSSES = {"mse": functional.mse_loss, "mae": functional.l1_loss}

Tick = Callable[[], None]  # called after each batch, when the state could be saved


def fit(state: TrainingState, train: ScanSet, validation: ScanSet, label: str, tick: Tick) -> Epoch:
    """Train on from the state. Leave the network as it was at its best epoch, and return that."""
    settings = state.settings
    step = training_step(state)
    epochs = range(1, state.schedule.epochs + 1)
    for number in with_progress(epochs, f"{label}: epoch", skip=len(state.curve)):
        train_loss = train_epoch(state, train, step, tick)
        predicted = predict(state.network, validation, tick)
        loss = LOSSES[settings.loss](predicted, validation.ages).item()
        mae = functional.l1_loss(predicted, validation.ages).item()
        state.end_epoch(
            Epoch(
                epoch=number,
                train_loss=train_loss,
                validation_loss=loss,
                validation_mae=mae,
                seconds=state.seconds,
            )
        )
    if (best := state.best) is None:
        raise EigenageError(
            f"{label} diverged: its loss is not finite. Lower training.learning_rate."
        )
    state.network.load_state_dict(state.best_weights)
    return best


@torch.no_grad()
def predict(module: nn.Module, scans: ScanSet, tick: Tick = lambda: None) -> Tensor:
    """Each scan's age, computed in float32."""
    module.eval()
    ages = []
    for batch in scans.in_order():
        ages.append(module(batch.views))
        tick()
    return torch.cat(ages)


def training_step(state: TrainingState) -> Step:
    """What learns from one batch, given as its ages and then its views."""
    settings = state.settings
    bfloat16 = uses_bfloat16(settings.precision, state.device)

    def step(batch: Sequence[Tensor]) -> None:
        ages, *views = batch
        state.optimiser.zero_grad()
        loss = LOSSES[settings.loss](state.network(views, bfloat16), ages)
        loss.backward()
        state.optimiser.step()
        state.loss_sum.add_(loss.detach(), alpha=len(ages))

    return Replayed(step) if state.device.type == "cuda" else step


def train_epoch(state: TrainingState, train: ScanSet, step: Step, tick: Tick) -> float:
    """Finish the epoch under way, or run a new one, and return its mean loss."""
    state.network.train()
    epochs, size = state.schedule
    if state.batches is None:
        state.batches = shuffled_batches(train, size)
    for batch in train.serve(tuple(state.batches)):
        if state.recipe.has_rate_cycle:
            left = (len(state.batches) - 0.5) / len(batch_starts(len(train), size))
            state.set_rate((len(state.curve) + 1 - left) / epochs)
        step([batch.ages, *batch.views])
        del state.batches[0]
        tick()
    return state.loss_sum.item() / len(train)
