"""The `train` job: one stored network, with its learning curve."""

from dataclasses import asdict

import torch

from eigenage.gathering.arrays import ensure_arrays
from eigenage.gathering.cohort import Cohort
from eigenage.learning.batches import ScanSet
from eigenage.learning.checkpoints import Checkpoint
from eigenage.learning.hardware import claimed_device, tune_process, uses_bfloat16
from eigenage.learning.network import AgeNetwork
from eigenage.learning.plan import Training, schedule
from eigenage.learning.state import TrainingState
from eigenage.learning.stored_networks import saved_members, write_network
from eigenage.learning.training import fit
from eigenage.learning.tuned import TunedNetwork, new_network
from eigenage.progress import log
from eigenage.receipts import Receipt, fingerprint
from eigenage.storage import Record, stored_record


def train(
    training: Training, cohort: Cohort, threads: int, has_gpu: bool, receipt: Receipt
) -> None:
    """Train and store the network, unless the store already has it."""
    folder = cohort.store.fold(cohort.fold_key(training.fold))
    path, checkpoint = folder.network(training.key), Checkpoint(training, folder)
    if not stored_record(path):
        ensure_arrays(cohort, training.experiment.channels)
        tune_process(threads)
        with claimed_device(training.settings.device, has_gpu) as device:
            write_network(path, *train_network(training, cohort, device, checkpoint))
    checkpoint.discard()
    receipt.write({"network": fingerprint(path)}, [path])


def train_network(
    training: Training, cohort: Cohort, device: torch.device, checkpoint: Checkpoint
) -> tuple[AgeNetwork, Record]:
    channels, settings = training.experiment.channels, training.settings
    rows = [cohort.rows(training.fold, name) for name in ("train", "validation")]
    plan = schedule(settings, len(rows[0]))
    train, validation = (ScanSet(cohort, each, channels, device, plan.batch_size) for each in rows)
    torch.manual_seed(training.seed)
    network = new_network(settings.recipe, cohort.grid, list(map(len, channels))).to(device)
    if training.start:
        members = saved_members(*training.start)
        network.load_state_dict(members[training.repeat % len(members)].state_dict())
    if isinstance(network, TunedNetwork):
        if not training.start:  # a saved model keeps the scales that it learnt with
            network.standardise_for(train)
        network.fit_ridge(train)
    state = TrainingState(network, settings, plan)
    checkpoint.resume(state)
    with checkpoint.catching_signals():
        best = fit(state, train, validation, training, lambda: checkpoint.tick(state))
    if isinstance(network, TunedNetwork):
        network.blend_on(validation)
    log.info(
        "%s: done on %s in %.0f s; validation MAE %.2f years at epoch %d, which is kept",
        *(training.label, device, state.curve[-1].seconds, best.validation_mae, best.epoch),
    )
    return network, {
        "channels": channels,
        "trained_on": _hardware(device, settings.precision),
        "n_train": len(train),
        "parameters": sum(weights.numel() for weights in network.parameters()),
        "best_epoch": best.epoch,
        "time_to_best_s": best.seconds,
        "time_total_s": state.curve[-1].seconds,
        "curve": [asdict(epoch) for epoch in state.curve],
    }


def _hardware(device: torch.device, precision: str) -> str:
    numbers = "bfloat16" if uses_bfloat16(precision, device) else "float32"
    return (
        f"torch {torch.__version__} on {'a GPU' if device.type == 'cuda' else 'CPU'}, in {numbers}"
    )
