"""The `evaluate` job: what each network of an experiment predicts for people it didn't train on."""

from collections.abc import Sequence

import torch

from eigenage.gathering.cohort import Cohort
from eigenage.learning.batches import ScanSet
from eigenage.learning.hardware import tune_process
from eigenage.learning.plan import Training
from eigenage.learning.stored_networks import read_network
from eigenage.learning.training import predict
from eigenage.progress import with_progress
from eigenage.receipts import Receipt
from eigenage.storage import Record

FACTS = ("n_train", "parameters", "time_to_best_s", "time_total_s", "curve")


def evaluate(trainings: Sequence[Training], cohort: Cohort, threads: int, receipt: Receipt) -> None:
    tune_process(threads)
    members = [
        _evaluate_member(training, cohort)
        for training in with_progress(trainings, "predicting: network")
    ]
    receipt.write({"members": members})


def _evaluate_member(training: Training, cohort: Cohort) -> Record:
    # Found by the data that it may have seen, so a network from another split can't be scored.
    folder = cohort.store.fold(cohort.fold_key(training.fold))
    network, record = read_network(
        folder.network(training.key), training.settings.recipe, cohort.grid
    )
    member = {fact: record[fact] for fact in FACTS}
    member |= {"name": training.name, "repeat": training.repeat, "validation": {}}
    # With kfold, everyone's prediction is a test prediction.
    for name in ("test", "validation") if training.test_set is None else ("test",):
        rows = cohort.rows(training.fold, name)
        ages = predict(network, ScanSet(cohort, rows, record["channels"], torch.device("cpu")))
        keys = (cohort.entries[row].key for row in rows)
        member[name] = dict(zip(keys, ages.tolist(), strict=True))
    return member
