"""The `train` job: one stored member, and the report of its fit."""

import time
from collections.abc import Sequence

from eigenage.gathering.arrays import ensure_arrays
from eigenage.gathering.cohort import Cohort
from eigenage.gathering.features import Features
from eigenage.learning.plan import MemberPlan
from eigenage.learning.predictor import FitReport, Predictor, TrainingJob, untrained
from eigenage.store.files import stored_record, write_arrays
from eigenage.store.receipts import Receipt, file_digest


def train(job: TrainingJob, cohort: Cohort, start: Sequence[Predictor], receipt: Receipt) -> None:
    """Fit and store the member, unless the store has it. `start` are members to fine-tune."""
    plan, folder = job.plan, job.folder
    if not stored_record(path := folder.member(plan.key)):
        ensure_arrays(cohort, plan.channels)
        member = untrained(plan.blueprint, plan.seed)
        if start:
            member.load(start[plan.repeat % len(start)].weights())
        report = fit_on_split(member, job, cohort)
        write_arrays(path, member.weights(), report)
    folder.checkpoint(plan.key).unlink(missing_ok=True)
    folder.progress(plan.key).unlink(missing_ok=True)
    receipt.write({"network": file_digest(path)}, [path])


def fit_on_split(predictor: Predictor, job: TrainingJob, cohort: Cohort) -> FitReport:
    """The predictor gets nothing of the split's test people."""
    rows = (cohort.rows(job.plan.split, name) for name in ("train", "validation"))
    train, validation = (features_for(predictor, job.plan, cohort, each) for each in rows)
    started = time.monotonic()
    report = predictor.fit(train, validation, job)
    seconds = time.monotonic() - started
    return FitReport(parameters=0, curve=[], time_to_best_s=seconds, time_total_s=seconds) | report


def features_for(
    predictor: Predictor, plan: MemberPlan, cohort: Cohort, rows: Sequence[int]
) -> Features:
    return cohort.features(rows, plan.channels if predictor.uses_channels else ())
