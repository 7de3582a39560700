"""The memory, time and disk that a study's jobs need. docs/cluster.md gives the grounds."""

from dataclasses import dataclass
from math import ceil, prod

from eigenage.channels import AXES, Channels
from eigenage.learning.plan import schedule
from eigenage.planning.study import Study
from eigenage.preprocessing import PAPER_GRID, Grid

START_MINUTES = 10
MARGIN = 2
SECONDS_TO_SEGMENT = {"builtin": 2, "fsl": 150}
SECONDS_TO_STRIP = 10
SECONDS_TO_PROJECT = 0.5
SECONDS_TO_OPEN_THREE_FILES = 0.05
DISK_BYTES_A_SECOND = 100e6
# For two channels on the paper's grid.
SCANS_A_SECOND = {"gpu": 717, "cpu": 40, "predicting": 100}
CPU_STEP_MB_A_SCAN = 30
RIDGE_MB_A_SCAN = 0.08
TRAINING_SHARE = 0.7
# For an adult's brain at 1 mm: a stored map, and one channel of one axis, cropped.
MAP_BYTES, IMAGE_BYTES = 0.7e6, 45e3
COMPRESSED_SHARE = 0.7
NETWORK_BYTES = 8e6


@dataclass(frozen=True)
class Need:
    mem_mb: float
    seconds: float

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
        self.members = len(self.config.splits.members)

    def segment(self, batch: str) -> Need:
        # Whether a scan is a whole head is known only once it has been read.
        seconds = SECONDS_TO_SEGMENT[self.config.segmenter] + SECONDS_TO_STRIP
        return Need(3000, len(self.study.batches[batch]) * seconds)

    def project(self, axis: str, batch: str) -> Need:
        return Need(2000, len(self.study.batches[batch]) * SECONDS_TO_PROJECT)

    def gather(self) -> Need:
        copying = 2 * self._image_bytes(self.config.channels_in_use) / DISK_BYTES_A_SECOND
        return Need(2000, self.scans * SECONDS_TO_OPEN_THREE_FILES + copying)

    def train(self, experiment: str, member: str) -> Need:
        settings = self.config.training
        epochs, batch_size = schedule(settings, round(TRAINING_SHARE * self.scans))
        ridge_mb = RIDGE_MB_A_SCAN * self.scans if settings.recipe == "tuned" else 0
        channels = self.study.experiments[experiment].channels
        images, effort = self._image_bytes(channels), self._effort(channels)
        if settings.device == "cpu":
            rate, step_mb = SCANS_A_SECOND["cpu"], batch_size * effort * CPU_STEP_MB_A_SCAN
        else:
            rate, step_mb = SCANS_A_SECOND["gpu"], 2000  # the GPU's libraries
        # Room for the images lets the node cache them, should they have to be streamed.
        return Need(
            3000 + step_mb + ridge_mb + images / 1e6,
            images / DISK_BYTES_A_SECOND + epochs * self.scans * effort / rate,
        )

    def evaluate(self, experiment: str) -> Need:
        channels = self.study.experiments[experiment].channels
        effort = self._effort(channels)
        predicting = self.scans * effort / SCANS_A_SECOND["predicting"]
        reading = self._image_bytes(channels) / DISK_BYTES_A_SECOND
        return Need(3000 + 500 * effort, self.members * (predicting + reading))

    def disk_bytes(self) -> float:
        stored = self._image_bytes(tuple(self.config.stored_channels.values())) * COMPRESSED_SHARE
        gathered = self._image_bytes(self.config.channels_in_use)
        networks = len(self.study.experiments) * self.members * NETWORK_BYTES
        return self.scans * MAP_BYTES + stored + gathered + networks

    def _image_bytes(self, channels: tuple[Channels, ...]) -> float:
        return self.scans * sum(map(len, channels)) * IMAGE_BYTES / self.grid.voxel_mm**2

    def _effort(self, channels: tuple[Channels, ...]) -> float:
        """A scan's cost to a network, against that of two channels on the paper's grid."""
        # Small grids cost more a pixel, and only the first layer grows with the channels.
        pixels = max(0.1, _pixels(self.grid) / _pixels(PAPER_GRID))
        return pixels * (0.8 + 0.1 * sum(map(len, channels)) / len(AXES))


def _pixels(grid: Grid) -> int:
    return sum(prod(grid.image_shape(axis)) for axis in range(len(AXES)))
