"""The `train` job: one stored member, and the report of its fit."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from eigenage.gathering.arrays import ensure_arrays
from eigenage.gathering.cohort import Cohort
from eigenage.gathering.features import Features
from eigenage.learning.blend import joined
from eigenage.learning.plan import MemberPlan
from eigenage.learning.predictor import FitReport, Predictor, TrainingJob, Weights, untrained
from eigenage.store.files import read_arrays, stored_record, write_arrays
from eigenage.store.receipts import Receipt, file_digest


def train(job: TrainingJob, cohort: Cohort, start: Sequence[Predictor], receipt: Receipt) -> None:
    """Fit and store the member, unless the store has it. `start` are members to fine-tune."""
    plan, folder = job.plan, job.folder
    if not stored_record(path := folder.member(plan.key)):
        member = untrained(plan.blueprint, plan.seed)
        ensure_arrays(cohort, plan.channels, member.uses_morphometry)
        if start:
            member.load(start[plan.repeat % len(start)].weights())
        report = fit_on_split(member, job, cohort)
        write_arrays(path, member.weights(), report)
    folder.checkpoint(plan.key).unlink(missing_ok=True)
    folder.progress(plan.key).unlink(missing_ok=True)
    receipt.write({"network": file_digest(path)}, [path])


def fit_on_split(predictor: Predictor, job: TrainingJob, cohort: Cohort) -> FitReport:
    """The predictor gets nothing of the split's test people."""
    rows = fitting_rows(predictor, job.plan, cohort)
    train, validation = (features_for(predictor, job.plan, cohort, each) for each in rows)
    started = time.monotonic()
    report = predictor.fit(train, validation, job)
    seconds = time.monotonic() - started
    return FitReport(parameters=0, curve=[], time_to_best_s=seconds, time_total_s=seconds) | report


def fitting_rows(
    predictor: Predictor, plan: MemberPlan, cohort: Cohort
) -> tuple[list[int], list[int]]:
    """Those to train on, and those to validate on."""
    train, validation = (cohort.rows(plan.split, name) for name in ("train", "validation"))
    return (
        (sorted(train + validation), []) if predictor.trains_on_validation else (train, validation)
    )


def features_for(
    predictor: Predictor, plan: MemberPlan, cohort: Cohort, rows: Sequence[int]
) -> Features:
    channels = plan.channels if predictor.uses_channels else ()
    return cohort.features(rows, channels, predictor.uses_morphometry)


def stored_member(files: Sequence[Path]) -> tuple[Weights, FitReport]:
    """From its parts' files. A blend has its last part's curve, and the sum of their costs."""
    weights, reports = zip(*map(read_arrays, files), strict=True)
    sums = ("parameters", "time_to_best_s", "time_total_s")
    report = reports[-1] | {name: sum(each[name] for each in reports) for name in sums}
    return joined(weights), cast(FitReport, report)
