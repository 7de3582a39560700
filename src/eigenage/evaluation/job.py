"""The `evaluate` job: what each member of an experiment predicts for people it didn't train on."""

from collections.abc import Sequence
from typing import cast

from eigenage.evaluation.members import Evaluation, SetName, member_result
from eigenage.evaluation.saliency import Saliency
from eigenage.gathering.arrays import ensure_arrays
from eigenage.gathering.cohort import Cohort
from eigenage.learning.plan import MemberPlan
from eigenage.learning.predictor import FitReport, TrainingJob, restored
from eigenage.progress import with_progress
from eigenage.store.files import read_arrays
from eigenage.store.receipts import Receipt


def evaluate(plans: Sequence[MemberPlan], cohort: Cohort, threads: int, receipt: Receipt) -> None:
    plans[0].blueprint.kind.tune_process(threads)
    ensure_arrays(cohort, plans[0].channels)
    saliency, results = Saliency(cohort, folds=len({plan.fold for plan in plans})), []
    for plan in with_progress(plans, "predicting: network"):
        # Found by the data that it may have seen, so a member from another split can't be scored.
        job = TrainingJob(plan, cohort.split_folder(plan.split))
        weights, fit = read_arrays(job.folder.member(plan.key))
        member = restored(plan.blueprint, weights)
        # With several folds, every control has a test prediction, and needs no other.
        sets: list[SetName] = ["test", "applied"]
        sets += ["validation"] if plan.fold is None else []
        results.append(member_result(member, cast(FitReport, fit), job, cohort, sets))
        saliency.add(member, plan)
    receipt.write(Evaluation(members=results, saliency=saliency.pictures()))
