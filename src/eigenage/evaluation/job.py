"""The `evaluate` job: what each member of an experiment predicts for people it didn't train on."""

from collections.abc import Sequence

from eigenage.evaluation.members import Evaluation, SetName, member_result
from eigenage.evaluation.saliency import Saliency, weight_pictures
from eigenage.gathering.arrays import ensure_arrays
from eigenage.gathering.cohort import Cohort
from eigenage.learning.job import stored_member
from eigenage.learning.plan import MemberPlan
from eigenage.learning.predictor import restored
from eigenage.progress import with_progress
from eigenage.store.receipts import Receipt


def evaluate(plans: Sequence[MemberPlan], cohort: Cohort, threads: int, receipt: Receipt) -> None:
    plans[0].blueprint.kind.tune_process(threads)
    ensure_arrays(cohort, plans[0].channels, plans[0].blueprint.experiment.uses_morphometry)
    saliency, results = Saliency(cohort, folds=len({plan.fold for plan in plans})), []
    weight_maps = []
    for plan in with_progress(plans, "predicting: member"):
        # Found by the data that it may have seen, so a member from another split can't be scored.
        files = [cohort.split_folder(part.split).member(part.key) for part in plan.parts]
        weights, fit = stored_member(files)
        member = restored(plan.blueprint, weights)
        # With several folds, every control has a test prediction, and needs no other.
        sets: list[SetName] = ["test", "applied"]
        sets += ["validation"] if plan.fold is None and not member.trains_on_validation else []
        results.append(member_result(member, fit, plan, cohort, sets))
        saliency.add(member, plan)
        weight_maps.append(member.weight_maps())
    pictures = weight_pictures(weight_maps)
    receipt.write(Evaluation(members=results, saliency=saliency.pictures(), weights=pictures))
