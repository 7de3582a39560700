"""Training on the paper's grid, in batches of 32, against plain eager float32 PyTorch.

The images are synthetic: noise in a box the size of a brain. Our times include making each batch,
and the baseline's don't. All channels share one array in memory, so streaming is at its best.
With the argument `gpu`, all runs on the first GPU.
"""

import sys
import time
from math import prod
from pathlib import Path
from statistics import median

import numpy as np
import torch
from measuring import in_fresh_process, print_table, typical_seconds
from plain_network import PlainNetwork

from eigenage.config.channels import AXES, family_channels
from eigenage.config.preprocessing import PAPER_GRID, Preprocessing
from eigenage.config.settings import TrainingSettings
from eigenage.gathering.cohort import Cohort, Entry
from eigenage.learning.kinds import Schedule
from eigenage.learning.network import architecture, minibatches
from eigenage.learning.network.architecture import AgeNetwork
from eigenage.learning.network.hardware import tune_process, uses_bfloat16
from eigenage.learning.network.state import TrainingState
from eigenage.learning.network.training import train_epoch, training_step
from eigenage.store.layout import Store

BATCH = 32
ROUNDS = 3
GPU_SCANS = 200 * BATCH
BOXES = [(36, 56, 184, 144), (32, 56, 144, 144), (32, 36, 144, 184)]


class NoiseCohort(Cohort):
    def __init__(self, scans):
        entries = [
            Entry(str(n), 45.0 + n % 37, (), str(n), BOXES, str(n), {}) for n in range(scans)
        ]
        super().__init__(entries, Store(Path(), Preprocessing("builtin", PAPER_GRID)))
        noise = np.random.default_rng(0).random(2**24, np.float32).astype(np.float16)
        self.noise = np.resize(noise, max(self.starts(axis)[-1] for axis in AXES))

    def array(self, axis, channel):
        return self.noise


def plain_rate(device, threads, channels, scans):
    """In scans a second."""
    torch.set_num_threads(threads)
    network = PlainNetwork(PAPER_GRID.shape, [channels] * 3).to(device)
    optimiser = torch.optim.Adam(network.parameters(), 0.003)
    shapes = [(BATCH, channels, *PAPER_GRID.image_shape(axis)) for axis in range(3)]
    views = [torch.rand(prod(shape), device=device).view(shape) for shape in shapes]
    ages = 45 + 37 * torch.rand(BATCH, device=device)

    def epoch():
        for _ in range(scans // BATCH):
            optimiser.zero_grad()
            loss = torch.nn.functional.mse_loss(network(views), ages)
            loss.backward()
            optimiser.step()
        loss.item()  # waits for a GPU

    return scans / typical_seconds(epoch, time.perf_counter, runs=3)


def our_rate(device, threads, channels, scans, precision, change=lambda: None):
    tune_process(threads)
    change()
    names = [family_channels("eigen")[:channels]] * 3
    train = minibatches.ScanSet(
        NoiseCohort(scans).features(range(scans), names), torch.device(device)
    )
    network = AgeNetwork(PAPER_GRID.shape, [channels] * 3).to(device)
    settings = TrainingSettings(recipe="paper", precision=precision)
    state = TrainingState(network, settings, Schedule(1, BATCH))
    step = training_step(state)

    def epoch():
        state.batches = None
        train_epoch(state, train, step, tick=lambda: None)

    return scans / typical_seconds(epoch, time.perf_counter, runs=3)


def stream_images():
    minibatches.room_for_images = lambda *_: 0


def use_plain_layers():
    architecture.LANES = 0
    minibatches.pack_size = lambda *_: 1


def on_cpu(threads, channels):
    """The sides take turns, so that a machine's slow spells fall on all of them."""
    has_bfloat16 = uses_bfloat16("auto", torch.device("cpu"))
    work = ("cpu", threads, channels)
    sides = [(plain_rate, *work, 3 * BATCH), (our_rate, *work, 4 * BATCH, "float32")]
    sides += [(our_rate, *work, 4 * BATCH, "bfloat16")] * has_bfloat16
    rounds = [[in_fresh_process(*side) for side in sides] for _ in range(ROUNDS)]
    plain, *ours = map(median, zip(*rounds, strict=True))
    return (
        threads,
        channels,
        f"{plain:.0f}",
        *(f"{each:.0f} ({each / plain:.1f}x)" for each in ours),
    )


GPU_MODES = {
    "float32": ["float32"],
    "float32, not packed": ["float32", use_plain_layers],
    "bfloat16": ["bfloat16"],
    "bfloat16, not packed": ["bfloat16", use_plain_layers],
    "bfloat16, streamed": ["bfloat16", stream_images],
}


def on_gpu(channels):
    work = ("cuda", 4, channels)
    plain = in_fresh_process(plain_rate, *work, 50 * BATCH)
    ours = (in_fresh_process(our_rate, *work, GPU_SCANS, *mode) for mode in GPU_MODES.values())
    return channels, f"{plain:,.0f}", *(f"{each:,.0f} ({each / plain:.1f}x)" for each in ours)


if __name__ == "__main__":
    print("\nScans a second")
    if sys.argv[1:] != ["gpu"]:
        print_table(
            ("threads", "channels", "plain PyTorch", "ours, float32", "ours, bfloat16"),
            (on_cpu(*each) for each in ((1, 2), (2, 2), (1, 1), (1, 8))),
        )
    elif torch.cuda.is_available():
        print(torch.cuda.get_device_name())
        print_table(("channels", "plain PyTorch", *GPU_MODES), map(on_gpu, (2, 8)))
    else:
        sys.exit("torch finds no GPU.")
