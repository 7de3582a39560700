"""The `evaluate` job: what each network of an experiment predicts for people it didn't train on."""

from collections.abc import Sequence

import torch

from eigenage.evaluation.saliency import Saliency
from eigenage.gathering.arrays import ensure_arrays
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
    ensure_arrays(cohort, trainings[0].experiment.channels)
    tune_process(threads)
    saliency = Saliency(cohort, test_sets=len({training.test_set for training in trainings}))
    members = [
        _evaluate_member(training, cohort, saliency)
        for training in with_progress(trainings, "predicting: network")
    ]
    receipt.write({"members": members, "saliency": saliency.pictures()})


def _evaluate_member(training: Training, cohort: Cohort, saliency: Saliency) -> Record:
    # Found by the data that it may have seen, so a network from another split can't be scored.
    data = cohort.fold_key(training.fold)
    path, channels = cohort.store.fold(data).network(training.key), training.experiment.channels
    network, record = read_network(path, training.settings.recipe, cohort.grid)
    member = {fact: record[fact] for fact in FACTS} | {"trained_on": record.get("trained_on")}
    member |= {"name": training.name, "repeat": training.repeat, "data": data, "key": training.key}
    for name in ("test", "validation", "applied"):
        rows, member[name] = cohort.rows(training.fold, name), {}
        # With kfold, every control has a test prediction, and needs no other.
        if rows and (name != "validation" or training.test_set is None):
            ages = predict(network, ScanSet(cohort, rows, channels, torch.device("cpu")))
            keys = (cohort.entries[row].key for row in rows)
            member[name] = dict(zip(keys, ages.tolist(), strict=True))
    saliency.add(network, cohort.rows(training.fold, "test"), channels, is_new=not training.repeat)
    return member
