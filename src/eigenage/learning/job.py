"""The `train` job: one stored network and its learning curve."""

from dataclasses import asdict, fields
from pathlib import Path

import torch

from eigenage.gathering.cohort import Cohort
from eigenage.learning.batches import ScanSet
from eigenage.learning.hardware import choose_device, tune_process
from eigenage.learning.network import AgeNetwork
from eigenage.learning.plan import Training
from eigenage.learning.stored_networks import write_network
from eigenage.learning.training import Epoch, fit
from eigenage.progress import log
from eigenage.spreadsheet import write_csv
from eigenage.storage import Record, digest, stored_record, write_record


def train(training: Training, cohort: Cohort, threads: int, output: Path, curve: Path) -> None:
    """Record where the training's network is stored, training it unless it already is."""
    key = digest(training.key, cohort.fold_key(training.fold))
    path = cohort.store.network_path(key)
    if not (record := stored_record(path)):
        tune_process(threads)
        network, record = train_network(training, cohort)
        write_network(path, network, record)
    write_csv(curve, [field.name for field in fields(Epoch)], record["curve"])
    write_record(output, {"network_key": key, "fold": training.fold})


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
