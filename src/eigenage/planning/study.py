"""A study's settings, rows and batches."""

import pickle
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from eigenage.cohort.batches import Batch, make_batches
from eigenage.cohort.designs import DESIGNS, Design
from eigenage.cohort.people.exclusions import check_excluded_share
from eigenage.cohort.people.groups import check_groups, with_controls_marked
from eigenage.cohort.scan import Row, count_people
from eigenage.cohort.source import Source
from eigenage.cohort.subjects import Reading, read_cohort
from eigenage.cohort.tables.values import users_path
from eigenage.config.experiments import MORPHOMETRY, USUAL_NETWORKS
from eigenage.config.file import check_config, read_settings
from eigenage.config.preprocessing import ScanKind
from eigenage.config.recipes import RECIPES
from eigenage.config.settings import KFOLD_UNDER
from eigenage.errors import EigenageError, UnusableScanError
from eigenage.imaging.tissues.fsl_path import find_fast, fsl_environment
from eigenage.learning.kinds import Blueprint
from eigenage.learning.plan import MemberPlan
from eigenage.planning.fine_tuning import config_and_start
from eigenage.store.files import digest, replacing
from eigenage.store.layout import Store, hash_image

FROZEN = Path("work/frozen-study.pickle")


class Study:
    """Made from a config's settings and its path. The working directory is the study's folder."""

    def __init__(
        self, settings: Mapping[str, Any], config_path: str | Path, reading: Reading | None = None
    ) -> None:
        """`reading` is the cohort, if it has been read already."""
        path = Path(config_path).absolute()
        read_settings(path)  # Snakemake let any repeated key pass
        self.config, self.start = config_and_start(settings, path)
        self._folder = path.parent.resolve()  # its spelling would get into the batches' stamps
        self.subjects = users_path(self.config.subjects, self._folder)
        if reading:
            self.reading = reading
        self.chosen_by_auto = self._choices_for_the_cohort()
        self.config = check_config(dict(self.config) | self.chosen_by_auto, path)
        preprocessing = self.config.preprocessing
        if self.start:  # its members need the channels that they learnt from
            preprocessing = replace(preprocessing, methods=self.start.card.preprocessing.methods)
        self.store = Store(Path("work/store"), preprocessing)
        self.experiments = {experiment.name: experiment for experiment in self.config.experiments}
        parts = (part for each in self.config.experiments for part in self.config.trained_for(each))
        self._with_parts = self.experiments | {part.name: part for part in parts}

    @cached_property
    def reading(self) -> Reading:
        return read_cohort(self.subjects, self.config.inputs, self._folder)

    @cached_property
    def rows(self) -> list[Row]:
        return with_controls_marked(self.reading.rows, self.config.control_group)

    @cached_property
    def design(self) -> Design:
        scans = [row.scan for row in self.rows if row.scan]
        return DESIGNS[self.config.design].for_cohort(self.config, scans)

    @cached_property
    def batches(self) -> dict[str, Batch]:
        scans = [row.scan for row in self.rows if row.scan]
        return make_batches(scans, self.config.batches, self.config.segmenter)

    @cached_property
    def batch_stamps(self) -> dict[str, str]:
        """Each changes when the batch's files, or what is done to them, may have changed."""
        steps = self.store.preprocessing
        settings = {
            kind: digest(steps.inspection_settings(kind), *steps.made_from_a_t1)
            for kind in get_args(ScanKind)
        }
        return {
            name: digest([(key, file.stamp(), settings[file.kind]) for key, file in batch.items()])
            for name, batch in self.batches.items()
        }

    def blueprint(self, experiment: str) -> Blueprint:
        recipe, steps = RECIPES[self.config.training.recipe], self.store.preprocessing
        return Blueprint(
            self._with_parts[experiment], recipe, steps.grid, steps.methods["template"]
        )

    def members(self, experiment: str) -> dict[str, MemberPlan]:
        """By name."""
        has_repeats = self.blueprint(experiment).kind.has_repeats
        return {
            plan.name: plan for plan in self.plans(experiment) if has_repeats or not plan.repeat
        }

    def plans(self, experiment: str) -> list[MemberPlan]:
        """One for each fold and repeat."""
        shared = self.blueprint(experiment), self.config.training, self.config.seed
        start = self.start.card.weights_sha256 if self.start else None
        return [
            MemberPlan(*shared, repeat, fold if self.design.tests_everyone else None, start)
            for fold, repeat in self.design.members
        ]

    def member(self, experiment: str, member: str) -> MemberPlan:
        return self.members(experiment)[member]

    def freeze(self) -> None:
        """Keep the study as it is now for this run's cluster jobs, which may start days later."""
        with replacing(FROZEN) as partial:
            partial.write_bytes(pickle.dumps(self))

    @staticmethod
    def frozen() -> Study:
        study: Study = pickle.loads(FROZEN.read_bytes())
        return study

    def check_cohort(self) -> None:
        """Refuse, before any job, a cohort that is unclear, or too small with all its scans."""
        self._check_groups()
        self.design.check(self.rows)

    def check_usable(self, rows: Sequence[Row]) -> None:
        """The same, once the rows whose scans are known to be unusable have been left out."""
        self._check_groups()
        check_excluded_share(rows, self.config.max_excluded_share)
        self.design.check(rows)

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

    def _choices_for_the_cohort(self) -> dict[str, Any]:
        """For each setting that is `auto`, what that comes to."""
        config, choices = self.config, dict[str, Any]()
        if config.experiments and config.design != "auto":
            return choices
        scans = [row.scan for row in self.rows if row.scan]
        if not config.experiments:
            has_t1s = all(scan.source.kind == "t1" for scan in scans)
            choices["experiments"] = [*[MORPHOMETRY] * has_t1s, *USUAL_NETWORKS]
        if config.design == "auto":
            is_small = count_people(scan for scan in scans if scan.is_control) < KFOLD_UNDER
            choices["design"] = "holdout"
            with suppress(EigenageError):  # a split column, or too few people for every fold
                if is_small:
                    DESIGNS["kfold"].for_cohort(config, scans).check(self.rows)
                    choices["design"] = "kfold"
        return choices

    def _check_groups(self) -> None:
        check_groups(self.rows, self.reading.columns.labels, self.config.control_group)

    def _needs_segmenting(self, source: Source) -> bool:
        if source.kind != "t1":
            return False
        try:
            return not self.store.finished_inspection(hash_image(source.read()), "t1")
        except UnusableScanError:
            return False
