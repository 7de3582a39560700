"""A study's settings, rows and batches."""

import pickle
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from eigenage.cohort.batches import Batch, make_batches
from eigenage.cohort.exclusions import check_excluded_share
from eigenage.cohort.groups import check_groups, with_controls_marked
from eigenage.cohort.scan import Row
from eigenage.cohort.source import Source
from eigenage.cohort.subjects import Reading, read_cohort
from eigenage.cohort.values import users_path
from eigenage.config_file import read_settings
from eigenage.errors import EigenageError, UnusableScanError
from eigenage.imaging.fsl_path import find_fast, fsl_environment
from eigenage.learning.plan import Training
from eigenage.planning.fine_tuning import config_and_start
from eigenage.preprocessing import ScanKind
from eigenage.storage import digest, replacing
from eigenage.store import Store, hash_image

FROZEN = Path("work/frozen-study.pickle")


class Study:
    """Made from a config's settings and its path. The working directory is the study's folder."""

    def __init__(self, settings: Mapping[str, Any], config_path: str | Path) -> None:
        path = Path(config_path).absolute()
        read_settings(path)  # Snakemake let any repeated key pass
        self.config, self.start = config_and_start(settings, path)
        self._folder = path.parent.resolve()  # its spelling would get into the batches' stamps
        self.subjects = users_path(self.config.subjects, self._folder)
        self.store = Store(Path("work/store"), self.config.preprocessing)
        self.experiments = {experiment.name: experiment for experiment in self.config.experiments}

    @cached_property
    def reading(self) -> Reading:
        return read_cohort(self.subjects, self.config.inputs, self._folder)

    @cached_property
    def rows(self) -> list[Row]:
        return with_controls_marked(self.reading.rows, self.config.control_group)

    @cached_property
    def batches(self) -> dict[str, Batch]:
        scans = [row.scan for row in self.rows if row.scan]
        return make_batches(scans, self.config.batches, self.config.segmenter)

    @cached_property
    def batch_stamps(self) -> dict[str, str]:
        """Each changes when the batch's files, or what is done to them, may have changed."""
        steps = self.store.preprocessing.inspection_settings
        settings = {kind: digest(steps(kind)) for kind in get_args(ScanKind)}
        return {
            name: digest([(key, file.stamp(), settings[file.kind]) for key, file in batch.items()])
            for name, batch in self.batches.items()
        }

    def trainings(self, experiment: str) -> dict[str, Training]:
        """By name."""
        config, design = self.config, self.config.splits
        chosen = self.experiments[experiment]
        trainings = (
            Training(
                chosen,
                repeat,
                config.training,
                config.seed,
                n if design.is_kfold else None,
                self.start,
            )
            for n, repeat in design.members
        )
        return {training.name: training for training in trainings}

    def training(self, experiment: str, member: str) -> Training:
        return self.trainings(experiment)[member]

    def freeze(self) -> None:
        """Keep the study as it is now for this run's cluster jobs, which may start days later."""
        with replacing(FROZEN) as partial:
            partial.write_bytes(pickle.dumps(self))

    @staticmethod
    def frozen() -> "Study":
        study: Study = pickle.loads(FROZEN.read_bytes())
        return study

    def check_cohort(self) -> None:
        """Refuse, before any job, a cohort that is unclear, or too small with all its scans."""
        self._check_groups()
        self.config.splits.check(self.rows)

    def check_usable(self, rows: Sequence[Row]) -> None:
        """The same, once the rows whose scans are known to be unusable have been left out."""
        self._check_groups()
        check_excluded_share(rows, self.config.max_excluded_share)
        self.config.splits.check(rows)

    def check_fast(self, batches: Iterable[str]) -> None:
        """Refuse, before any job, to segment these batches with an FSL that isn't there."""
        if self.config.segmenter != "fsl":
            return
        try:
            find_fast(fsl_environment(self.config.fsl_module))
        except EigenageError:
            # Asked last, since it takes reading the scans.
            sources = (source for name in batches for source in self.batches[name].values())
            if any(map(self._needs_segmenting, sources)):
                raise

    def _check_groups(self) -> None:
        check_groups(self.rows, self.reading.columns.labels, self.config.control_group)

    def _needs_segmenting(self, source: Source) -> bool:
        if source.kind != "t1":
            return False
        try:
            return not self.store.finished_inspection(hash_image(source.read()), "t1")
        except UnusableScanError:
            return False
