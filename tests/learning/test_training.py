import os
import shutil
import signal
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from itertools import count, product

import definitions
import graph_stand_in
import numpy as np
import pytest
import torch
from helpers import DEVICES

from eigenage.config.channels import AXES
from eigenage.config.experiments import Experiment
from eigenage.config.preprocessing import Grid, Preprocessing
from eigenage.config.recipes import RECIPES
from eigenage.config.settings import TrainingSettings
from eigenage.errors import EigenageError
from eigenage.gathering.cohort import Cohort, Entry
from eigenage.learning.job import fit_on_split
from eigenage.learning.kinds import Blueprint
from eigenage.learning.network import checkpoints, layers, minibatches, training
from eigenage.learning.network.checkpoints import Checkpoint
from eigenage.learning.network.cuda import Replayed, read_ahead
from eigenage.learning.network.hardware import claimed_device, claimed_gpu
from eigenage.learning.network.minibatches import ScanSet, shuffled_batches
from eigenage.learning.network.warps import aligned
from eigenage.learning.plan import MemberPlan
from eigenage.learning.predictor import TrainingJob, restored, untrained
from eigenage.store.files import read_arrays, write_arrays
from eigenage.store.layout import Store

CPU = torch.device("cpu")
EXPERIMENT = Experiment(name="mine", sagittal="eigen1", coronal="eigen2+eigen1", axial="moment1")

QUICK = {"recipe": "paper", "epochs": 3, "batch_size": 8, "device": "cpu"}

torch.set_num_threads(1)  # threads that wait for each other crawl on a busy machine


@pytest.fixture
def cohort(tmp_path):
    """Noisy images that brighten with age. Only the experiment's channels exist."""
    random = np.random.default_rng(0)
    ages = random.uniform(20, 80, 48)
    sets = ["train"] * 32 + ["validation"] * 8 + ["test"] * 8
    grid = Grid((8, 10, 12), 8)
    boxes = [(0, 0, *grid.image_shape(axis)) for axis in range(3)]
    entries = [
        Entry(str(n), float(ages[n]), (sets[n],) * 3, str(n), boxes, str(n), {}) for n in range(48)
    ]
    cohort = Cohort(entries, Store(tmp_path, Preprocessing("builtin", grid)))
    cohort.folder.mkdir(parents=True)
    for axis, channels in enumerate(EXPERIMENT.channels):
        for channel in channels:
            noise = random.normal(0, 0.1, (48, *cohort.grid.image_shape(axis)))
            images = (ages[:, None, None] / 50 + noise).astype(np.float16)
            np.save(cohort.array_path(AXES[axis], channel), images.ravel())
    return cohort


def trained(cohort, repeat=0, **settings):
    settings = TrainingSettings(**QUICK | settings)
    blueprint = Blueprint(EXPERIMENT, RECIPES[settings.recipe], cohort.grid)
    plan = MemberPlan(blueprint, settings, study_seed=0, repeat=repeat)
    member = untrained(blueprint, plan.seed)
    return member, fit_on_split(member, TrainingJob(plan, cohort.split_folder(0)), cohort)


def stored(cohort, recipe="paper", **settings):
    """As it comes back from a file."""
    member, report = trained(cohort, recipe=recipe, **settings)
    write_arrays(path := cohort.store.root / "member", member.weights(), report)
    weights, report = read_arrays(path)
    return restored(Blueprint(EXPERIMENT, RECIPES[recipe], cohort.grid), weights), report


def gaps(member, cohort, name):
    scans = cohort.features(cohort.rows(0, name), EXPERIMENT.channels)
    return member.predict(scans) - scans.ages


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("recipe", "epochs"), [("paper", 150), ("tuned", 30)])
def test_a_network_learns(cohort, recipe, epochs, device):
    network, record = trained(cohort, recipe=recipe, epochs=epochs, device=device)
    ages = np.array([entry.age for entry in cohort.entries])
    guessing = abs(ages[40:] - ages[:32].mean()).mean()
    assert abs(gaps(network, cohort, "test")).mean() < guessing / 2
    assert record["curve"][record["best_epoch"] - 1]["validation_mae"] < guessing / 2  # unblended


def test_the_tuned_recipe_follows_one_cycle_and_keeps_its_end(cohort, monkeypatch):
    rates, step = [], torch.optim.Adam.step

    def noting_step(optimiser):
        rates.append(float(optimiser.param_groups[0]["lr"]))
        step(optimiser)

    monkeypatch.setattr(torch.optim.Adam, "step", noting_step)
    assert trained(cohort, recipe="tuned", epochs=5)[1]["best_epoch"] == 5
    at = (np.arange(20) + 0.5) / 20
    expected = np.where(at < 0.2, at / 0.2, np.cos((at - 0.2) / 0.8 * np.pi / 2) ** 2)
    np.testing.assert_allclose(rates, 0.003 * expected, rtol=1e-5)


def test_a_tuned_prediction_blends_the_network_and_a_ridge_fitted_to_training_scans(cohort):
    network, _ = stored(cohort, recipe="tuned")
    share, blended = network.ridge_share.item(), gaps(network, cohort, "test")
    parts = {}
    for name in ("validation", "test"):
        for only in (0, 1):
            network.ridge_share.fill_(only)
            parts[name, only] = gaps(network, cohort, name)
    expected = (1 - share) * parts["test", 0] + share * parts["test", 1]
    np.testing.assert_allclose(blended, expected, atol=1e-3)

    shares = np.linspace(0, 1, 1001)[:, None]
    errors = (1 - shares) * parts["validation", 0] + shares * parts["validation", 1]
    best = shares[np.square(errors).sum(axis=1).argmin(), 0]
    assert share == pytest.approx((8 * best + 100 * 0.25) / 108, abs=1e-3)

    features = []  # at 8 mm, each pixel is one
    for axis, names in enumerate(EXPERIMENT.channels):
        images = np.stack([cohort.array(AXES[axis], name).reshape(48, -1) for name in names], 1)
        images = torch.tensor(images).float().unflatten(2, cohort.grid.image_shape(axis))
        scaled = images / images[:32].square().mean((0, 2, 3), keepdim=True).sqrt()
        features.append(aligned(scaled, axis, 8).flatten(1).double())
    features = np.hstack(features)
    ages = np.array([entry.age for entry in cohort.entries])
    ridge = definitions.ridge(features[:32], ages[:32], features[40:])
    np.testing.assert_allclose(parts["test", 1], ridge - ages[40:], atol=1e-2)


@pytest.mark.parametrize(("loss", "power"), [("mse", 2), ("mae", 1)])
def test_the_best_epoch_on_validation_is_what_is_stored(cohort, loss, power):
    # Predictions climb from 0 towards 50, so with these labels a middle epoch is the best.
    cohort.entries[32:40] = [replace(entry, age=5.0) for entry in cohort.entries[32:40]]
    network, record = stored(cohort, epochs=15, loss=loss)
    losses = [epoch["validation_loss"] for epoch in record["curve"]]
    assert len(losses) == 15
    assert 1 < record["best_epoch"] == np.argmin(losses) + 1 < 15
    kept = (abs(gaps(network, cohort, "validation")) ** power).mean()
    assert kept == pytest.approx(min(losses), rel=1e-5)


def test_the_repeat_and_each_setting_change_the_network_and_nothing_else_does(cohort):
    def weights(**settings):
        return trained(cohort, **{"precision": "float32"} | settings)[0].stacks[0][0][0].weight

    usual = weights()
    assert torch.equal(usual, weights())
    changes = {"repeat": 3, "loss": "mae", "batch_size": 5, "learning_rate": 0.001}
    for name, value in (changes | {"precision": "bfloat16"}).items():
        assert not torch.equal(usual, weights(**{name: value})), name


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_training_that_diverges_is_an_error(cohort, recipe):
    with pytest.raises(EigenageError, match="diverged"):
        trained(cohort, recipe=recipe, learning_rate=1e30)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("room", [2**30, 0], ids=["resident", "streamed"])
def test_resident_and_streamed_batches_are_the_stored_images(tmp_path, monkeypatch, room, device):
    monkeypatch.setattr(minibatches, "LOADING_CHUNK", 3)
    monkeypatch.setattr(minibatches, "room_for_images", lambda *_: room)
    random, grid = np.random.default_rng(0), Grid((9, 9, 9), 8)
    boxes = [
        (*random.integers(0, 4, 2).tolist(), *random.integers(1, 7, 2).tolist()) for _ in range(20)
    ]
    entries = [
        Entry(str(n), float(n), (), str(n), [box] * 3, str(n), {}) for n, box in enumerate(boxes)
    ]
    cohort = Cohort(entries, Store(tmp_path, Preprocessing("builtin", grid)))
    cohort.folder.mkdir(parents=True)
    expected = np.zeros((3, 20, 2, 9, 9), np.float16)
    for (axis, name), (channel, kind) in product(enumerate(AXES), enumerate(("eigen2", "eigen1"))):
        crops = [random.uniform(1, 2, box[2:]).astype(np.float16) for box in boxes]
        np.save(cohort.array_path(name, kind), np.concatenate(crops, axis=None))
        for scan, (top, left, rows, columns) in enumerate(boxes):
            expected[axis, scan, channel, top : top + rows, left : left + columns] = crops[scan]

    rows = np.arange(3, 20, 2)
    scans = ScanSet(
        cohort.features(rows.tolist(), [("eigen2", "eigen1")] * 3), torch.device(device)
    )
    wanted = [torch.tensor(random.permutation(9)[:size]) for size in (8, 1, 6, 3, 4, 9, 8)]
    for positions, batch in zip(wanted, scans.serve(wanted), strict=True):
        chosen = rows[positions.tolist()]
        assert batch.ages.tolist() == chosen.tolist()
        for axis, view in enumerate(batch.views):
            assert np.array_equal(view.flatten(0, 1).cpu(), expected[axis, chosen])


def test_reading_ahead_keeps_the_order_and_stays_a_few_batches_ahead():
    started = []

    def read(number):
        started.append(number)
        time.sleep(0.002 * (number % 3 == 0))
        return number

    for expected, number in zip(range(30), read_ahead(read, range(30)), strict=True):
        assert number == expected
        assert max(started) <= number + 3


@pytest.mark.parametrize(
    ("recipe", "graphs_allowed", "replays"),
    [("paper", 2, 10), ("tuned", 2, 10), ("tuned", 1, 4), ("paper", 0, 0)],
)
def test_a_stand_in_for_a_cuda_graph_trains_as_plain_steps_do(
    cohort, monkeypatch, caplog, recipe, graphs_allowed, replays
):
    def dropout_as_on_a_gpu(layer, values):
        return torch.nn.functional.dropout(values, layers.DROPOUT, layer.training)

    settings = {"recipe": recipe, "epochs": 6, "batch_size": 12, "precision": "float32"}
    monkeypatch.setattr(layers.Dropout, "forward", dropout_as_on_a_gpu)
    plain, step = decided(*trained(cohort, **settings)), training.training_step
    graph_stand_in.install(monkeypatch, graphs_allowed)
    monkeypatch.setattr(training, "training_step", lambda state: Replayed(step(state)))
    assert decided(*trained(cohort, **settings)) == plain
    assert graph_stand_in.StandInGraph.replays == replays
    assert caplog.text.count("without a CUDA graph") == (graphs_allowed < 2)  # two batch sizes


@pytest.mark.gpu
@pytest.mark.parametrize("room", [2**30, 0], ids=["resident", "streamed"])
@pytest.mark.parametrize("recipe", RECIPES)
def test_replayed_steps_train_as_plain_ones_do(cohort, monkeypatch, recipe, room):
    def losses():  # of two batch sizes, at a rate that doesn't blow rounding up
        settings = {"epochs": 6, "batch_size": 12, "precision": "float32", "learning_rate": 1e-4}
        curve = trained(cohort, recipe=recipe, device="cuda", **settings)[1]["curve"]
        return np.array([[epoch["train_loss"], epoch["validation_loss"]] for epoch in curve])

    monkeypatch.setattr(layers, "DROPOUT", 0)
    monkeypatch.setattr(minibatches, "room_for_images", lambda *_: room)
    replayed = losses()
    monkeypatch.setattr("eigenage.learning.network.training.Replayed", lambda step: step)
    plain = losses()
    np.testing.assert_allclose(np.diff(replayed, axis=0), np.diff(plain, axis=0), rtol=0.1)


@pytest.mark.gpu
def test_a_training_goes_on_if_its_graph_is_refused(cohort, monkeypatch, caplog):
    def waiting_for_the_gpu(*arguments):
        loss = torch.nn.functional.mse_loss(*arguments)
        loss.item()
        return loss

    def losses():
        settings = {"recipe": "tuned", "precision": "float32", "learning_rate": 1e-4}
        curve = trained(cohort, device="cuda", **settings)[1]["curve"]
        return [epoch["train_loss"] for epoch in curve]

    replayed = losses()
    assert "without a CUDA graph" not in caplog.text
    monkeypatch.setitem(training.LOSSES, "mse", waiting_for_the_gpu)
    np.testing.assert_allclose(losses(), replayed, rtol=1e-3)
    assert caplog.text.count("without a CUDA graph") == 1


@pytest.mark.gpu
@pytest.mark.parametrize(("first", "second"), [("cpu", "cuda"), ("cuda", "cpu"), ("cuda", "cuda")])
def test_a_training_resumes_on_any_device(cohort, interrupt, caplog, first, second):
    interrupt(7, device=first)
    with caplog.at_level("INFO", "eigenage"):
        assert len(trained(cohort, device=second)[1]["curve"]) == 3
    assert "resuming in epoch 2" in caplog.text


@pytest.mark.parametrize(("count", "sizes"), [(2, [2]), (8, [4, 4]), (9, [4, 5]), (10, [4, 4, 2])])
def test_an_epoch_sees_each_scan_once_and_none_alone(cohort, count, sizes):
    epoch = shuffled_batches(ScanSet(cohort.features(range(count), EXPERIMENT.channels), CPU), 4)
    assert [len(batch) for batch in epoch] == sizes
    assert sorted(torch.cat(epoch).tolist()) == list(range(count))


def test_a_job_with_no_gpu_takes_the_cpu_but_one_with_a_broken_gpu_fails(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nCompile with ...")

    monkeypatch.setattr(torch, "ones", no_kernel)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for setting, has_gpu in [("auto", False), ("cpu", True)]:
        with claimed_device(setting, has_gpu) as device:
            assert device == CPU
    for setting, has_gpu in [("auto", True), ("cuda", False)]:
        with pytest.raises(EigenageError, match=r"no kernel image is available\. Install"):
            claimed_device(setting, has_gpu).__enter__()


def test_each_training_claims_a_gpu_of_its_own_while_there_is_one(tmp_path):
    with ExitStack() as first, ExitStack() as others:
        claims = [each.enter_context(claimed_gpu(3, tmp_path)) for each in (first, others, others)]
        first.close()
        claims += [others.enter_context(claimed_gpu(3, tmp_path)) for _ in range(3)]
    assert claims == [0, 1, 2, 0, 0, 1]


def decided(network, record):
    curve = [{**epoch, "seconds": None} for epoch in record["curve"]]
    return curve, [tensor.tolist() for tensor in network.state_dict().values()]


@pytest.fixture
def interrupt(cohort, monkeypatch):
    """Train until `action` ends it after the given batch. An epoch has 4, and 1 to validate."""

    def train_until(batch, action=lambda: os.kill(os.getpid(), signal.SIGTERM), **settings):
        tick, batches = Checkpoint.tick, count(1)

        def tick_and_act(checkpoint, state):
            if next(batches) == batch:
                action()
            tick(checkpoint, state)

        with monkeypatch.context() as patch:
            patch.setattr(Checkpoint, "tick", tick_and_act)
            with pytest.raises((EigenageError, SystemExit)):
                trained(cohort, **settings)
        return max(cohort.store.members.glob("*/*.pt"), key=os.path.getmtime)

    return train_until


@pytest.mark.parametrize(("stops", "last_epoch"), [([2], 1), ([9], 2), ([10], 2), ([3, 4, 6], 3)])
def test_a_resumed_training_equals_an_uninterrupted_one(
    cohort, interrupt, caplog, stops, last_epoch
):
    # With these labels the first epoch is the best, so its weights must come through too.
    cohort.entries[32:40] = [replace(entry, age=0.0) for entry in cohort.entries[32:40]]
    uninterrupted = trained(cohort)
    for batch in stops:
        interrupt(batch)
    with caplog.at_level("INFO", "eigenage"):
        assert decided(*trained(cohort)) == decided(*uninterrupted)
    assert f"resuming in epoch {last_epoch}" in caplog.text
    assert uninterrupted[1]["best_epoch"] == 1


def test_a_resumed_tuned_training_has_the_same_warps_and_rates(cohort, interrupt):
    uninterrupted = trained(cohort, recipe="tuned")
    interrupt(7, recipe="tuned")
    assert decided(*trained(cohort, recipe="tuned")) == decided(*uninterrupted)


def test_the_timer_saves_a_training_that_gets_no_warning(cohort, interrupt, monkeypatch, caplog):
    uninterrupted = decided(*trained(cohort))
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_SAVES", 0)
    interrupt(8, action=sys.exit)
    with caplog.at_level("INFO", "eigenage"):
        assert decided(*trained(cohort)) == uninterrupted
    assert "resuming in epoch 2" in caplog.text


def test_a_checkpoint_that_is_stale_or_cut_short_is_never_resumed(cohort, interrupt, caplog):
    own, other_settings = interrupt(7), interrupt(7, learning_rate=0.1)
    entry = cohort.entries[0]
    cohort.entries[0] = replace(entry, age=1.0)
    other_data = interrupt(7)
    cohort.entries[0] = entry
    assert len({own, other_settings, other_data}) == 3

    with caplog.at_level("INFO", "eigenage"):
        os.truncate(own, own.stat().st_size // 2)
        trained(cohort)
        for stale in (other_settings, other_data):
            shutil.copy(stale, own)
            trained(cohort)
    assert caplog.text.count("done on cpu") == 3
    assert "resuming" not in caplog.text
