"""The `train` job: one stored network, with its learning curve."""

from dataclasses import asdict
from pathlib import Path

import torch

from eigenage.gathering.cohort import Cohort
from eigenage.learning.batches import ScanSet
from eigenage.learning.hardware import choose_device, tune_process
from eigenage.learning.network import AgeNetwork
from eigenage.learning.plan import Training
from eigenage.learning.stored_networks import write_network
from eigenage.learning.training import fit
from eigenage.progress import log
from eigenage.storage import Record, stored_record, write_record


def train(training: Training, cohort: Cohort, threads: int, output: Path) -> None:
    """Train and store the network, unless the store already has it."""
    key = training.network_key(cohort.fold_key(training.fold))
    path = cohort.store.network_path(key)
    if not stored_record(path):
        tune_process(threads)
        write_network(path, *train_network(training, cohort))
    write_record(output, {"network_key": key})


def train_network(training: Training, cohort: Cohort) -> tuple[AgeNetwork, Record]:
    label = f"training {training.experiment.name}, repeat {training.repeat}"
    device = choose_device(training.settings.device)
    channels = training.experiment.channels
    train, validation = (
        ScanSet(cohort, cohort.rows(training.fold, name), channels, device)
        for name in ("train", "validation")
    )
    torch.manual_seed(training.seed)
    network = AgeNetwork(cohort.grid.shape, [len(names) for names in channels]).to(device)
    curve, best = fit(network, train, validation, training.settings, label)
    log.info(
        "%s: done on %s in %.0f s; validation MAE %.2f years at its best epoch, %d",
        *(label, device.type, curve[-1].seconds, best.validation_mae, best.epoch),
    )
    return network, {
        "grid_shape": cohort.grid.shape,
        "channels": channels,
        "n_train": len(train),
        "parameters": sum(weights.numel() for weights in network.parameters()),
        "best_epoch": best.epoch,
        "time_to_best_s": best.seconds,
        "time_total_s": curve[-1].seconds,
        "curve": [asdict(epoch) for epoch in curve],
    }
