"""A study's jobs: what each comes after, and what it works from. Rules and `status` follow this."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from eigenage.cohort.scan import Row
from eigenage.config.channels import AXES, Axis, Channels
from eigenage.gathering.screening import Screening, screen
from eigenage.planning.study import Study
from eigenage.store.files import digest, read_record
from eigenage.store.receipts import LOGS, Receipt, file_digest, receipt_path

COHORT = Path("work/cohort.json")
SPLIT = "work/folds/{split}.json"
# Raise when a change alters what qc, gather, evaluate or results write: studies then redo them.
TABLES_VERSION = 6


@dataclass(frozen=True, eq=False)
class Job:
    name: str  # its rule and its wildcards, such as project/axial/batch7
    settings: object
    after: Sequence[str] = ()
    reads: Sequence[Path] | None = None  # what decides its work, if not those jobs' receipts

    @property
    def path(self) -> Path:
        return receipt_path(self.name)

    @property
    def log(self) -> Path:
        return LOGS / f"{self.name}.log"

    @property
    def earlier_receipts(self) -> list[Path]:
        return list(map(receipt_path, self.after))

    def receipt(self) -> Receipt:
        """As the job would leave it if it ran now."""
        files = self.earlier_receipts if self.reads is None else self.reads
        return Receipt(self.name, digest(self.settings, list(map(file_digest, files))))


Survey = dict[str, dict[Job, bool]]  # by rule: each job, and whether it is done


class Jobs:
    """A method for each rule, which takes the rule's wildcards."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.config = study.config

    def segment(self, batch: str) -> Job:
        return Job(f"segment/{batch}", self.study.batch_stamps[batch])

    def project(self, axis: Axis, batch: str) -> Job:
        settings = (self.study.store.preprocessing.channel_settings(), self._stored_channels[axis])
        return Job(f"project/{axis}/{batch}", settings, [f"segment/{batch}"])

    def qc(self) -> Job:
        design = (self.config.seed, self.config.design, self.study.design.folds)
        after = [f"project/{axis}/{batch}" for batch in sorted(self.study.batches) for axis in AXES]
        return Job("qc", (TABLES_VERSION, self._table, design), after)

    def gather(self) -> Job:
        config, start = self.config, self.study.start and self.study.start.card.weights_sha256
        settings = (config.channels_in_use, config.max_excluded_share, config.repeats, start)
        return Job("gather", (settings, self.study.store.preprocessing.has_morphometry), ["qc"])

    def train(self, experiment: str, member: str) -> Job:
        plan = self.study.member(experiment, member)
        split = Path(SPLIT.format(split=plan.split))
        return Job(f"train/{experiment}/{member}", plan.key, ["gather"], [split])

    def evaluate(self, experiment: str) -> Job:
        parts = self.config.trained_for(self.study.experiments[experiment])
        after = [f"train/{p.name}/{member}" for p in parts for member in self.study.members(p.name)]
        reads = [COHORT, *map(receipt_path, after)]
        return Job(f"evaluate/{experiment}", TABLES_VERSION, after, reads)

    def results(self) -> Job:
        rows = (list(self.study.experiments), self.config.ensemble_names)
        evaluated = [f"evaluate/{name}" for name in self.study.experiments]
        return Job(
            "results", rows, ["gather", *evaluated], [*map(receipt_path, ["qc", *evaluated])]
        )

    def screening(self) -> Screening:
        """Once `qc` is done."""
        return self._without_same_brains(screen(self.study.rows, self.qc().earlier_receipts))

    def screening_so_far(self, rows: Sequence[Row], done: Survey) -> Screening:
        screening = screen(rows, [job.path for job in finished(done["project"])])
        return self._without_same_brains(screening) if finished(done["qc"]) else screening

    def survey(self) -> Survey:
        """A job is done if its receipt holds, and the jobs that it comes after are done."""
        done: Survey = {"segment": {}, "project": {}}  # everyone may have withdrawn

        @cache
        def is_done(name: str) -> bool:
            rule, *wildcards = name.split("/")
            job: Job = getattr(self, rule)(*wildcards)
            earlier = list(map(is_done, job.after))
            done.setdefault(rule, {})[job] = all(earlier) and job.receipt().holds()
            return done[rule][job]

        is_done("results")
        return done

    def _without_same_brains(self, screening: Screening) -> Screening:
        """Only `qc` looks for them, since that takes numba."""
        return screening.without(read_record(self.qc().path)["same_brains"])

    @cached_property
    def _stored_channels(self) -> dict[Axis, Channels]:
        return self.config.stored_channels

    @cached_property
    def _table(self) -> str:
        return digest(
            [(row.line, row.identity.columns(), row.reason) for row in self.study.rows],
            [
                (scan.age, scan.fixed_split, scan.sex, scan.site, scan.group, scan.is_control)
                for row in self.study.rows
                if (scan := row.scan)
            ],
        )


def finished(jobs: dict[Job, bool]) -> list[Job]:
    return [job for job, is_done in jobs.items() if is_done]
