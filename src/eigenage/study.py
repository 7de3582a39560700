"""A study as the Snakefile sees it: which jobs there are, and what would make each stale.

Every cluster job loads this, so it opens no image and imports neither NumPy nor torch.
"""

import shutil
import time
from collections.abc import Iterable, Mapping
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import Any

from eigenage.cohort.batches import Batch, make_batches
from eigenage.cohort.scan import Row, Source
from eigenage.cohort.splits import check_set_sizes
from eigenage.cohort.table import read_table, users_path
from eigenage.config import check_config, read_settings
from eigenage.errors import UnusableScanError
from eigenage.imaging.fsl_path import find_fast
from eigenage.learning.plan import Training
from eigenage.storage import digest
from eigenage.store import Store

MINUTES_A_SCAN = {"builtin": 0.1, "fsl": 5}


class Study:
    """Made from a config's settings and its path. The working directory is the study's folder."""

    def __init__(self, settings: Mapping[str, Any], config_path: str | Path) -> None:
        path = Path(config_path).absolute()
        read_settings(path)  # Snakemake let any repeated key pass
        self.config = check_config(settings, path)
        self.table = users_path(str(self.config.subjects), path.parent)
        self.store = Store(Path("work/store"), self.config.preprocessing)
        self.experiments = {experiment.name: experiment for experiment in self.config.experiments}
        self.started = time.time()
        self._segment_stamps: dict[str, str] = {}

    @cached_property
    def rows(self) -> list[Row]:
        return read_table(self.table)

    @cached_property
    def batches(self) -> dict[str, Batch]:
        scans = [row.scan for row in self.rows if row.scan]
        return make_batches(scans, self.config.batches, self.config.segmenter)

    def training(self, experiment: str, repeat: str | int) -> Training:
        config = self.config
        return Training(self.experiments[experiment], int(repeat), config.training, config.seed)

    @property
    def expects_gpu(self) -> bool:
        """Whether trainings on this machine will use a GPU, as far as can be told without torch."""
        device = self.config.training.device
        return device == "cuda" or (device == "auto" and bool(shutil.which("nvidia-smi")))

    def segment_minutes(self, batch: str) -> int:
        """A generous time limit for the batch's `segment` job."""
        return 10 + ceil(len(self.batches[batch]) * MINUTES_A_SCAN[self.config.segmenter])

    def check_cohort(self) -> None:
        """Refuse, before any job, a cohort that is too small even if all its scans are sound."""
        check_set_sizes(self.rows, self.config.seed, self.config.repeats)

    def check_fast(self, batches: Iterable[str]) -> None:
        """Refuse, before any job, to segment these batches with an FSL that isn't there."""
        if self.config.segmenter == "fsl":
            sources = (source for name in batches for source in self.batches[name].values())
            if any(map(self._needs_segmenting, sources)):
                find_fast()

    def segment_stamp(self, batch: str) -> str:
        """Changes when the batch's `segment` job should look at its files again."""
        if batch not in self._segment_stamps:  # Snakemake asks more than once
            settings = self.store.preprocessing.map_settings
            sources = self.batches[batch].items()
            self._segment_stamps[batch] = digest(
                [(key, source.stamp(), settings(source.kind)) for key, source in sources]
            )
        return self._segment_stamps[batch]

    def project_stamp(self, batch: str) -> str:
        return digest(self.segment_stamp(batch), self.store.preprocessing.channel_settings())

    @cached_property
    def stamp(self) -> str:
        """Changes with anything at all: the config, the table or an image file."""
        return digest(
            self.config.model_dump(mode="json"),
            [self.training(name, 0).key for name in self.experiments],
            [(row.line, row.identity.columns(), row.reason) for row in self.rows],
            [row.scan and (row.scan.age, row.scan.fixed_split) for row in self.rows],
            [self.project_stamp(batch) for batch in self.batches],
        )

    def _needs_segmenting(self, source: Source) -> bool:
        if source.kind != "t1":
            return False
        try:
            return not self.store.map_path(self.store.map_key("t1", source.read())).exists()
        except UnusableScanError:
            return False


def record_stamp(record: str, trainings: Iterable[Training]) -> str:
    """For the jobs after `gather`: what one of its records says, and the trainings' settings."""
    content = Path(record).read_text() if Path(record).exists() else None
    return digest(content, [training.key for training in trainings])
