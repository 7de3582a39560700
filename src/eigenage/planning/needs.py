"""The memory, time, GPUs and disk that a study's jobs need. docs/cluster.md gives the grounds."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from math import ceil

from eigenage.config.channels import Channels
from eigenage.planning.study import Study

START_MINUTES = 10
MARGIN = 2
SECONDS_TO_SEGMENT = {"builtin": 2, "fsl": 150}
SECONDS_TO_STRIP = 10
SECONDS_TO_REGISTER = 1
SECONDS_TO_PROJECT = 0.5
SECONDS_TO_OPEN_THREE_FILES = 0.05
DISK_BYTES_A_SECOND = 100e6
# For an adult's brain at 1 mm: a stored map, and one channel of one axis, cropped.
MAP_BYTES, IMAGE_BYTES = 0.7e6, 45e3
COMPRESSED_SHARE = 0.7
MEMBER_BYTES = 8e6
MORPHOMETRY_BYTES = 44e3


@dataclass(frozen=True)
class Need:
    mem_mb: float
    seconds: float
    wants_gpu: bool = False

    def memory(self, attempt: int) -> int:
        return attempt * ceil(self.mem_mb)

    def minutes(self, attempt: int, max_hours: float) -> int:
        minutes = attempt * (START_MINUTES + MARGIN * self.seconds / 60)
        return ceil(min(minutes, max_hours * 60))


class Needs:
    """A method for each rule that goes to the cluster, which takes the rule's wildcards."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.config = study.config
        self.grid = study.store.preprocessing.grid
        self.scans = sum(map(len, study.batches.values()))
        self.members = len(study.design.members)

    def segment(self, batch: str) -> Need:
        # Whether a scan is a whole head is known only once it has been read.
        seconds = SECONDS_TO_SEGMENT[self.config.segmenter] + SECONDS_TO_STRIP + SECONDS_TO_REGISTER
        return Need(3000, len(self.study.batches[batch]) * seconds)

    def project(self, axis: str, batch: str) -> Need:
        return Need(2000, len(self.study.batches[batch]) * SECONDS_TO_PROJECT)

    def gather(self) -> Need:
        copying = 2 * self._image_bytes(self.config.channels_in_use) / DISK_BYTES_A_SECOND
        return Need(2000, self.scans * SECONDS_TO_OPEN_THREE_FILES + copying)

    def train(self, experiment: str, member: str) -> Need:
        blueprint, settings = self.study.blueprint(experiment), self.config.training
        mem_mb, seconds = blueprint.kind.training(blueprint, settings, self.scans)
        # Room for the images lets the node cache them, should they have to be streamed.
        images = self._image_bytes(blueprint.experiment.channels)
        wants_gpu = blueprint.kind.can_use_gpu and settings.device != "cpu"
        return Need(3000 + mem_mb + images / 1e6, images / DISK_BYTES_A_SECOND + seconds, wants_gpu)

    def evaluate(self, experiment: str) -> Need:
        blueprint = self.study.blueprint(experiment)
        mem_mb, seconds = blueprint.kind.predicting(blueprint, self.scans)
        reading = self._image_bytes(blueprint.experiment.channels) / DISK_BYTES_A_SECOND
        return Need(3000 + mem_mb, self.members * (seconds + reading))

    def disk_bytes(self) -> float:
        stored = self._image_bytes(tuple(self.config.stored_channels.values())) * COMPRESSED_SHARE
        gathered = self._image_bytes(self.config.channels_in_use)
        members = len(self.study.experiments) * self.members * MEMBER_BYTES
        morphometry = 2 * MORPHOMETRY_BYTES * self.study.store.preprocessing.has_morphometry
        return self.scans * (MAP_BYTES + morphometry) + stored + gathered + members

    def _image_bytes(self, channels: tuple[Channels, ...]) -> float:
        return self.scans * sum(map(len, channels)) * IMAGE_BYTES / self.grid.voxel_mm**2


@cache
def local_gpus() -> int:
    """This machine's, counted without loading torch."""
    if not shutil.which("nvidia-smi"):
        return 0
    listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    count = sum(line.startswith("GPU ") for line in listed.splitlines())
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return count
    # CUDA stops reading the list at the first entry that names no GPU, such as -1.
    named = takewhile(lambda name: name.strip()[:1].isalnum(), visible.split(","))
    return min(count, len(list(named)))
