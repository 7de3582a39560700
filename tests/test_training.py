from dataclasses import replace

import numpy as np
import pytest
import torch

from eigenage.channels import AXES
from eigenage.cohort.scan import Identity
from eigenage.config import Experiment, TrainingSettings
from eigenage.errors import EigenageError
from eigenage.gathering.cohort import Cohort, Entry
from eigenage.learning import batches
from eigenage.learning.batches import ScanSet, shuffled_batches
from eigenage.learning.hardware import choose_device
from eigenage.learning.job import train_network
from eigenage.learning.plan import Training
from eigenage.learning.stored_networks import read_network, write_network
from eigenage.learning.training import predict
from eigenage.preprocessing import Grid, Preprocessing
from eigenage.store import Store

CPU = torch.device("cpu")
EXPERIMENT = Experiment(name="mine", sagittal="eigen1", coronal="eigen2+eigen1", axial="moment1")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

torch.set_num_threads(1)  # threads that wait for each other crawl on a busy machine


@pytest.fixture
def cohort(tmp_path):
    """Noisy images that brighten with age. Only the experiment's channels exist."""
    random = np.random.default_rng(0)
    ages = random.uniform(20, 80, 48)
    sets = ["train"] * 32 + ["validation"] * 8 + ["test"] * 8
    entries = [Entry(Identity(str(n)), float(ages[n]), (sets[n],) * 3, str(n)) for n in range(48)]
    cohort = Cohort(entries, Store(tmp_path, Preprocessing("builtin", Grid((8, 10, 12), 8))))
    cohort.folder.mkdir(parents=True)
    for axis, channels in enumerate(EXPERIMENT.channels):
        for channel in channels:
            noise = random.normal(0, 0.1, (48, *cohort.grid.image_shape(axis)))
            images = (ages[:, None, None] / 50 + noise).astype(np.float16)
            np.save(cohort.array_path(AXES[axis], channel), images)
    return cohort


def trained(cohort, repeat=0, **settings):
    settings = TrainingSettings(**{"epochs": 3, "batch_size": 8, "device": "cpu"} | settings)
    return train_network(Training(EXPERIMENT, repeat, settings, study_seed=0), cohort)


def gaps(network, cohort, name):
    scans = ScanSet(cohort, cohort.rows(0, name), EXPERIMENT.channels, CPU)
    return predict(network.cpu(), scans) - scans.ages


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_a_network_learns(cohort, device):
    network, _ = trained(cohort, epochs=150, device=device)  # batch norm takes 500 steps
    ages = np.array([entry.age for entry in cohort.entries])
    guessing = abs(ages[40:] - ages[:32].mean()).mean()
    assert gaps(network, cohort, "test").abs().mean() < guessing / 2


@pytest.mark.parametrize(("loss", "power"), [("mse", 2), ("mae", 1)])
def test_the_best_epoch_on_validation_is_what_is_stored(cohort, tmp_path, loss, power):
    # Predictions climb from 0 towards 50, so with these labels a middle epoch is the best.
    cohort.entries[32:40] = [replace(entry, age=5.0) for entry in cohort.entries[32:40]]
    write_network(tmp_path / "network", *trained(cohort, epochs=15, loss=loss))
    network, record = read_network(tmp_path / "network")
    losses = [epoch["validation_loss"] for epoch in record["curve"]]
    assert len(losses) == 15
    assert 1 < record["best_epoch"] == np.argmin(losses) + 1 < 15
    kept = (gaps(network, cohort, "validation").abs() ** power).mean()
    assert kept == pytest.approx(min(losses), rel=1e-5)


def test_the_repeat_and_each_setting_change_the_network_and_nothing_else_does(cohort):
    def weights(**settings):
        return trained(cohort, **{"precision": "float32"} | settings)[0].stacks[0][0][0].weight

    usual = weights()
    assert torch.equal(usual, weights())
    changes = {"repeat": 3, "loss": "mae", "batch_size": 5, "learning_rate": 0.001}
    for name, value in (changes | {"precision": "bfloat16"}).items():
        assert not torch.equal(usual, weights(**{name: value})), name


def test_a_training_that_diverges_is_an_error(cohort):
    with pytest.raises(EigenageError, match="diverged"):
        trained(cohort, learning_rate=1e30)


def test_streamed_and_resident_batches_are_the_stored_images(cohort, monkeypatch):
    monkeypatch.setattr(batches, "LOADING_CHUNK", 3)
    for room in (2**30, 0):
        monkeypatch.setattr(batches, "room_for_images", lambda _, room=room: room)
        scans = ScanSet(cohort, [5, 7, 11, 30], EXPERIMENT.channels, CPU)
        coronal = scans.views(torch.tensor([3, 0]))[1]
        stored = [cohort.array("coronal", name)[[30, 5]] for name in ("eigen2", "eigen1")]
        assert np.array_equal(coronal, np.stack(stored, axis=1))
        assert coronal.is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize(("count", "sizes"), [(2, [2]), (8, [4, 4]), (9, [4, 5]), (10, [4, 4, 2])])
def test_an_epoch_sees_each_scan_once_and_none_alone(cohort, count, sizes):
    epoch = shuffled_batches(ScanSet(cohort, range(count), EXPERIMENT.channels, CPU), 4)
    assert [len(batch) for batch in epoch] == sizes
    assert sorted(torch.cat(epoch).tolist()) == list(range(count))


def test_a_gpu_is_used_if_there_is_one_and_missed_if_it_was_asked_for(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert [choose_device(setting).type for setting in ("auto", "cpu")] == ["cuda", "cpu"]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device("auto") == CPU
    with pytest.raises(EigenageError, match="no usable GPU"):
        choose_device("cuda")
